"""Registration to the template by either engine, on a grid cropped to the brain."""

from functools import cache
from typing import Protocol

import numpy as np

from hfcn.pipeline.io.template import Template
from hfcn.pipeline.io.volume import Volume
from hfcn.pipeline.preprocess import ants_engine
from hfcn.pipeline.preprocess.settings import Registration


class Engine(Protocol):
    """Matches two brains that share a grid and roughly overlap. Transforms carry fixed points to moving ones."""

    def affine(self, fixed: Volume, moving: Volume, spacing_mm: float) -> np.ndarray: ...

    def warp(self, fixed: Volume, moving: Volume, spacing_mm: float) -> tuple[Volume, Volume]: ...


def fit_affine(brain: Volume, pose: np.ndarray, template: Template, registration: Registration) -> np.ndarray:
    """Refine a rough pose to the affine from template points to the scan's, `(4, 4)` (H-FCN §3.2)."""
    spacing_mm = registration.spacing_mm
    fixed = _coarse_template(template, spacing_mm, margin_mm=12)
    moving = brain.blurred_to(spacing_mm).resample(fixed.grid, pose)
    return pose @ _engine(registration).affine(fixed, moving, spacing_mm)


def fit_warp(aligned: Volume, template: Template, registration: Registration) -> tuple[Volume, Volume]:
    """Match an affinely aligned brain to the template (H-FCN §4.1.1).

    Returns:
        The field that carries template points to the aligned scan, and the field that carries them back.
    """
    spacing_mm = registration.spacing_mm
    fixed = _coarse_template(template, spacing_mm, margin_mm=6)
    return _engine(registration).warp(fixed, aligned.blurred_to(spacing_mm).resample(fixed.grid), spacing_mm)


def no_warp(template: Template) -> Volume:
    """Make the field that moves nothing, so that later steps need not know that the warp was skipped."""
    grid = template.grid_around_brain(spacing_mm=4, margin_mm=6)
    return Volume(np.zeros((*grid.shape, 3), dtype=np.float32), grid.affine)


def _engine(registration: Registration) -> Engine:
    if registration.engine != "torch":
        return ants_engine
    from hfcn.pipeline.preprocess import torch_engine  # Imports torch, which ANTs does without.

    return torch_engine


@cache
def _coarse_template(template: Template, spacing_mm: float, margin_mm: float) -> Volume:
    return template.brain.blurred_to(spacing_mm).resample(template.grid_around_brain(spacing_mm, margin_mm))
