"""Cut a stack of patches from an aligned scan."""

from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np
import torch
from monai.transforms import MapTransform
from nibabel.affines import apply_affine

Box = tuple[slice, ...]


def patch_boxes(centres_mm: np.ndarray, size: int, shape: tuple[int, ...], affine: np.ndarray) -> list[tuple[Box, Box]]:
    """Index what each patch shares with an image: first in the image, then in the patch."""
    corners = np.floor(apply_affine(np.linalg.inv(affine), centres_mm) + 0.5).astype(int) - size // 2
    in_image = np.clip([corners, corners + size], 0, shape)
    in_patch = np.clip(in_image - corners, 0, size)
    return [
        (tuple(map(slice, *in_image[:, index])), tuple(map(slice, *in_patch[:, index])))
        for index in range(len(corners))
    ]


class CutPatchesd(MapTransform):
    """Replace an image `(X, Y, Z)` by the cubes around its points, `(P, 1, size, size, size)`.

    A cube is centred on the voxel nearest to its point, and is 0 where it leaves the image. Only the cubes are read,
    so the image may be memory-mapped.
    """

    def __init__(self, keys: str, *, points_key: str, size: int) -> None:
        super().__init__(keys)
        self.points_key = points_key
        self.size = size

    def __call__(self, data: Mapping[Hashable, Any]) -> dict[Hashable, Any]:
        result = dict(data)
        for key in self.keys:
            image = data[key]
            boxes = patch_boxes(data[self.points_key], self.size, image.shape, data[f"{key}_affine"])
            stack = np.zeros((len(boxes), 1, self.size, self.size, self.size), dtype=image.dtype)
            for patch, (in_image, in_patch) in zip(stack[:, 0], boxes, strict=True):
                patch[in_patch] = image[in_image]
            result[key] = torch.from_numpy(stack).float()
        return result
