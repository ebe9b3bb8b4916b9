"""Registration to the template with ANTs, on a grid cropped to the brain."""

from functools import cache
from pathlib import Path

import numpy as np

from hfcn.pipeline.io.images import read_affine, read_field
from hfcn.pipeline.io.template import Template
from hfcn.pipeline.io.volume import Volume
from hfcn.pipeline.preprocess import itk


def fit_affine(brain: Volume, pose: np.ndarray, template: Template, spacing_mm: float) -> np.ndarray:
    """Refine a rough pose to the affine from template points to the scan's, `(4, 4)` (H-FCN §3.2)."""
    fixed = _coarse_template(template, spacing_mm, margin_mm=12)
    moving = brain.blurred_to(spacing_mm).resample(fixed.grid, pose)
    levels = 3 if spacing_mm < 3 else 2  # A level coarser than 12 mm has too few voxels for mutual information.
    with itk.scratch_folder() as folder:
        result = itk.register(
            fixed,
            moving,
            "Affine",
            folder,
            aff_iterations=(100, 50, 20)[-levels:],
            aff_shrink_factors=(4, 2, 1)[-levels:],
            aff_smoothing_sigmas=(2, 1, 0)[-levels:],
            aff_random_sampling_rate=min(0.1 * (spacing_mm / 2) ** 3, 1),
        )
        return pose @ read_affine(Path(result["fwdtransforms"][0]))


def fit_warp(aligned: Volume, template: Template, spacing_mm: float) -> tuple[Volume, Volume]:
    """Match an affinely aligned brain to the template with SyN (H-FCN §4.1.1).

    Returns:
        The field that carries template points to the aligned scan, and the field that carries them back.
    """
    fixed = _coarse_template(template, spacing_mm, margin_mm=6)
    moving = aligned.blurred_to(spacing_mm).resample(fixed.grid)
    step = min(2 / spacing_mm, 1.0)  # In voxels. Steps longer than 2 mm overshoot.
    with itk.scratch_folder() as folder:
        # The demons metric overlaps real labels better, but misses a known deformation by more than no warp at all.
        result = itk.register(fixed, moving, "SyNOnly", folder, reg_iterations=(20, 6), grad_step=step)
        return read_field(Path(result["fwdtransforms"][0])), read_field(Path(result["invtransforms"][-1]))


def no_warp(template: Template) -> Volume:
    """Make the field that moves nothing, so that later steps need not know that the warp was skipped."""
    grid = template.grid_around_brain(spacing_mm=4, margin_mm=6)
    return Volume(np.zeros((*grid.shape, 3), dtype=np.float32), grid.affine)


@cache
def _coarse_template(template: Template, spacing_mm: float, margin_mm: float) -> Volume:
    return template.brain.blurred_to(spacing_mm).resample(template.grid_around_brain(spacing_mm, margin_mm))
