"""Fluid, grey matter and white matter in a stripped brain, and the volume of the cavity that holds them."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import ants
import numpy as np
from nibabel.affines import apply_affine
from scipy import ndimage

from hfcn.pipeline.errors import ScanError
from hfcn.pipeline.io.volume import Grid, Volume, bounding_box
from hfcn.pipeline.preprocess import itk

FLUID, GREY, WHITE = 1, 2, 3
_DEEP_MM, _PUREST_FLUID_PERCENT = 6, 0.05
_BRIDGED_MM, _CAVITY_SPACING_MM = 12, 2


def segment(image: Volume, mask: Volume, spacing_mm: float) -> Volume:
    """Label a bias-corrected T1 with Atropos, on a grid of this spacing around the brain. Outside the mask is 0.

    No spatial prior is used: one from a healthy template fills widened sulci with grey matter.
    """
    box = bounding_box(mask.data, margin=2)
    image, mask = image.crop(box), mask.crop(box)
    low_mm, high_mm = apply_affine(image.affine, [(0, 0, 0), np.array(image.grid.shape) - 1])
    grid = Grid.spanning(low_mm, high_mm, spacing_mm)
    grid = Grid(grid.shape, grid.affine.astype(np.float32).astype(float))  # As it will be when read from a file.
    image, inside = image.blurred_to(spacing_mm).resample(grid), mask.resample(grid).data > 0.5
    start = image.with_data((np.digitize(image.data, _thresholds(image, inside)) + 1) * inside)
    with _temporary_files_in_scratch() as folder:
        ants.image_write(itk.to_ants(start).clone("unsigned int"), str(folder / "start.nii"))
        result = ants.atropos(
            a=itk.to_ants(image),
            x=itk.to_ants(image.with_data(inside)),
            i=f"PriorLabelImage[3,{folder / 'start.nii'},0]",
            m="[0.2,1x1x1]",
            c="[2,0]",
            g="0",  # Update all voxels at once, not in a random order.
            r=0,  # Do not seed from the clock.
        )
    return image.with_data(result["segmentation"].numpy().astype(np.uint8))


def _thresholds(image: Volume, inside: np.ndarray) -> tuple[float, float]:
    """Find the intensities halfway between the three tissues'.

    Fluid's is read from the darkest deep voxels. k-means would take it from whatever is darkest, which is partly
    cortex in a brain with little fluid, and so would count less as grey matter the healthier the brain.
    """
    deep = ndimage.minimum_filter(inside, 2 * round(_DEEP_MM / image.grid.spacing_mm[0]) + 1)
    values = np.sort(image.data[inside])
    fluid = np.percentile(image.data[deep if deep.any() else inside], _PUREST_FLUID_PERCENT)
    grey, white = np.percentile(values, [35, 85])
    for _ in range(20):
        low, high = np.searchsorted(values, [(fluid + grey) / 2, (grey + white) / 2])
        if not 0 < low < high < len(values):
            raise ScanError("the brain does not show three tissues")
        grey, white = values[(low + high) // 2], values[(high + len(values)) // 2]
    return values[low], values[high]


@contextmanager
def _temporary_files_in_scratch() -> Iterator[Path]:
    """`ants.atropos` leaves a person's tissue maps in the temporary folder, and takes no other place for them."""
    usual = tempfile.tempdir
    with itk.scratch_folder() as folder:
        tempfile.tempdir = folder
        try:
            yield Path(folder)
        finally:
            tempfile.tempdir = usual


def intracranial_mm3(mask: Volume) -> float:
    """Estimate the skull's cavity from a brain's mask, by bridging every sulcus, fissure and ventricle.

    So it stays the same as those widen, and shrinks only as the crowns of the gyri draw back from the skull.
    """
    coarse = mask.crop(bounding_box(mask.data)).thinned(_CAVITY_SPACING_MM)
    spacing_mm = coarse.grid.spacing_mm
    brain = np.pad(coarse.data > 0, int(_BRIDGED_MM / spacing_mm.min()) + 2)
    grown = ndimage.binary_fill_holes(ndimage.distance_transform_edt(~brain, spacing_mm) <= _BRIDGED_MM)
    closed = ndimage.distance_transform_edt(grown, spacing_mm) > _BRIDGED_MM
    return 1000 * (mask.volume_ml + int(np.count_nonzero(closed & ~brain)) * coarse.grid.voxel_ml)
