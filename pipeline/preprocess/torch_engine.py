"""Registration in torch, with correlation: on CUDA where torch sees it, and otherwise on the CPU."""

import numpy as np
import torch

from hfcn.models.registration.affine import fit_affine
from hfcn.models.registration.greedy import fit_field
from hfcn.models.registration.inverse import invertible_pair
from hfcn.pipeline.errors import ScanError
from hfcn.pipeline.io.volume import Volume

_COARSEST_MM = 12
_COARSE_STEPS, _FINE_STEPS = 26, 8


def affine(fixed: Volume, moving: Volume, spacing_mm: float) -> np.ndarray:
    in_voxels = fit_affine(_tensor(fixed), _tensor(moving), _factors(spacing_mm))
    return fixed.affine @ in_voxels @ np.linalg.inv(fixed.affine)


def warp(fixed: Volume, moving: Volume, spacing_mm: float) -> tuple[Volume, Volume]:
    wanted = _tensor(fixed)
    field = fit_field(wanted, _tensor(moving), dict.fromkeys(_factors(spacing_mm), _COARSE_STEPS) | {1: _FINE_STEPS})
    field, inverse = invertible_pair(field, wanted > 0)
    return _in_millimetres(field, fixed), _in_millimetres(inverse, fixed)


def _factors(spacing_mm: float) -> list[int]:
    """List the coarser levels' spacings, in voxels."""
    return [factor for factor in (8, 4, 2) if factor * spacing_mm <= _COARSEST_MM]


def _tensor(brain: Volume) -> torch.Tensor:
    """Scale a brain so that white matter is near 1."""
    if not (tissue := brain.data[brain.data > 0]).size:
        raise ScanError("the brain lies wholly outside the template")
    device = "cuda" if torch.cuda.is_available() else "cpu"
    return torch.tensor(brain.data / np.percentile(tissue, 90), dtype=torch.float32, device=device)


def _in_millimetres(field: torch.Tensor, fixed: Volume) -> Volume:
    return fixed.with_data(field.permute(1, 2, 3, 0).cpu().numpy() @ fixed.affine[:3, :3].T.astype(np.float32))
