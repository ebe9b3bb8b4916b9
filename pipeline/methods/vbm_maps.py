"""VBM's work on one scan. It needs ANTs and no torch, and so has a module of its own for the pool's processes."""

import numpy as np

from hfcn.pipeline.features.density import grey_density
from hfcn.pipeline.features.tissue import GREY, segment
from hfcn.pipeline.io.images import read_field, read_volume
from hfcn.pipeline.methods.interface import Record
from hfcn.pipeline.methods.kept import kept_arrays


def keep_density(record: Record, name: str, tissue_mm: float, fwhm_mm: float) -> None:
    files, template = record.files, record.template

    def make() -> list[np.ndarray]:
        tissue = segment(read_volume(files.image), read_volume(files.mask), tissue_mm)
        return [grey_density(tissue.with_data(tissue.data == GREY), read_field(files.inverse_warp), template, fwhm_mm)]

    kept_arrays(files, record.cache, name, 1, make)
