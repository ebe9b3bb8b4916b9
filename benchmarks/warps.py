"""What label overlap does not show of a warp: folds, its inverse, and its error where the truth is known."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from nibabel.affines import apply_affine

from benchmarks.timed_scan import Timed
from hfcn.pipeline.io.images import read_affine, read_field, write_volume
from hfcn.pipeline.io.template import colin27
from hfcn.pipeline.io.volume import Volume
from hfcn.pipeline.simulation.anatomy import random_anatomy
from hfcn.pipeline.simulation.scanner import aligned_brain
from hfcn.transforms.points import displaced


def field_figures(scans: Sequence[Timed]) -> str:
    """Describe the Jacobian, and the way from each 1 mm voxel of the template's brain to the scan and back."""
    determinants = np.concatenate([_determinants(read_field(Path(scan.transforms[0]))) for scan in scans])
    text = (
        f"folded {100 * np.mean(determinants <= 0):.4f}%  least Jacobian {determinants.min():.2f}  "
        f"SD of its log {np.log(determinants[determinants > 0]).std():.2f}"
    )
    if not scans[0].inverse_warp:
        return text
    start_mm = _brain_mm()
    errors = np.stack(
        [np.linalg.norm(_carried(start_mm, [s.transforms[0], s.inverse_warp]) - start_mm, axis=1) for s in scans]
    )
    return f"{text}  there and back: mean {errors.mean():.3f} mm, most {errors.max():.3f}"


def simulated_patient(path: Path) -> np.ndarray:
    """Write a brain with severe atrophy, and give the points of it that match the template's."""
    random = np.random.default_rng(7)
    anatomy = random_anatomy(2, random)
    write_volume(path, aligned_brain(colin27().head, anatomy, random)[0])
    return _moved(_brain_mm(), anatomy.warp)


def mean_error_mm(transforms: Sequence[str], truth_mm: np.ndarray) -> float:
    return float(np.linalg.norm(_carried(_brain_mm(), transforms) - truth_mm, axis=1).mean())


def _brain_mm() -> np.ndarray:
    return apply_affine(colin27().grid.affine, np.argwhere(colin27().mask.data))


def _carried(points_mm: np.ndarray, transforms: Sequence[str]) -> np.ndarray:
    for path in map(Path, transforms):
        is_affine = path.suffix == ".mat"
        points_mm = apply_affine(read_affine(path), points_mm) if is_affine else _moved(points_mm, read_field(path))
    return points_mm


def _moved(points_mm: np.ndarray, field: Volume) -> np.ndarray:
    return displaced(points_mm, np.moveaxis(field.data, -1, 0), field.affine)


def _determinants(field: Volume) -> np.ndarray:
    inside = colin27().mask.resample(field.grid).data > 0.5
    by_voxel = np.stack([slope[inside] for slope in np.gradient(field.data, axis=(0, 1, 2))], -1)
    return np.linalg.det(np.eye(3) + by_voxel @ np.linalg.inv(field.affine[:3, :3]))
