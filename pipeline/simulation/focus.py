"""Simulated atrophy at places of the user's choice: fluid takes the place of the tissue beside it."""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage

from hfcn.pipeline.io.template import colin27
from hfcn.pipeline.io.volume import Volume

_SPREAD_MM = 6
_RETREAT_MM = 2
_REACH = 3 * _SPREAD_MM


def head_with_atrophy(places_mm: Sequence[Sequence[float]], atrophy: float) -> Volume:
    """Erode the template's tissue around each place. At an `atrophy` of 1 its border retreats 2 mm at the centre."""
    head = colin27().head
    data = head.data.astype(np.float32)
    for place_mm in places_mm:
        box, loss = _loss_around(place_mm)
        data[box] = np.minimum(data[box], np.maximum(head.data[box] - max(atrophy, 0) * loss, 0))
    return head.with_data(data)


def _loss_around(place_mm: Sequence[float]) -> tuple[tuple[slice, ...], np.ndarray]:
    template = colin27()
    centre = np.rint(place_mm - template.grid.affine[:3, 3]).astype(int)
    box = tuple(slice(max(index - _REACH, 0), index + _REACH + 1) for index in centre)
    around = template.head.crop(box)
    ball = np.linalg.norm(np.indices((2 * _RETREAT_MM + 1,) * 3) - _RETREAT_MM, axis=0) <= _RETREAT_MM + 0.5
    eroded = ndimage.grey_erosion(around.data, footprint=ball)
    nearness = np.exp(-0.5 * ((around.grid.points_mm() - place_mm) ** 2).sum(-1) / _SPREAD_MM**2)
    return box, (around.data - eroded) * nearness * template.mask.data[box]
