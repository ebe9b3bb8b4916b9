"""Find a fold's landmarks from its training people, keeping each scan's descriptors for every later fold and run."""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import torch

from hfcn.pipeline.errors import InputError
from hfcn.pipeline.io.template import Template
from hfcn.pipeline.io.volume import Volume
from hfcn.pipeline.locations.descriptors import describe, lattice, lattice_points_mm
from hfcn.pipeline.locations.group_test import p_values
from hfcn.pipeline.locations.landmarks import p_value_map
from hfcn.pipeline.methods.interface import Example, Record
from hfcn.pipeline.methods.prepared import kept_arrays, load_prepared
from hfcn.transforms.points import displaced

MIN_GROUP = 5
_MOST_THREADS = 8
"""Each holds about 0.2 GB."""


def require_groups(train_counts: Mapping[str, int]) -> None:
    first, *_, last = train_counts
    for name in (first, last):
        if train_counts[name] < MIN_GROUP:
            raise InputError(
                f"finding landmarks takes {MIN_GROUP} training people in each of {first} and {last}, and a fold has "
                f"{train_counts[name]} in {name}. Add people, give --locations_from, or use --config nhfcn."
            )


def compare_groups(train: Sequence[Example], classes: int, template: Template) -> Volume:
    """Map the p-value of a difference in morphology between the first class and the last."""
    groups = [example for example in train if example.label in (0, classes - 1)]
    records = [example.record for example in groups]
    points_mm = lattice_points_mm(template)
    with ThreadPoolExecutor(min(torch.get_num_threads(), _MOST_THREADS)) as pool:
        for _ in pool.map(lambda record: len(_descriptors(record, points_mm)), records):
            pass  # Only made and kept here. An open map holds a file, and there may be thousands.
    descriptors = (_descriptors(record, points_mm) for record in records)
    return p_value_map(lattice(template), p_values(descriptors, np.array([example.label > 0 for example in groups])))


def _descriptors(record: Record, template_mm: np.ndarray) -> np.ndarray:
    return kept_arrays(record, "descriptors", 1, partial(_describe, record, template_mm))[0]


def _describe(record: Record, template_mm: np.ndarray) -> list[np.ndarray]:
    prepared = load_prepared(record)
    scan = Volume(prepared["image"].astype(np.float32), prepared["image_affine"])
    return [describe(scan, displaced(template_mm, prepared["warp"], prepared["warp_affine"])).astype(np.float16)]
