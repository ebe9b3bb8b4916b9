"""Scans made ready for cutting patches, kept on disk and memory-mapped."""

from collections.abc import Sequence
from functools import cache, partial
from typing import Any

import numpy as np
from monai.transforms import Compose

from hfcn.pipeline.execution.executor import Executor
from hfcn.pipeline.io.images import read_field, read_volume
from hfcn.pipeline.io.template import Template
from hfcn.pipeline.methods.interface import Record
from hfcn.pipeline.methods.kept import keep_side_by_side, kept_arrays
from hfcn.transforms.chains import preparation


def load_prepared(record: Record, *, warped: bool = True) -> dict[str, Any]:
    """Give a scan's normalised cerebrum and its warp, or in place of that one which moves nothing."""
    image, warp, affines = kept_arrays(record.files, record.cache, "patches", 3, partial(_prepare, record))
    warp = warp if warped else np.zeros((3, 1, 1, 1))
    return {"image": image, "image_affine": affines[0], "warp": warp, "warp_affine": affines[1]}


def keep_prepared(records: Sequence[Record], executor: Executor) -> None:
    keep_side_by_side(f"{__name__}:_keep", "patches", records, executor)


def _keep(record: Record) -> None:
    load_prepared(record)


def _prepare(record: Record) -> list[np.ndarray]:
    image, mask = read_volume(record.files.image), read_volume(record.files.mask)
    warp, inverse_warp = read_field(record.files.warp), read_field(record.files.inverse_warp)
    prepared: Any = _preparation(record.template)(
        {
            "image": image.data,
            "mask": mask.data > 0,
            "mask_affine": mask.affine,
            "inverse_warp": np.moveaxis(inverse_warp.data, -1, 0),
            "inverse_warp_affine": inverse_warp.affine,
        }
    )
    return [prepared["image"].astype(np.float16), np.moveaxis(warp.data, -1, 0), np.stack([image.affine, warp.affine])]


@cache
def _preparation(template: Template) -> Compose:
    return preparation(template.cerebellum.data)
