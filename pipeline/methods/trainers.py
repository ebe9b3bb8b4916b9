"""A new Lightning Trainer for each stage, from the user's `--trainer.*` settings."""

import logging
from collections.abc import Mapping, Sequence
from copy import deepcopy
from functools import cache
from typing import Any

import torch
from jsonargparse import ArgumentError, ArgumentParser
from lightning_fabric.utilities.exceptions import MisconfigurationException
from pytorch_lightning import Callback, Trainer
from pytorch_lightning.plugins.environments import LightningEnvironment

from hfcn.lightning_modules.hardware import default_accelerator, native_precision
from hfcn.lightning_modules.ranks import rank_count
from hfcn.pipeline.errors import InputError

ON_GPU = ("cuda", "gpu")
FIXED: dict[str, Any] = {
    "logger": False,
    "enable_progress_bar": False,
    "enable_model_summary": False,
    "num_sanity_val_steps": 0,
    "inference_mode": False,  # Batch-norm statistics set during validation are used in training afterwards.
    "use_distributed_sampler": False,  # It would take some people twice.
}
NOT_OFFERED = {
    *FIXED,
    *("default_root_dir", "enable_checkpointing", "fast_dev_run", "barebones", "overfit_batches"),
    *("strategy", "sync_batchnorm", "plugins"),
}
"""Trainer arguments that a run sets itself, or that would break it."""


def check_trainer(settings: Mapping[str, Any]) -> Trainer:
    """Refuse, before any work, what Lightning would refuse in the first stage."""
    logging.getLogger("pytorch_lightning.utilities.rank_zero").setLevel(logging.WARNING)
    for name in ("max_epochs", "max_steps", "limit_train_batches"):
        if settings.get(name) == 0:
            raise InputError(f"--trainer.{name} 0 would score a network that was never trained.")
    if (settings.get("max_epochs") or 0) < 0:
        raise InputError("--trainer.max_epochs must be at least 1, or no stage would end.")
    try:
        return new_trainer(settings, epochs=1, callbacks=[], enable_checkpointing=False)
    except (ArgumentError, MisconfigurationException, ValueError, RuntimeError, TypeError) as error:
        raise InputError(f"the --trainer settings cannot be used: {error}") from error


def new_trainer(settings: Mapping[str, Any], *, epochs: int, callbacks: Sequence[Callback], **own: Any) -> Trainer:
    """Build a Trainer with new copies of the user's callbacks. The user's `max_epochs` wins over `epochs`."""
    parser = _parser()
    given = deepcopy({"devices": 1, **settings})  # The parser changes lists in place.
    options = parser.instantiate(parser.parse_object({"trainer": given})).trainer.as_dict()
    if options["accelerator"] == "auto":
        options["accelerator"] = default_accelerator()
    if (on_gpu := options["accelerator"] in ON_GPU) and not torch.cuda.is_available():
        raise InputError(f"torch {torch.__version__} finds no CUDA GPU. To do without: --trainer.accelerator cpu")
    torch.backends.cudnn.deterministic |= on_gpu
    if rank_count() > 1:
        options |= {"strategy": "ddp", "sync_batchnorm": on_gpu}
    if options["precision"] is None:
        options["precision"] = native_precision("cuda" if on_gpu else str(options["accelerator"]))
    theirs = options["callbacks"] or []
    options["callbacks"] = [*callbacks, *(theirs if isinstance(theirs, list) else [theirs])]
    options["max_epochs"] = options["max_epochs"] or epochs
    options["benchmark"] = bool(options["benchmark"])  # cuDNN's timed choice of algorithm would not repeat.
    # Inside a Slurm job Lightning would otherwise requeue it by itself, and reload its own files for that.
    options["plugins"] = LightningEnvironment()
    return Trainer(**{**options, **FIXED, **own})


@cache
def _parser() -> ArgumentParser:
    parser = ArgumentParser(exit_on_error=False)
    parser.add_class_arguments(Trainer, "trainer", fail_untyped=False, instantiate=False, skip=set(NOT_OFFERED))
    return parser
