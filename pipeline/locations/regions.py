"""Group patches into regions, wherever they lie."""

import numpy as np
from scipy.spatial.distance import cdist


def nearest_regions(centres_mm: np.ndarray, size: int) -> np.ndarray:
    """Make a region of each patch and those nearest to it, `size` in all. Gives `(P, P)` booleans, a row a region."""
    nearest = cdist(centres_mm, centres_mm).argsort(kind="stable")[:, :size]
    members = np.zeros((len(centres_mm),) * 2, dtype=bool)
    np.put_along_axis(members, nearest, True, axis=1)
    return members
