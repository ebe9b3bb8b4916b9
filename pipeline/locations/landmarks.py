"""wH-FCN's locations: the points at which patients and controls differ most (H-FCN §4.1.1)."""

import numpy as np
from scipy import ndimage

from hfcn.pipeline.io.volume import Volume


def p_value_map(lattice: Volume, p_values: np.ndarray) -> Volume:
    """Put the lattice points' p-values on its grid, with 1 outside the brain."""
    data = np.ones(lattice.grid.shape)
    data[lattice.data] = p_values
    return lattice.with_data(data)


def pick_landmarks(p_map: Volume, most: int, spacing_mm: float) -> np.ndarray:
    """Take local minima of the p-value, best first, each at least `spacing_mm` from those taken. Gives `(P, 3)`."""
    faces = ndimage.generate_binary_structure(3, 1)
    minima = (p_map.data == ndimage.minimum_filter(p_map.data, footprint=faces)) & (p_map.data < 1)
    candidates = p_map.grid.points_mm()[minima][p_map.data[minima].argsort(kind="stable")]
    taken: list[np.ndarray] = []
    while len(candidates) and len(taken) < most:
        taken.append(candidates[0])
        candidates = candidates[np.linalg.norm(candidates - candidates[0], axis=1) >= spacing_mm]
    return np.array(taken).reshape(-1, 3)
