"""Separable filters, as one matrix product an axis. On a CPU that is many times faster than a 3D convolution."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import torch
from torch import Tensor

_REACH_SIGMAS = 3


@dataclass(frozen=True)
class Filter:
    """Weighted means along each axis, as matrices `(output length, input length)`. A border's weights sum to 1 too."""

    matrices: Sequence[Tensor]

    @classmethod
    def gaussian(cls, like: Tensor, sigma: float, shape: Sequence[int] | None = None) -> Self:
        """Blur images `(..., X, Y, Z)`. With `shape`, give that many voxels between the same first and last."""
        offsets = _offsets(like, shape)
        # Without the cut, the tails would be denormal numbers, which a CPU multiplies very slowly.
        return cls._normalised(
            [(-0.5 * (d / sigma) ** 2).exp() * (d <= max(_REACH_SIGMAS * sigma, 1)) for d in offsets]
        )

    @classmethod
    def box(cls, like: Tensor, width: int) -> Self:
        """Average over a cube of an odd width."""
        return cls._normalised([(d < width / 2).to(d.dtype) for d in _offsets(like, None)])

    @classmethod
    def _normalised(cls, weights: Sequence[Tensor]) -> Self:
        return cls([weight / weight.sum(1, keepdim=True) for weight in weights])

    def __call__(self, images: Tensor) -> Tensor:
        x, y, z = self.matrices
        images = y @ (images @ z.T)
        return (x @ images.flatten(-2)).unflatten(-1, images.shape[-2:])


def _offsets(like: Tensor, shape: Sequence[int] | None) -> list[Tensor]:
    """Give the distance of each output voxel from each input voxel, along each axis."""
    options: dict[str, Any] = {"dtype": like.dtype, "device": like.device}
    return [
        (torch.linspace(0, n - 1, wanted, **options)[:, None] - torch.arange(n, **options)).abs()
        for n, wanted in zip(like.shape[-3:], shape or like.shape[-3:], strict=True)
    ]


def shrunk(image: Tensor, factor: int) -> Tensor:
    """Make a level of a pyramid, with voxels about `factor` times as far apart."""
    if factor == 1:
        return image
    shape = [round((n - 1) / factor) + 1 for n in image.shape[-3:]]
    return Filter.gaussian(image, 0.4 * (factor**2 - 1) ** 0.5, shape)(image)
