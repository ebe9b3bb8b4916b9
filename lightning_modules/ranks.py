"""The processes that train one network together under DDP. In a lone process every call here is trivial."""

import os
from collections.abc import Callable, Sequence
from datetime import timedelta
from typing import Any, TypeVar

import torch
from torch import Tensor, distributed

Value = TypeVar("Value")

_PATIENCE = timedelta(days=7)
"""The first rank may work alone for hours. If a rank dies, the executor ends the others."""


def join_ranks() -> None:
    """Meet the other ranks that the executor started, through a file. Lightning then uses this group."""
    if "HFCN_MEETING" not in os.environ or (size := int(os.environ["WORLD_SIZE"])) == 1:
        return
    if "RANK" not in os.environ:  # Started by srun.
        names = {"RANK": "SLURM_PROCID", "LOCAL_RANK": "SLURM_LOCALID", "NODE_RANK": "SLURM_NODEID"}
        os.environ.update({ours: os.environ[theirs] for ours, theirs in names.items()})
    distributed.init_process_group(
        "cpu:gloo,cuda:nccl" if torch.cuda.is_available() else "gloo",
        store=distributed.FileStore(os.environ["HFCN_MEETING"], size),
        rank=int(os.environ["RANK"]),
        world_size=size,
        timeout=_PATIENCE,
    )


def rank() -> int:
    return distributed.get_rank() if distributed.is_initialized() else 0


def rank_count() -> int:
    return distributed.get_world_size() if distributed.is_initialized() else 1


def from_all(value: Value) -> list[Value]:
    """Give every rank's value, in their order. Tensors in it must be on the CPU."""
    values: list[Any] = [value] * rank_count()
    if len(values) > 1:
        distributed.all_gather_object(values, value)
    return values


def on_first(function: Callable[[], Value]) -> Value:
    """Call a function on the first rank alone, and give its result to all. So files have one writer and one reader."""
    result: Any = function() if rank() == 0 else None
    return from_all(result)[0]


def joined(tensor: Tensor) -> Tensor:
    """Join the ranks' tensors along their first axis."""
    return tensor if rank_count() == 1 else torch.cat(from_all(tensor.cpu())).to(tensor.device)


def own_share(items: Sequence[Value]) -> Sequence[Value]:
    return items[rank() :: rank_count()]
