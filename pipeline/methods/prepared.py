"""Scans made ready for cutting patches, kept on disk and memory-mapped."""

from collections.abc import Sequence
from functools import cache, partial
from typing import Any

import numpy as np
from monai.transforms import Compose

from hfcn.lightning_modules.patch_data import Scan
from hfcn.pipeline.execution.executor import Executor
from hfcn.pipeline.io.images import read_field, read_volume
from hfcn.pipeline.io.template import Template
from hfcn.pipeline.methods.interface import Example, Record
from hfcn.pipeline.methods.kept import keep_side_by_side, kept_arrays
from hfcn.transforms.chains import preparation

_KEPT_AS = {False: "patches", True: "tissues"}


def load_prepared(record: Record, *, warped: bool = True, standard: bool = False) -> dict[str, Any]:
    """Give a scan's normalised cerebrum and its warp, or in place of that one which moves nothing.

    With `standard`, each tissue has the same brightness in every scan.
    """
    make = partial(_prepare, record, standard)
    image, warp, affines = kept_arrays(record.files, record.cache, _KEPT_AS[standard], 3, make)
    warp = warp if warped else np.zeros((3, 1, 1, 1))
    return {"image": image, "image_affine": affines[0], "warp": warp, "warp_affine": affines[1]}


def scan_of(source: Example | Record, **how: bool) -> Scan:
    """Hand a scan to the loaders, which call `load_prepared` with these options."""
    example = source if isinstance(source, Example) else Example(source, -1)
    first, *later = (partial(load_prepared, record, **how) for record in (example.record, *example.later))
    return Scan(example.record.participant_id, first, example.label, later)


def keep_prepared(records: Sequence[Record], executor: Executor, *, standard: bool = False) -> None:
    keep_side_by_side(f"{__name__}:_keep", _KEPT_AS[standard], records, executor, standard)


def _keep(record: Record, standard: bool) -> None:
    load_prepared(record, standard=standard)


def _prepare(record: Record, standard: bool) -> list[np.ndarray]:
    image, mask = read_volume(record.files.image), read_volume(record.files.mask)
    warp, inverse_warp = read_field(record.files.warp), read_field(record.files.inverse_warp)
    prepared: Any = _preparation(record.template, standard)(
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
def _preparation(template: Template, standard: bool) -> Compose:
    return preparation(template.cerebellum.data, standard=standard)
