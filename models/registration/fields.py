"""Displacement fields, `(3, X, Y, Z)` in voxels. A field `u` carries the point `x` to `x + u(x)`."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn.functional import grid_sample, interpolate


def voxels_of(like: Tensor) -> Tensor:
    """List the index of each voxel of `(..., X, Y, Z)`, as `(3, X, Y, Z)`."""
    axes = [torch.arange(n, dtype=like.dtype, device=like.device) for n in like.shape[-3:]]
    return torch.stack(torch.meshgrid(*axes, indexing="ij"))


def sample(images: Tensor, points: Tensor) -> Tensor:
    """Interpolate `(C, X, Y, Z)` linearly at voxel positions `(3, ...)`. The border's values go on outwards."""
    scale = points.new_tensor([2 / (n - 1) for n in images.shape[1:]])
    where = (points.flatten(1) * scale[:, None] - 1).T
    # grid_sample takes a point's first coordinate for the last axis.
    values = grid_sample(
        images.permute(0, 3, 2, 1)[None], where[None, None, None], padding_mode="border", align_corners=True
    )
    return values.view(len(images), *points.shape[1:])


def resized(field: Tensor, shape: Sequence[int]) -> Tensor:
    """Give the same movement on a grid with another number of voxels between the same first and last."""
    scale = field.new_tensor([(new - 1) / (old - 1) for new, old in zip(shape, field.shape[1:], strict=True)])
    return interpolate((field * scale.view(3, 1, 1, 1))[None], tuple(shape), mode="trilinear", align_corners=True)[0]


def composed(first: Tensor, second: Tensor, voxels: Tensor) -> Tensor:
    """Give the movement of the points `voxels` by one field's values there, and then by a second field."""
    return first + sample(second, voxels + first)


def compression(field: Tensor) -> Tensor:
    """Give the Frobenius norm of the inverse Jacobian: √3 where nothing moves, and without bound towards a fold."""
    x, y, z = torch.gradient(field + voxels_of(field), dim=(1, 2, 3))
    cofactors = _cross(y, z), _cross(z, x), _cross(x, y)
    determinant = (cofactors[0] * x).sum(0).clamp(min=1e-3)
    return torch.cat(cofactors).square().sum(0).sqrt() / determinant


def _cross(a: Tensor, b: Tensor) -> Tensor:
    return torch.stack([a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]])
