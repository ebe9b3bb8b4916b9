"""Passes over people without gradients: patch-level outputs, and exact batch-norm statistics."""

from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager

import torch
from torch import Tensor, nn
from torch.nn.modules.batchnorm import _BatchNorm

from hfcn.lightning_modules.ranks import joined
from hfcn.models.patch_network import PatchNetwork


@torch.no_grad()
def patch_outputs(network: PatchNetwork, batches: Iterable[list[Tensor]]) -> tuple[Tensor, Tensor]:
    """Collect the patch level's features `(N, P, 64)` and logits `(N, P, C)`, in the network's current mode."""
    outputs = [network.patch_level(patches.to(network.locations_mm)) for patches, _ in batches]
    features, logits = zip(*outputs, strict=True)
    return torch.cat(features), torch.cat(logits)


@torch.no_grad()
def recompute_statistics(network: PatchNetwork, levels: Collection[str], batches: Iterable[list[Tensor]]) -> None:
    """Set the named levels' batch-norm statistics from these people, and leave the network in eval mode.

    Running averages lag far behind the weights when an epoch has few steps, and are taken under dropout and
    augmentation. torch's `update_bn` would keep dropout on and reset frozen levels too. Each rank brings its own
    people, and as many as the others.
    """
    network.eval()
    if "patch" in levels:
        with _averaging([network.patch]):
            patch_outputs(network, batches)
    if upper := [network.get_submodule(level) for level in levels if level != "patch"]:
        # A second pass: these levels must see what the patch level gives in eval mode, for all people at once.
        outputs = list(map(joined, patch_outputs(network, batches)))
        with _averaging(upper):
            network.from_patch_level(*outputs)


@contextmanager
def _averaging(levels: list[nn.Module]) -> Iterator[None]:
    norms = [part for level in levels for part in level.modules() if isinstance(part, _BatchNorm)]
    momenta = [norm.momentum for norm in norms]
    for norm in norms:
        norm.reset_running_stats()
        norm.momentum = None
        norm.train()
    yield
    for norm, momentum in zip(norms, momenta, strict=True):
        for statistic in (norm.running_mean, norm.running_var):
            assert statistic is not None
            statistic.copy_(joined(statistic[None]).mean(0))
        norm.momentum = momentum
        norm.eval()
