"""Give a study a template other than Colin27."""

from itertools import product
from pathlib import Path

import numpy as np
from nibabel.affines import apply_affine

from hfcn.pipeline.errors import InputError, ScanError
from hfcn.pipeline.io.images import write_volume
from hfcn.pipeline.io.scans import read_scan
from hfcn.pipeline.io.template import colin27, identity_of
from hfcn.pipeline.io.volume import Grid, Volume
from hfcn.pipeline.preprocess.gate import BRAIN_ML
from hfcn.pipeline.study.layout import Study

_SMALLEST_ML = 50
_FAINT, _MOST_FAINT = 0.05, 0.2  # As shares of white matter's brightness, and of the voxels above 0.
_LONGEST_SIDE_MM = 400


def read_template(path: Path) -> Volume:
    """Read and check a user's template, and give it 1 mm voxels along the world's axes."""
    try:
        image = read_scan(path) if path.is_file() else None
    except ScanError as error:
        raise InputError(f"--template {path}: {error}.") from error
    if image is None:
        raise InputError(f"--template {path}: there is no such file.")
    image = image.with_data(np.maximum(image.data, 0))
    corners = apply_affine(image.affine, list(product(*((0, n - 1) for n in image.grid.shape))))
    if not _SMALLEST_ML <= image.volume_ml <= BRAIN_ML[1] or np.ptp(corners, axis=0).max() > _LONGEST_SIDE_MM:
        raise InputError(
            f"--template {path} has {image.volume_ml:.0f} mL above 0. A template is a skull-stripped brain or part of "
            f"one, with 0 around it: {_SMALLEST_ML} to {BRAIN_ML[1]} mL, in an image up to {_LONGEST_SIDE_MM} mm long."
        )
    if np.mean(image.data[image.data > 0] < _FAINT * np.percentile(image.data[image.data > 0], 90)) > _MOST_FAINT:
        raise InputError(f"--template {path} has a faint background around the brain. Set that to 0.")
    if np.allclose(image.affine[:3, :3], np.eye(3), atol=1e-4):
        return image
    grid = Grid.spanning(corners.min(0), corners.max(0), 1)
    inside = image.with_data(image.data > 0).resample(grid).data > 0.5
    return Volume(image.blurred_to(1).resample(grid).data * inside, grid.affine)


def adopt_template(study: Study, brain: Volume) -> None:
    """Make this the study's template, unless scans are already aligned to another."""
    if (identity := identity_of(brain)) == study.template.identity:
        return
    if study.scans.exists() and (study.read_scans()["status"] == "ok").any():
        raise InputError(
            f"the scans of {study.root} are aligned to another template, {study.template.path}. "
            "Leave out --template to keep it, or give --study a new folder."
        )
    if identity == colin27().identity:
        study.own_template.unlink()
    else:
        write_volume(study.own_template, brain)


def require_whole_brain(brain: Volume) -> None:
    if brain.volume_ml < BRAIN_ML[0]:
        raise InputError(
            f"the template has {brain.volume_ml:.0f} mL, less than a brain, so no affine can be fitted to it. "
            "If the scans are already stripped and aligned to it, add --aligned true."
        )
