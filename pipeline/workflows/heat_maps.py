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
    """Subtract the first class's mean heat from the last's, which removes what a network sees in every brain.

    Each fold has its own network, so that is done within the folds that have both classes, and then averaged.
    """

    def mean_heat(people: pd.DataFrame) -> np.ndarray:
        paths = [run.heat_map(study.scan_files(*key), study.template.name) for key in people[SCAN_KEY].to_numpy()]
        return np.asarray(sum(read_volume(path).data for path in paths)) / len(paths)

    by_fold = [
        [fold[fold["diagnosis"] == name] for name in (classes[0], classes[-1])] for _, fold in scored.groupby("fold")
    ]
    pairs = [(first, last) for first, last in by_fold if len(first) and len(last)]
    if not pairs or not run.heat_maps.exists():
        return None
    total = sum(mean_heat(last) - mean_heat(first) for first, last in pairs)
    return study.template.mask.with_data(np.asarray(total) / len(pairs))
