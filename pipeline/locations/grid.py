"""nH-FCN's locations: a grid on which patches of the paper's size touch but do not overlap (H-FCN §4.1.1)."""

from itertools import product

import numpy as np

from hfcn.pipeline.io.template import Colin27, Template
from hfcn.pipeline.io.volume import Grid

SPACING_MM = 25
_COLIN27_SHAPE = (5, 6, 4)
# Low enough to hold both hippocampi and most of the temporal lobes, at the cost of the vertex.
_COLIN27_CENTRE_MM = np.array([0, -18, 5])
_LEAST_BRAIN_SHARE = 0.2


def grid_locations(template: Template, shape: tuple[int, int, int] | None) -> tuple[np.ndarray, np.ndarray | None]:
    """Lay patches over a template. Colin27 gets the paper's whole grid, and another the cells that hold brain.

    Args:
        template: The study's.
        shape: Patches from left to right, back to front, and bottom to top; by default as many as span the brain.

    Returns:
        The centres, `(P, 3)` RAS millimetres. For a whole grid also its 2 × 2 × 2 blocks, `(R, P)` booleans.
    """
    if isinstance(template, Colin27):
        counts = np.array(shape or _COLIN27_SHAPE)
        cells, centres_mm = _cells(counts, _COLIN27_CENTRE_MM)
        offsets = cells - cells[(cells < np.maximum(counts - 1, 1)).all(1)][:, None]
        return centres_mm, ((offsets == 0) | (offsets == 1)).all(-1)
    spanning = np.maximum(np.rint(np.ptp(template.extent_mm, axis=0) / SPACING_MM), 1).astype(int)
    _, centres_mm = _cells(np.array(shape or spanning), template.extent_mm.mean(0))
    shares = np.array([template.mask.sample(Grid.cube(mm, SPACING_MM).points_mm()).mean() for mm in centres_mm])
    return centres_mm[shares >= min(_LEAST_BRAIN_SHARE, shares.max())], None


def _cells(counts: np.ndarray, centre_mm: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    cells = np.array(list(product(*map(range, counts))))
    return cells, np.ceil(centre_mm + (cells - (counts - 1) / 2) * SPACING_MM)
