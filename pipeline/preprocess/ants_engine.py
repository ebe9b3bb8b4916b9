"""Registration by ANTs, with mutual information."""

from pathlib import Path

import numpy as np

from hfcn.pipeline.io.images import read_affine, read_field
from hfcn.pipeline.io.volume import Volume
from hfcn.pipeline.preprocess import itk


def affine(fixed: Volume, moving: Volume, spacing_mm: float) -> np.ndarray:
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
        return read_affine(Path(result["fwdtransforms"][0]))


def warp(fixed: Volume, moving: Volume, spacing_mm: float) -> tuple[Volume, Volume]:
    step = min(2 / spacing_mm, 1.0)  # In voxels. Steps longer than 2 mm overshoot.
    with itk.scratch_folder() as folder:
        # The demons metric overlaps real labels better, but misses a known deformation by more than no warp at all.
        result = itk.register(fixed, moving, "SyNOnly", folder, reg_iterations=(20, 6), grad_step=step)
        return read_field(Path(result["fwdtransforms"][0])), read_field(Path(result["invtransforms"][-1]))
