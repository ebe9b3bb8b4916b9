"""Recognise one person's brain in two scans, by its pattern of folds."""

from collections.abc import Iterator
from functools import cache

import numpy as np
from nibabel.affines import apply_affine
from scipy import ndimage

from hfcn.pipeline.io.template import Template
from hfcn.pipeline.io.volume import Volume

SAME_PERSON, SAME_IMAGE = 0.6, 0.998
"""Correlations of two fingerprints. A real rescan can reach 0.99."""
_POINTS = 4096
_ROWS_AT_ONCE = 512


def fingerprint(aligned: Volume, template: Template) -> np.ndarray:
    """Sample the detail of an affinely aligned brain, less what it shares with the template, as a unit vector."""
    points_mm, shared = _reference(template)
    own = _detail(aligned, points_mm)
    own -= shared * (own @ shared)
    return (own / max(np.linalg.norm(own), 1e-12)).astype(np.float16)


def _detail(brain: Volume, points_mm: np.ndarray) -> np.ndarray:
    coarse = brain.blurred_to(2).thinned(2)
    detail = coarse.with_data(ndimage.gaussian_filter(coarse.data, 0.75) - ndimage.gaussian_filter(coarse.data, 2))
    values = detail.sample(points_mm)
    return (values - values.mean()) / max(values.std(), 1e-12)


@cache
def _reference(template: Template) -> tuple[np.ndarray, np.ndarray]:
    """Keep away from the surface, which shows how a scan was stripped more than whose it is."""
    deep = ndimage.binary_erosion(ndimage.binary_fill_holes(template.cerebrum.data), iterations=6)
    voxels = np.argwhere(deep if deep.any() else template.mask.data)
    points_mm = apply_affine(template.grid.affine, voxels[np.linspace(0, len(voxels) - 1, _POINTS).astype(int)])
    return points_mm, _detail(template.brain, points_mm) / _POINTS**0.5


def alike_pairs(fingerprints: np.ndarray) -> Iterator[tuple[int, int, float]]:
    """Yield the rows of `(N, points)` that are likely one person's, with their correlation."""
    matrix = fingerprints.astype(np.float32)
    for start in range(0, len(matrix), _ROWS_AT_ONCE):
        block = np.triu(matrix[start : start + _ROWS_AT_ONCE] @ matrix[start:].T, 1)
        for row, column in np.argwhere(block >= SAME_PERSON).tolist():
            yield start + row, start + column, float(block[row, column])
