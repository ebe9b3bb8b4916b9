"""The limits on a scan's figures, and what it means to pass one."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from hfcn.pipeline.io.volume import Volume, correlation

BRAIN_ML = (700, 2300)
"""The volumes accepted as an adult's brain, with the fluid in and around it."""
_THICKEST_MM = 4
_MOST_FLAT = 0.7
_LEAST_SMOOTH = 0.3
_LEAST_CONTRAST = 0.12


class Limit(NamedTuple):
    """A figure's range.

    Attributes:
        ideal: Its value in a perfect scan.
        retry: Another starting pose may mend it.
    """

    figure: str
    ideal: float
    limit: float
    meaning: str
    retry: bool = False

    def share_used(self, figures: Mapping[str, float]) -> float:
        """Say how far a scan has gone from the ideal towards the limit: above 1 it fails."""
        return (figures[self.figure] - self.ideal) / (self.limit - self.ideal)

    def reason(self, figures: Mapping[str, float]) -> str:
        side = "below" if self.limit < self.ideal else "above"
        return f"{self.meaning} ({self.figure} is {figures[self.figure]:.3g}, {side} {self.limit:g})"


_UNLIKE = "the image does not look like a T1-weighted brain"
LIMITS = (
    Limit("correlation", 1, -0.1, "the fluid is brighter than the tissue, as in a T2: this is not a T1-weighted scan"),
    Limit(
        "cut_cm2", 0, 13, "white matter lies bare: part of the brain is missing, stripped away, or far off the outline"
    ),
    Limit(
        "outline_dice",
        1,
        0.92,
        "the outline does not fit the template's: a failed alignment, a bad strip or a wrong voxel size",
        True,
    ),
    Limit("excess_ml", 0, 30, "tissue lies outside the brain: the skull or scalp was left on", True),
    Limit("warped_correlation", 1, 0.4, _UNLIKE, True),
    Limit("residual_degrees", 0, 3, "the alignment left the brain tilted", True),
    Limit("folded_percent", 0, 0.5, "the warp is folded", True),
)
"""In the order in which they are checked."""
WITHOUT_WARP = Limit("correlation", 1, 0.1, _UNLIKE)
"""Far below any brain's, since it falls with atrophy."""
FIGURES = ("brain_ml", "voxel_mm", "contrast", "tilt_degrees", *(limit.figure for limit in LIMITS))


def limits_of(engine: str, spacing_mm: float) -> tuple[Limit, ...]:
    """Give the limits for scans registered in this way."""
    # A warp makes a wrong image look better too: more so on a finer grid, and if it maximises correlation.
    raised = round(float(np.interp(spacing_mm, (2, 4), (0.6, 0.53) if engine == "torch" else (0.5, 0.4))), 2)
    return tuple(limit._replace(limit=raised) if limit.figure == "warped_correlation" else limit for limit in LIMITS)


def first_exceeded(figures: Mapping[str, float], limits: tuple[Limit, ...] = LIMITS) -> Limit | None:
    """Check the figures that are known so far."""
    return next((limit for limit in limits if limit.figure in figures and not limit.share_used(figures) <= 1), None)


def fault_of_image(scan: Volume) -> str:
    """Say, before any work on it, why an image is plainly no anatomical scan, or give ""."""
    if (thickness := scan.grid.spacing_mm.max()) > _THICKEST_MM + 1e-3:
        return f"its slices are {thickness:.1f} mm thick, above {_THICKEST_MM}: a localiser or a 2D scan"
    rows = scan.data[::2, ::2]
    voxels, neighbours = rows[..., :-1].ravel(), rows[..., 1:].ravel()
    if np.mean((voxels == neighbours)[voxels >= voxels.mean()]) > _MOST_FLAT:
        return "the image is made of flat areas: a mask or a label map, not a T1-weighted scan"
    if correlation(voxels, neighbours) < _LEAST_SMOOTH:
        return "the image is noise: neighbouring voxels have nothing in common"
    return ""


def fault_of_brain(scan: Volume, mask: Volume, *, whole: bool) -> str:
    """Say why what was stripped from a scan is no brain, or give "". Stripping finds one in nearly anything."""
    if whole and not BRAIN_ML[0] <= mask.volume_ml <= BRAIN_ML[1]:
        return (
            f"the brain found has {mask.volume_ml:.0f} mL, outside {BRAIN_ML[0]} to {BRAIN_ML[1]}: "
            "part of it is missing, or the header's voxel size is wrong"
        )
    deep = ndimage.minimum_filter(mask.data, 2 * np.ceil(_THICKEST_MM / scan.grid.spacing_mm).astype(int) + 1)
    voxels, neighbours = scan.data[deep], np.roll(scan.data, 1, axis=2)[deep]
    dark, bright = np.percentile(voxels, [5, 95]) if deep.any() else (0, 0)
    if bright - dark <= _LEAST_CONTRAST * bright or correlation(voxels, neighbours) < _LEAST_SMOOTH:
        return "there is no anatomy inside: a phantom or noise, not a T1-weighted brain"
    return ""
