"""A simulated scanner: pose, contrast, bias field and noise."""

import numpy as np
from nibabel.affines import apply_affine, from_matvec
from scipy.spatial.transform import Rotation

from hfcn.pipeline.io.template import colin27
from hfcn.pipeline.io.volume import Grid, Volume
from hfcn.pipeline.simulation.anatomy import Anatomy, deformed

_FIELD_OF_VIEW_MM = np.array([[-105, -140, -105], [105, 110, 125]])
_WHITE_MATTER = 110
_GAIN = 8


def random_pose(random: np.random.Generator) -> np.ndarray:
    """Draw the `(4, 4)` matrix from template points to the scanner's. Colin27 is larger than most heads."""
    rotation = Rotation.from_euler("xyz", random.uniform(-1, 1, 3) * [15, 6, 6], degrees=True).as_matrix()
    return from_matvec(rotation * random.uniform(0.88, 0.98, 3), random.uniform(-8, 8, 3))


def raw_head(head: Volume, anatomy: Anatomy, pose: np.ndarray, voxel_mm: float, random: np.random.Generator) -> Volume:
    """Scan a head, given in the template's space, as a user's file would hold it."""
    grid = Grid.spanning(_FIELD_OF_VIEW_MM[0], _FIELD_OF_VIEW_MM[1], voxel_mm)
    scanner_mm = grid.points_mm()
    signal = deformed(head.blurred_to(voxel_mm), anatomy.inverse_warp, apply_affine(np.linalg.inv(pose), scanner_mm))
    position = scanner_mm / 100
    bias = np.exp(position @ random.normal(0, 0.1, 3) + position**2 @ random.normal(0, 0.05, 3))
    return Volume(np.rint(_measured(signal, bias, random)).astype(np.int16), grid.affine)


def aligned_brain(head: Volume, anatomy: Anatomy, random: np.random.Generator) -> tuple[Volume, Volume]:
    """Give the image and mask that perfect preprocessing would make."""
    template = colin27()
    layers = template.brain.with_data(np.stack([head.data, template.mask.data], axis=-1))
    signal, share = np.moveaxis(deformed(layers, anatomy.inverse_warp, template.grid.points_mm()), -1, 0)
    mask = share > 0.5
    image = np.zeros(mask.shape, dtype=np.float32)
    image[mask] = np.rint(_measured(signal[mask], 1, random))
    return template.brain.with_data(image), template.brain.with_data(mask)


def _measured(signal: np.ndarray, bias: np.ndarray | float, random: np.random.Generator) -> np.ndarray:
    """Vary the contrast, and add the Rician noise of a magnitude image."""
    contrasted = _WHITE_MATTER * (signal / _WHITE_MATTER) ** random.uniform(0.9, 1.1)
    noise = random.uniform(0.01, 0.04) * _WHITE_MATTER * random.standard_normal((2, *signal.shape), dtype=np.float32)
    return _GAIN * np.hypot(contrasted * bias + noise[0], noise[1])
