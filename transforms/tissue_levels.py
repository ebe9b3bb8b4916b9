"""The brightness of the tissues in a T1. NumPy only, as segmentation does without torch."""

import numpy as np


def tissue_levels(values: np.ndarray, fluid: float) -> tuple[float, float, int, int]:
    """Find the medians of grey and white matter, where each voxel belongs to the nearest of three levels.

    Args:
        values: A brain's intensities, sorted.
        fluid: Its level, which stays as given.

    Returns:
        The two levels, and the indices at which grey and white matter begin.
    """
    grey, white = np.percentile(values, [35, 85])
    for _ in range(20):
        low, high = np.searchsorted(values, [(fluid + grey) / 2, (grey + white) / 2])
        if not 0 < low < high < len(values):
            break
        grey, white = values[(low + high) // 2], values[(high + len(values)) // 2]
    return grey, white, low, high
