"""Convolve stacks of patches in memory that grows with neither their size nor their number."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint

ACTIVATIONS_PER_PERSON = 110_000_000
"""What the paper's network makes of 120 patches of 25³ voxels."""


class Convolutions(nn.Module):
    """Layers, and the mean of their output over each patch.

    Stacks that would take more memory than the paper's network go through in parts, which are computed again for the
    gradient. Batch norm then takes its statistics from a part, so each holds an even share of people and locations.

    Args:
        layers: From `(N, 1, S, S, S)` to `(N, F, ...)`.
        activations: How many values the convolutions make of one patch.
    """

    def __init__(self, layers: Sequence[nn.Module], activations: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(*layers).to(memory_format=torch.channels_last_3d)  # type: ignore[call-overload]
        self.activations = activations

    def forward(self, patches: Tensor) -> Tensor:
        """Map `(B, P, 1, S, S, S)` to `(B, P, F)`."""
        people, locations = patches.shape[:2]
        flat = patches.flatten(0, 1)
        parts = min(math.ceil(locations * self.activations / ACTIVATIONS_PER_PERSON), locations)
        if parts == 1:
            return self._pooled(flat).unflatten(0, (people, locations))
        part_of = (torch.arange(people)[:, None] + torch.arange(locations)).flatten() % parts
        pooled = [checkpoint(self._pooled, flat[part_of == part], use_reentrant=False) for part in range(parts)]
        return torch.cat(pooled)[part_of.argsort(stable=True).argsort()].unflatten(0, (people, locations))

    def _pooled(self, patches: Tensor) -> Tensor:
        return self.layers(patches).mean((2, 3, 4), dtype=self.layers[0].weight.dtype)
