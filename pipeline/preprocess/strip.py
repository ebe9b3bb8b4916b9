"""Find the brain in a head."""

from contextlib import suppress
from functools import cache
from typing import Any

import numpy as np
from nibabel.affines import from_matvec
from scipy import ndimage
from scipy.spatial.transform import Rotation

from hfcn.pipeline.errors import ScanError
from hfcn.pipeline.io.template import Template
from hfcn.pipeline.io.volume import Grid, Volume, bounding_box
from hfcn.pipeline.preprocess.pose import Pose, rough_pose, tilt_degrees

_STRIPPED_ML = 2000
_SAFE_TILT_DEGREES = 25
_CONVINCING_MATCH = 0.7  # Brains reach about 0.8, and masks that take in the face about 0.6.
_PITCHES_TRIED = (-45, 45, -90, 90)
_ANY_HEAD_MM = np.array([[-110, -135, -135], [110, 135, 135]])  # About its centre of mass.
_UPRIGHT_HEAD_MM = np.array([[-105, -140, -135], [105, 115, 115]])  # In the template's space.


def find_brain(scan: Volume, template: Template, *, gpu: bool = False) -> tuple[Volume, Pose]:
    """Mask the brain and find its rough pose. A scan that is already stripped keeps its own outline.

    Args:
        gpu: Run deepbet on CUDA, if torch sees it.
    """
    if np.count_nonzero(scan.data > 0) * scan.grid.voxel_ml >= _STRIPPED_ML:
        return _strip_upright(scan, template, gpu)
    mask = own_outline(scan)  # Too small to be a head.
    return mask, rough_pose(scan, mask, template)


def _strip_upright(scan: Volume, template: Template, gpu: bool) -> tuple[Volume, Pose]:
    """deepbet takes in the face and neck of a tilted head. Turn the head until its mask is a brain, then upright."""
    spacing_mm = max(scan.grid.spacing_mm.min(), 1)

    def attempt(to_scan: np.ndarray, extent_mm: np.ndarray) -> tuple[Volume, Pose, Grid]:
        box = Grid.spanning(extent_mm[0], extent_mm[1], spacing_mm)
        view = Grid(box.shape, to_scan @ box.affine)
        mask = scan.with_data(_deepbet(scan.resample(view), gpu).resample(scan.grid).data > 0.5)
        return mask, rough_pose(scan, mask, template), view

    mask, view = _deepbet(scan, gpu), scan.grid
    pose = rough_pose(scan, mask, template)
    for pitch in _PITCHES_TRIED:
        if pose.match < _CONVINCING_MATCH:
            turn = Rotation.from_euler("x", pitch, degrees=True).as_matrix()
            with suppress(ScanError):
                other = attempt(from_matvec(turn, scan.centre_mm()), _ANY_HEAD_MM)
                mask, pose, view = max((mask, pose, view), other, key=lambda found: found[1].match)
    if tilt_degrees(view, pose.matrix) > _SAFE_TILT_DEGREES:
        mask, pose, _ = attempt(pose.rigid, _UPRIGHT_HEAD_MM)
    return mask, pose


def own_outline(scan: Volume) -> Volume:
    """Mask a stripped scan, closing the sulci and ventricles, which some tools set to 0."""
    mask = scan.data > 0
    box = bounding_box(mask)
    size = 2 * np.ceil(2 / scan.grid.spacing_mm).astype(int) + 1
    padded = np.pad(mask[box], [(n, n) for n in size])
    closed = ndimage.minimum_filter(ndimage.maximum_filter(padded, size), size)
    regions, _ = ndimage.label(~closed)
    mask[box] = (regions != regions[0, 0, 0])[tuple(slice(n, -n) for n in size)]
    return scan.with_data(mask)


def _deepbet(scan: Volume, gpu: bool) -> Volume:
    extractor = _extractor(gpu)
    try:
        return scan.with_data(extractor.postprocess(extractor.run_model(scan.data.copy()) > 0.5))
    except (AssertionError, ValueError) as error:  # How deepbet reports an empty mask.
        raise ScanError("no brain was found in the image") from error


@cache
def _extractor(gpu: bool) -> Any:
    import torch  # Slow to import, and stripped scans do without.
    from deepbet import BrainExtraction

    return BrainExtraction(no_gpu=not (gpu and torch.cuda.is_available()))
