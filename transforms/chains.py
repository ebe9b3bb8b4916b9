"""The transforms in the order in which they are used."""

import numpy as np
from monai.transforms import Compose, MapTransform

from hfcn.transforms.augmentation import RandMirrorPatchesd, RandScalePatchesd, RandShiftPointsd
from hfcn.transforms.cerebellum import RemoveCerebellumd
from hfcn.transforms.intensity import NormalizeBraind, StandardizeTissuesd
from hfcn.transforms.patches import CutPatchesd
from hfcn.transforms.points import WarpPointsd


def preparation(cerebellum: np.ndarray, *, standard: bool = False) -> Compose:
    """Build what is done once to each scan's `image`, from its `mask` and `inverse_warp`."""
    steps: list[MapTransform] = [NormalizeBraind("image", mask_key="mask")]
    if cerebellum.any():
        steps.insert(0, RemoveCerebellumd("mask", cerebellum=cerebellum, inverse_warp_key="inverse_warp"))
    return Compose([*steps, StandardizeTissuesd("image")] if standard else steps)


def plain_stack(size: int) -> Compose:
    """Build what turns a prepared `image` into patches, at the template `points` carried through its `warp`."""
    return Compose([WarpPointsd("points", warp_key="warp"), CutPatchesd("image", points_key="points", size=size)])


def augmented_stack(size: int, *, shift: int, scale: float, mirror: float) -> Compose:
    """Build the training version of `plain_stack`."""
    scaling = RandScalePatchesd("image", spread=scale, size=size)
    return Compose(
        [
            WarpPointsd("points", warp_key="warp"),
            RandShiftPointsd("points", reach_mm=shift),
            CutPatchesd("image", points_key="points", size=scaling.input_size),
            scaling,
            RandMirrorPatchesd("image", prob=mirror),
        ]
    )
