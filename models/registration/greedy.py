"""A greedy diffeomorphic warp: small, smooth steps up the local correlation, each composed with the field so far."""

from collections.abc import Mapping

import torch
from torch import Tensor

from hfcn.models.registration.fields import composed, compression, resized, sample, voxels_of
from hfcn.models.registration.filters import Filter, shrunk

_WINDOW = 3
_FLAT_VARIANCE = 2e-4
_RATE, _MOMENTUM, _DAMPING = 2.0, 0.5, 0.2
_STEP_SIGMA, _FIELD_SIGMA, _RELAXING_SIGMA = 1.0, 0.7, 1.5
_SAFE_COMPRESSION, _MOST_COMPRESSION = 2.5, 4.0
_RELAX_EVERY = 2


def fit_field(fixed: Tensor, moving: Tensor, steps: Mapping[int, int]) -> Tensor:
    """Find the field that carries the voxels of `fixed` to their matches in `moving`.

    Args:
        fixed, moving: `(X, Y, Z)`, of like contrast, with their bright tissue near 1.
        steps: From coarse to fine, the number of steps by the factor to shrink the images by. The last factor is 1.
    """
    field = fixed.new_zeros(3, 2, 2, 2)
    for factor, count in steps.items():
        level = shrunk(fixed, factor)
        field = _improved(resized(field, level.shape), level, shrunk(moving, factor), count)
    return field


class LocalCorrelation:
    """Pearson's correlation with a fixed image in a small window about each voxel, summed over the voxels."""

    def __init__(self, fixed: Tensor) -> None:
        self.fixed, self.window = fixed, Filter.box(fixed, _WINDOW)
        self.mean, self.variance = self._moments(fixed)

    def _moments(self, image: Tensor) -> tuple[Tensor, Tensor]:
        mean = self.window(image)
        return mean, (self.window(image * image) - mean * mean).clamp(min=0) + _FLAT_VARIANCE

    def derivatives(self, image: Tensor) -> tuple[Tensor, Tensor]:
        """Give the slope by each voxel's intensity, and the Gauss-Newton estimate of the curvature."""
        mean, variance = self._moments(image)
        covariance = self.window(image * self.fixed) - mean * self.mean
        own = (self.variance * variance).rsqrt()
        other = own * covariance / variance
        offset = self.window(own * self.mean - other * mean)
        return self.fixed * self.window(own) - image * self.window(other) - offset, 1 / variance


def _improved(field: Tensor, fixed: Tensor, moving: Tensor, count: int) -> Tensor:
    voxels, match, step = voxels_of(fixed), LocalCorrelation(fixed), torch.zeros_like(field)
    blur, smooth, relax = (Filter.gaussian(fixed, sigma) for sigma in (_STEP_SIGMA, _FIELD_SIGMA, _RELAXING_SIGMA))
    for left in reversed(range(count)):
        warped = sample(moving[None], voxels + field)[0]
        slope, curvature = match.derivatives(warped)
        edges = torch.stack(torch.gradient(warped))
        # Adam's steps are as long in flat tissue as at an edge, and missed a known warp by twice as much.
        step = _MOMENTUM * step + blur(slope * edges) * (_RATE / (blur(edges.square().sum(0) * curvature) + _DAMPING))
        field = smooth(composed(step, field, voxels))
        # Composing alone lets the Jacobian come as near to 0 as it likes, and a grid cannot hold the inverse of that.
        if left % _RELAX_EVERY == 0:
            excess = (compression(field) - _SAFE_COMPRESSION) / (_MOST_COMPRESSION - _SAFE_COMPRESSION)
            field = torch.lerp(field, relax(field), (2 * blur(excess.clamp(0, 1))).clamp(max=1))
    return field
