"""Ways to spoil a head, given with its brain's mask, and words of the reason that each must fail with."""

import numpy as np
from scipy import ndimage


def _offset_mm(head, mask):
    return head.grid.points_mm() - mask.centre_mm()


def _white(head, mask):
    return np.percentile(head.data[mask.data], 90)


def _t2(head, mask):
    fluid_grey_white = np.interp(head.data / _white(head, mask), [0.2, 0.65, 1], [1.8, 0.9, 0.6]) * _white(head, mask)
    return head.with_data(np.where(mask.data, fluid_grey_white, head.data))


def _phantom(head, mask):
    noise = np.random.default_rng(0).normal(100, 4, head.data.shape)
    return head.with_data(np.abs(noise - 100 * (np.linalg.norm(_offset_mm(head, mask), axis=-1) > 70)))


def _noise(head, mask):
    return head.with_data(np.random.default_rng(0).uniform(1, 100, head.data.shape))


def _cut(axis, keep):
    """End the field of view inside the brain."""

    def spoil(head, mask):
        inside = np.flatnonzero(mask.data.any(axis=tuple({0, 1, 2} - {axis})))
        stop = round(inside[0] + keep * len(inside))
        return head.crop(tuple(slice(stop if index == axis else None) for index in range(3)))

    return spoil


def _over_stripped(head, mask):
    return head.with_data(head.data * (ndimage.distance_transform_edt(mask.data, head.grid.spacing_mm) > 8))


def _left_on(radius_mm):
    """Strip all but a ball below the frontal lobes."""

    def spoil(head, mask):
        ball = np.linalg.norm(_offset_mm(head, mask) - [0, 30, -60], axis=-1) < radius_mm
        return head.with_data(head.data * (mask.data | ball))

    return spoil


def _scaled(factor):
    return lambda head, mask: type(head)(head.data, np.diag([factor] * 3 + [1]) @ head.affine)


SPOILERS = {
    "mask": (lambda head, mask: mask, "a mask"),
    "label map": (
        lambda head, mask: head.with_data(mask.data * (_offset_mm(head, mask) // 30 @ [1, 7, 49] + 200)),
        "label map",
    ),
    "localiser": (lambda head, mask: head.crop(np.s_[:, :, :: round(6 / head.grid.spacing_mm[2])]), "localiser"),
    "one slice": (lambda head, mask: head.crop(np.s_[40:41, :, :]), "not one 3D volume"),
    "blank": (lambda head, mask: head.with_data(head.data * 0), "blank"),
    "noise": (_noise, "is noise"),
    "noise in a brain's shape": (lambda head, mask: head.with_data(_noise(head, mask).data * mask.data), "noise"),
    "phantom": (_phantom, "phantom"),
    "T2": (_t2, "as in a T2"),
    "half a head": (_cut(0, 0.5), "missing"),
    "top cut off": (_cut(2, 0.8), "missing"),
    "front cut off": (_cut(1, 0.8), "missing"),
    "stripped too far": (_over_stripped, "stripped away"),
    "some face left on": (_left_on(31), "left on"),
    "much face left on": (_left_on(42), "bad strip"),
    "voxels too small": (_scaled(0.6), "voxel size"),
    "voxels too large": (_scaled(1.5), "voxel size"),
    "upside down": (lambda head, mask: head.with_data((head.data * mask.data)[:, :, ::-1]), "failed alignment"),
}
