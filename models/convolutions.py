"""Convolve stacks of patches in memory that grows with neither their size nor their number."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import conv3d
from torch.nn.utils import fuse_conv_bn_weights
from torch.utils.checkpoint import checkpoint

ACTIVATIONS_PER_PERSON = 110_000_000
"""What the paper's network makes of 120 patches of 25³ voxels."""

_ACTIVATIONS_IN_CACHE = 4_000_000


class Convolutions(nn.Module):
    """Layers, each convolution followed by batch norm, and the mean of their output over each patch.

    Stacks that would take more memory than the paper's network go through in parts, which are computed again for the
    gradient. Batch norm then takes its statistics from a part, so each holds an even share of people and locations.

    Args:
        layers: From `(N, channels, S, S, S)` to `(N, F, ...)`.
        activations: How many values the convolutions make of one patch.
    """

    def __init__(self, layers: Sequence[nn.Module], activations: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(*layers).to(memory_format=torch.channels_last_3d)  # type: ignore[call-overload]
        self.activations = activations

    def forward(self, patches: Tensor) -> Tensor:
        """Map `(B, P, channels, S, S, S)` to `(B, P, F)`."""
        people, locations = patches.shape[:2]
        flat = patches.flatten(0, 1)
        if not (torch.is_grad_enabled() or any(layer.training for layer in self.layers)):
            return self._inferred(flat).unflatten(0, (people, locations))
        parts = min(math.ceil(locations * self.activations / ACTIVATIONS_PER_PERSON), locations)
        if parts == 1:
            return self._pooled(flat).unflatten(0, (people, locations))
        part_of = (torch.arange(people)[:, None] + torch.arange(locations)).flatten() % parts
        pooled = [checkpoint(self._pooled, flat[part_of == part], use_reentrant=False) for part in range(parts)]
        return torch.cat(pooled)[part_of.argsort(stable=True).argsort()].unflatten(0, (people, locations))

    def _pooled(self, patches: Tensor) -> Tensor:
        return self.layers(patches).mean((2, 3, 4), dtype=self.layers[0].weight.dtype)

    def _inferred(self, patches: Tensor) -> Tensor:
        """Fold batch norm into the convolutions, and on a CPU take as few patches at once as stay in its cache."""
        steps: list[Callable[[Tensor], Tensor]] = []
        layers: Iterator[Any] = iter(self.layers)
        for layer in layers:
            if isinstance(layer, nn.Conv3d):
                norm = next(layers)
                weight, bias = fuse_conv_bn_weights(
                    layer.weight, None, norm.running_mean, norm.running_var, norm.eps, norm.weight, norm.bias
                )
                layer = partial(conv3d, weight=weight, bias=bias, padding=layer.padding)
            steps.append(layer)
        budget = _ACTIVATIONS_IN_CACHE if patches.is_cpu else ACTIVATIONS_PER_PERSON
        pooled = []
        for values in patches.split(max(budget // self.activations, 1)):
            for step in steps:
                values = step(values)
            pooled.append(values.mean((2, 3, 4), dtype=self.layers[0].weight.dtype))
        return torch.cat(pooled)
