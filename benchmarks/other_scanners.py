"""Ways in which another scanner, or another day, would change the image of one head. None changes its anatomy."""

import numpy as np
from nibabel.affines import apply_affine
from scipy.spatial.transform import Rotation

from hfcn.pipeline.io.volume import Grid, Volume


def _white(head: Volume) -> float:
    return float(np.percentile(head.data[head.data > head.data.mean()], 75))


def _with_noise(head: Volume, share: float, random: np.random.Generator) -> Volume:
    real, imaginary = share * _white(head) * random.standard_normal((2, *head.data.shape))
    return head.with_data(np.hypot(head.data + real, imaginary))


def bias(head: Volume, random: np.random.Generator) -> Volume:
    """About 20% brighter at one side of the brain and darker at the other, with a bowl of 10% on top."""
    place, direction = (head.grid.points_mm() - head.centre_mm()) / 80, random.normal(size=3)
    slope, bowl = place @ direction / np.linalg.norm(direction), (place**2).sum(-1)
    return head.with_data(head.data * np.exp(0.2 * slope + random.choice([-0.1, 0.1]) * bowl))


def contrast(head: Volume, random: np.random.Generator) -> Volume:
    return head.with_data(head.data.clip(0) ** random.choice([0.8, 1.25]))


def noise(head: Volume, random: np.random.Generator) -> Volume:
    return _with_noise(head, 0.05, random)


def resolution(head: Volume, random: np.random.Generator) -> Volume:
    """Voxels a quarter longer on every side, which is twice their volume."""
    corners_mm, spacing_mm = head.grid.points_mm().reshape(-1, 3), 1.25 * head.grid.spacing_mm.max()
    return head.blurred_to(spacing_mm).resample(Grid.spanning(corners_mm.min(0), corners_mm.max(0), spacing_mm))


def rescan(head: Volume, random: np.random.Generator) -> Volume:
    """Another pose by up to 6 degrees and 4 mm, and 2% of new noise."""
    turn, centre_mm = np.eye(4), head.centre_mm()
    turn[:3, :3] = Rotation.from_euler("xyz", random.uniform(-6, 6, 3), degrees=True).as_matrix()
    points_mm = apply_affine(turn, head.grid.points_mm() - centre_mm) + centre_mm + random.uniform(-4, 4, 3)
    return _with_noise(head.with_data(head.sample(points_mm, order=3)), 0.02, random)


CHANGES = {change.__name__: change for change in (bias, contrast, noise, resolution, rescan)}
