"""The affine that best correlates two images."""

from collections.abc import Sequence

import numpy as np
import torch
from scipy.optimize import minimize
from torch import Tensor

from hfcn.models.registration.fields import sample, voxels_of
from hfcn.models.registration.filters import Filter

_MOST_STEPS = 40
_BACKGROUND = 0.1


def fit_affine(fixed: Tensor, moving: Tensor, factors: Sequence[int]) -> np.ndarray:
    """Find the `(4, 4)` matrix from the voxels of `fixed` to those of `moving`.

    Args:
        fixed, moving: `(X, Y, Z)`, roughly aligned, with their bright tissue near 1 and 0 around it.
        factors: From coarse to fine, how many voxels apart the images are compared, after a blur to suit.
    """
    # About the centre and in units of the brain's radius, all twelve parameters move it about equally far.
    brain = voxels_of(fixed)[:, fixed > 0]
    centre, radius = brain.mean(1, keepdim=True), brain.std(1, keepdim=True)
    to_unit = torch.cat([torch.diag(1 / radius[:, 0]), -centre / radius], 1).cpu().numpy()
    to_unit = np.vstack([to_unit, [0, 0, 0, 1]])
    change = np.zeros((3, 4))
    for factor in factors:
        change = _refined(change, fixed, moving, factor, to_unit)
    # The outline outweighs all else, and depends on how a brain was stripped: alone, it leaves some tilted by 2°.
    change = _refined(change, _detail(fixed, 3 * factors[-1]), _detail(moving, 3 * factors[-1]), factors[-1], to_unit)
    return np.eye(4) + np.vstack([change @ to_unit, np.zeros(4)])


def _detail(image: Tensor, sigma: float) -> Tensor:
    """Take from the tissue its mean nearby, which leaves no step at its outline."""
    blur, tissue = Filter.gaussian(image, sigma), (image > _BACKGROUND).to(image.dtype)
    return (image - blur(image * tissue) / (blur(tissue) + 1e-3)) * tissue


def _refined(change: np.ndarray, fixed: Tensor, moving: Tensor, factor: int, to_unit: np.ndarray) -> np.ndarray:
    blur = Filter.gaussian(fixed, 0.4 * factor)
    moving = blur(moving)[None]
    points = voxels_of(fixed)[:, ::factor, ::factor, ::factor].flatten(1)
    wanted = _standardised(blur(fixed)[::factor, ::factor, ::factor].flatten())
    unit = points.new_tensor(to_unit) @ torch.cat([points, torch.ones_like(points[:1])])

    def loss_and_slope(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        matrix = points.new_tensor(parameters.reshape(3, 4)).requires_grad_()
        found = _standardised(sample(moving, points + matrix @ unit)[0])
        # This is 200 times (1 - |correlation|), written so that float32 still resolves it near the best fit.
        # Reversed contrast is aligned too, so that the quality check can name it.
        loss = 100 * (found - wanted * (found @ wanted).sign()).square().sum()
        (slope,) = torch.autograd.grad(loss, matrix)
        return loss.item(), slope.cpu().double().numpy().ravel()

    options = {"maxfun": _MOST_STEPS, "ftol": 1e-5}
    return minimize(loss_and_slope, change.ravel(), jac=True, method="L-BFGS-B", options=options).x.reshape(3, 4)


def _standardised(values: Tensor) -> Tensor:
    centred = values - values.mean()
    return centred / (centred.square().sum() + 1e-12).sqrt()
