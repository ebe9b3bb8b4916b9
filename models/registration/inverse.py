"""A field's inverse on the same grid."""

import torch
from torch import Tensor

from hfcn.models.registration.fields import composed, resized, sample, voxels_of
from hfcn.models.registration.filters import Filter

_TOLERANCE, _SETTLED = 0.18, 0.02
_MOST_ROUNDS, _STEPS = 5, 8
_SMALLEST_SIDE = 24


def invertible_pair(field: Tensor, inside: Tensor) -> tuple[Tensor, Tensor]:
    """Give a field and its inverse. The field is smoothed at the few places whose inverse the grid is too coarse for.

    Args:
        inside: Masks the voxels whose way there and back matters.
    """
    blur, voxels, astray = Filter.gaussian(field, 1), voxels_of(field)[:, inside], torch.zeros_like(field[0])
    inverse = _inverted(field)
    for _ in range(_MOST_ROUNDS):
        astray[inside] = (_round_trip(field, _sharpened(inverse), voxels) > _TOLERANCE).to(field.dtype)
        if not astray.any():
            break
        field = torch.lerp(field, blur(field), (12 * blur(astray)).clamp(max=1))
        inverse = _refined(inverse, field)
    return field, _sharpened(inverse)


def _inverted(field: Tensor) -> Tensor:
    shape = field.shape[1:]
    if max(shape) <= _SMALLEST_SIDE:
        return _refined(torch.zeros_like(field), field, rate=0.5)
    coarse = _inverted(resized(field, [n // 2 + 1 for n in shape]))
    return _refined(resized(coarse, shape), field)


def _refined(inverse: Tensor, field: Tensor, rate: float = 1) -> Tensor:
    """Take Newton's steps, with the inverse so far in place of the Jacobian's. Plain iteration can diverge."""
    inverse, voxels = inverse.clone(), voxels_of(field).flatten(1)
    flat, todo = inverse.view(3, -1), torch.arange(voxels.shape[1], device=field.device)
    error = composed(flat, field, voxels)
    for step in range(_STEPS):
        (unsettled,) = torch.where(error.square().sum(0) > _SETTLED**2)
        if not len(unsettled):
            break
        todo, voxels = todo[unsettled], voxels[:, unsettled]
        # A rough inverse has a rough slope, so the first step is short.
        flat[:, todo] = better = composed(-(rate if step else 0.5) * error[:, unsettled], inverse, voxels)
        error = composed(better, field, voxels)
    return inverse


def _sharpened(inverse: Tensor) -> Tensor:
    """Make up for the blur of linear interpolation, which halves the error between the voxels."""
    return torch.lerp(Filter.gaussian(inverse, 0.6)(inverse), inverse, 1.6)


def _round_trip(field: Tensor, inverse: Tensor, voxels: Tensor) -> Tensor:
    """Give the greater of the errors at each of some voxels, `(3, P)`, and at the centre of its cell."""
    points = torch.stack([voxels, voxels + 0.5], 1)
    return composed(sample(field, points), inverse, points).square().sum(0).amax(0).sqrt()
