"""Carry each person's heat map to the template and to their raw scan, and compare the classes."""

from itertools import product

import numpy as np
import pandas as pd
from nibabel.affines import apply_affine

from hfcn.pipeline.io.images import read_affine, read_field, read_volume, write_volume
from hfcn.pipeline.io.volume import Grid, Volume, bounding_box
from hfcn.pipeline.methods.interface import Record
from hfcn.pipeline.study.layout import SCAN_KEY, Study
from hfcn.pipeline.study.run import Run
from hfcn.transforms.points import displaced


def write_heat_maps(run: Run, record: Record, heat: Volume) -> None:
    """Write a map that lies on the aligned scan in both other spaces."""
    template, warp = record.template, read_field(record.files.warp)
    brain_mm = apply_affine(template.grid.affine, np.argwhere(template.mask.data))
    warped = np.zeros(template.grid.shape, dtype=np.float32)
    warped[template.mask.data] = heat.sample(displaced(brain_mm, np.moveaxis(warp.data, -1, 0), warp.affine))
    write_volume(run.heat_map(record.files, template.name), template.mask.with_data(warped))

    to_scan = read_affine(record.files.affine)
    box = bounding_box(template.mask.data | (heat.data != 0), margin=1)
    corners_mm = apply_affine(to_scan @ heat.affine, list(product(*((part.start, part.stop) for part in box))))
    grid = Grid.spanning(corners_mm.min(0), corners_mm.max(0), 1)
    write_volume(run.heat_map(record.files, "T1w"), heat.resample(grid, np.linalg.inv(to_scan)))


def class_difference(run: Run, study: Study, scored: pd.DataFrame, classes: tuple[str, ...]) -> Volume | None:
    """Subtract the first class's mean heat from the last's, which removes what the network sees in every brain."""
    means = []
    for name in (classes[0], classes[-1]):
        scans = [study.scan_files(*key) for key in scored.loc[scored["diagnosis"] == name, SCAN_KEY].to_numpy()]
        if not scans or not run.heat_maps.exists():
            return None
        means.append(sum(read_volume(run.heat_map(scan, study.template.name)).data for scan in scans) / len(scans))
    return study.template.mask.with_data(np.asarray(means[1] - means[0]))
