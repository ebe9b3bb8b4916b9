"""A first, rough alignment. ANTs' affine fails silently, by centimetres, when it starts from a tilted head."""

from dataclasses import dataclass
from functools import cache
from itertools import product

import numpy as np
from nibabel.affines import apply_affine, from_matvec
from scipy.spatial.transform import Rotation

from hfcn.pipeline.io.template import Template
from hfcn.pipeline.io.volume import Grid, Volume, correlation

_SPACING_MM = 8
_OTHER_POSES, _APART_DEGREES = 3, 25
_PITCH_ROLL_YAW = list(product(range(-90, 91, 15), range(-45, 46, 15), range(-45, 46, 15)))


@dataclass(frozen=True)
class Pose:
    """Takes template points to a scan's, as `(4, 4)` matrices.

    Attributes:
        matrix: Turns, moves and scales.
        rigid: Only turns and moves.
        match: The correlation of the two brains, blurred, in this pose.
        others: Like `matrix`, the next best poses that are not near it or each other.
    """

    matrix: np.ndarray
    rigid: np.ndarray
    match: float
    others: list[np.ndarray]


def rough_pose(scan: Volume, mask: Volume, template: Template) -> Pose:
    """Match the centres and volumes of the masks, and try rotations for the best correlation."""
    points_mm, wanted, template_centre = _probe(template)
    centre = mask.centre_mm()
    scale = (mask.volume_ml / template.mask.volume_ml) ** (1 / 3)
    brain = scan.with_data(scan.data * mask.data).thinned(2).blurred_to(_SPACING_MM)

    def about_centres(linear: np.ndarray) -> np.ndarray:
        return from_matvec(linear, centre - linear @ template_centre)

    rotations = Rotation.from_euler("xyz", _PITCH_ROLL_YAW, degrees=True)
    matches = [
        correlation(brain.sample(apply_affine(about_centres(r * scale), points_mm)), wanted)
        for r in rotations.as_matrix()
    ]
    left, chosen = np.array(matches), []
    for _ in range(1 + _OTHER_POSES):
        chosen.append(rotations[int(left.argmax())])
        left[np.degrees((rotations * chosen[-1].inv()).magnitude()) < _APART_DEGREES] = -np.inf
    best, *others = (about_centres(rotation.as_matrix() * scale) for rotation in chosen)
    return Pose(best, about_centres(chosen[0].as_matrix()), max(matches), others)


def tilt_degrees(grid: Grid, template_to_scan: np.ndarray) -> float:
    """Measure how far a head is turned from a grid's axes."""
    return turn_degrees(np.linalg.solve(grid.affine[:3, :3] / grid.spacing_mm, template_to_scan[:3, :3]))


def turn_degrees(linear: np.ndarray) -> float:
    """Give the angle of the rotation that is nearest to a `(3, 3)` matrix."""
    left, _, right = np.linalg.svd(linear)
    return float(np.degrees(np.arccos(np.clip((np.trace(left @ right) - 1) / 2, -1, 1))))


@cache
def _probe(template: Template) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    points_mm = template.grid_around_brain(_SPACING_MM, margin_mm=8).points_mm().reshape(-1, 3)
    values = template.brain.blurred_to(_SPACING_MM).sample(points_mm)
    near = values > 0.5
    return points_mm[near], values[near], template.mask.centre_mm()
