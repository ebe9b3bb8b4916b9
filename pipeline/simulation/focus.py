"""Simulated atrophy at places of the user's choice: grey matter gives way to the fluid beside it."""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage

from hfcn.pipeline.io.template import colin27
from hfcn.pipeline.io.volume import Volume

_SPREAD_MM = 6
_RETREAT_MM = 2
_REACH = 3 * _SPREAD_MM
_FLUID, _SULCUS, _GREY = 28, 65, 85  # Colin27's intensities. A closed sulcus is part fluid, part grey matter.


def head_with_atrophy(places_mm: Sequence[Sequence[float]], atrophy: float) -> Volume:
    """Widen the template's sulci and ventricles around each place, by 2 mm a side at its centre if `atrophy` is 1."""
    head = colin27().head
    lost = np.zeros(head.grid.shape, dtype=np.float32)
    for place_mm in places_mm:
        box, share = _share_lost(place_mm)
        lost[box] = np.maximum(lost[box], np.minimum(atrophy * share, 1))
    return head.with_data(head.data - lost * np.maximum(head.data.astype(np.float32) - _FLUID, 0))


def lost_ml(place_mm: Sequence[float]) -> float:
    """Measure what a typical patient would lose at a place. Deep in white matter that is nothing."""
    return float(_share_lost(place_mm)[1].sum()) / 1000


def _share_lost(place_mm: Sequence[float]) -> tuple[tuple[slice, ...], np.ndarray]:
    template = colin27()
    centre = np.rint(place_mm - template.grid.affine[:3, 3]).astype(int)
    box = tuple(slice(max(index - _REACH, 0), index + _REACH + 1) for index in centre)
    around = template.head.crop(box)
    ball = np.linalg.norm(np.indices((2 * _RETREAT_MM + 1,) * 3) - _RETREAT_MM, axis=0) <= _RETREAT_MM + 0.5
    beside_fluid = np.interp(ndimage.grey_erosion(around.data, footprint=ball), (_SULCUS, _GREY), (1, 0))
    is_tissue = np.interp(around.data, (_FLUID, _SULCUS), (0, 1)) * template.mask.data[box]
    nearness = np.exp(-0.5 * ((around.grid.points_mm() - place_mm) ** 2).sum(-1) / _SPREAD_MM**2)
    return box, beside_fluid * is_tissue * nearness
