"""Figures that tell a good registration from a failed one, which ANTs itself reports as a success.

The two that can fail a scan are blind to atrophy, so that the check does not remove the patients. The overlap of whole
masks is not: it falls as fluid gathers around the brain. Nor is the correlation before the warp, which falls as the
ventricles grow.
"""

from functools import cache

import numpy as np
from scipy import ndimage

from hfcn.pipeline.errors import ScanError
from hfcn.pipeline.io.template import Template
from hfcn.pipeline.io.volume import Volume, correlation

FIGURES = ("brain_ml", "tilt_degrees", "outline_dice", "correlation", "warped_correlation", "folded_percent")
MINIMA = {"outline_dice": 0.92, "warped_correlation": 0.4}
MINIMA_WITHOUT_WARP = {"correlation": 0.1}
"""Far below any brain's, since it falls with atrophy. It stops noise and other contrasts."""
BRAIN_ML = (700, 2300)
"""The volumes accepted as an adult's brain, with the fluid in and around it."""
_UNLIKE = "the brain does not look like the template. Is it a T1-weighted scan?"
_MEANING = {
    "outline_dice": "the brain's outline does not fit the template's. Is part of it missing, or the skull left on?",
    "warped_correlation": _UNLIKE,
    "correlation": _UNLIKE,
}
_TISSUE_SHARE_OF_WHITE = 0.45
_THINNEST_BRAIN_MM = 110
_OUTLINE_SPACING_MM, _CLOSING_VOXELS = 2, 4


def require_good(figures: dict[str, float], minima: dict[str, float] = MINIMA) -> None:
    """Check the figures that are known so far."""
    for name, minimum in minima.items():
        if name in figures and not figures[name] >= minimum:
            raise ScanError(f"{name} is {figures[name]:.3f}, below {minimum}: {_MEANING[name]}")


def alignment_figures(aligned: Volume, template: Template) -> dict[str, float]:
    own, wanted, inside = outline(aligned, template).data, template_outline(template).data, template.mask.data
    return {
        "outline_dice": 2 * np.sum(own & wanted) / (own.sum() + wanted.sum()),
        "correlation": correlation(aligned.data[inside], template.brain.data[inside]),
    }


def outline(brain: Volume, template: Template) -> Volume:
    """Mask the tissue of a stripped brain, with its sulci and ventricles closed and the fluid around it left out."""
    coarse = brain.thinned(_OUTLINE_SPACING_MM)
    white = np.percentile(coarse.data[coarse.data > 0], 90)
    margin = _CLOSING_VOXELS + 1
    tissue = np.pad(coarse.data > _TISSUE_SHARE_OF_WHITE * white, margin)
    # Ventricles are open at a slab's cut faces, and enclosed only within its slices.
    thickness_mm = np.ptp(template.extent_mm, axis=0)
    axes = [axis for axis in range(3) if axis != thickness_mm.argmin() or thickness_mm[axis] >= _THINNEST_BRAIN_MM]
    grown = ndimage.binary_fill_holes(ndimage.distance_transform_edt(~tissue) <= _CLOSING_VOXELS, axes=axes)
    closed = ndimage.distance_transform_edt(grown) > _CLOSING_VOXELS
    return coarse.with_data(closed[(slice(margin, -margin),) * 3])


@cache
def template_outline(template: Template) -> Volume:
    return outline(template.brain, template)


def warp_figures(aligned: Volume, warp: Volume, template: Template) -> dict[str, float]:
    """Measure the match after the warp, and the share of the brain that it turns inside out."""
    inside = template.mask.resample(warp.grid).data > 0.5
    points_mm = warp.grid.points_mm()[inside]
    slopes = np.stack([slope[inside] for slope in np.gradient(warp.data, *warp.grid.spacing_mm, axis=(0, 1, 2))], -1)
    warped = aligned.sample(points_mm + warp.data[inside])
    return {
        "warped_correlation": correlation(warped, template.brain.sample(points_mm)),
        "folded_percent": 100 * float(np.mean(np.linalg.det(slopes + np.eye(3)) <= 0)),
    }
