"""Put every scan's brightness on one scale."""

from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np
from monai.transforms import MapTransform


class NormalizeBraind(MapTransform):
    """Scale a scan so that its white matter is near 1, and set all outside its mask to 0.

    The scale is the 90th percentile inside the mask. That stays in white matter as fluid takes a larger share of the
    brain, so it does not hide atrophy as a mean would, and vessels or leftover fat do not move it. Values stop at 1.5.
    """

    def __init__(self, keys: str, *, mask_key: str) -> None:
        super().__init__(keys)
        self.mask_key = mask_key

    def __call__(self, data: Mapping[Hashable, Any]) -> dict[Hashable, Any]:
        mask = data[self.mask_key]
        scaled = {key: data[key] / np.float32(np.percentile(data[key][mask], 90)) for key in self.keys}
        return {**data, **{key: np.clip(image, 0, 1.5) * mask for key, image in scaled.items()}}


class StandardizeTissuesd(MapTransform):
    """Move a scan's 2nd, 35th and 80th percentiles to 0, 0.55 and 1, so that its scanner's contrast drops out.

    They lie in fluid, grey matter and white matter. The tissues' own medians would depend less on their amounts, but
    move twice as much with noise. The scan must be 0 outside the brain, and stays above 0 inside. Values stop at 1.1.
    """

    def __call__(self, data: Mapping[Hashable, Any]) -> dict[Hashable, Any]:
        return {**data, **{key: _standardized(data[key]) for key in self.keys}}


def _standardized(image: np.ndarray) -> np.ndarray:
    inside, result = image > 0, np.zeros(image.shape, dtype=np.float32)
    fluid, grey, white = np.percentile(image[inside], [2, 35, 80])
    result[inside] = np.interp(image[inside], [fluid, grey, white, 2 * white - grey], [0.001, 0.55, 1, 1.45])
    return result.clip(max=1.1)
