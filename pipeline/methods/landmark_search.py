"""Find a fold's landmarks from its training people, keeping each scan's descriptors for every later fold and run."""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch

from hfcn.pipeline.errors import HfcnError, InputError, require_range
from hfcn.pipeline.execution.executor import Executor
from hfcn.pipeline.io.template import Template
from hfcn.pipeline.io.volume import Volume
from hfcn.pipeline.locations.descriptors import LATTICE_MM, describe, lattice, lattice_points_mm
from hfcn.pipeline.locations.group_test import p_values
from hfcn.pipeline.locations.landmarks import p_value_map, pick_landmarks
from hfcn.pipeline.locations.table import MAX_LOCATIONS
from hfcn.pipeline.methods.interface import Context, Example, Record, Start
from hfcn.pipeline.methods.kept import keep_side_by_side, kept_arrays
from hfcn.pipeline.methods.prepared import keep_prepared, load_prepared
from hfcn.transforms.points import displaced

MIN_GROUP = 5
_MOST_THREADS = 8
"""Each holds about 0.2 GB."""


@dataclass(frozen=True)
class Landmarks:
    """Where the method looks.

    Args:
        patches: The most landmarks to take, the best first.
        spacing_mm: The least distance between two landmarks. For 120 to fit in a brain, give 20.
    """

    patches: int = 40
    spacing_mm: float = 25.0

    def __post_init__(self) -> None:
        require_range("--model.patches", self.patches, 1, MAX_LOCATIONS)
        require_range("--model.spacing_mm", self.spacing_mm, LATTICE_MM, 100)


def require_landmarks(train_counts: Mapping[str, int], start: Start) -> None:
    """Refuse a fold that has no locations to start from, and too few people to find any."""
    if start.model is not None:
        raise InputError("this method takes no --init_from. For the same landmarks, give --locations_from.")
    if start.locations_mm is not None:
        return
    first, *_, last = train_counts
    for name in (first, last):
        if train_counts[name] < MIN_GROUP:
            raise InputError(
                f"finding landmarks takes {MIN_GROUP} training people in each of {first} and {last}, and a fold has "
                f"{train_counts[name]} in {name}. Add people, give --locations_from, or use --config nhfcn."
            )


def find_landmarks(
    train: Sequence[Example], classes: int, context: Context, most: int, spacing_mm: float
) -> tuple[np.ndarray, dict[str, Volume]]:
    """Give the locations that the fold was given, or else find its own, `(P, 3)`, with the map that they came from."""
    if (given := context.start.locations_mm) is not None:
        if len(given) > most:
            context.journal.note(f"Only the first {most} of {len(given)} locations are used; see --model.patches.")
        return np.array(given[:most]), {}
    context.journal.note("Landmarks are found anew in each fold, from its training people.")
    p_map = compare_groups(train, classes, context.template)
    if not len(centres_mm := pick_landmarks(p_map, most, spacing_mm)):
        raise HfcnError("no landmark was found, as the training people's scans differ nowhere")
    return centres_mm, {"landmark_p": p_map}


def describe_landmarks(start: Start, spacing_mm: float) -> str:
    if start.locations_mm is not None:
        return start.describe_locations()
    return (
        "Landmarks were found in each fold's training people, after Zhang et al. [@landmarks]: at template points "
        f"{LATTICE_MM} mm apart, histograms of local oriented energy were compared between the first and the last "
        "class by Hotelling's T² with a shrunk covariance, and local minima of the p-value were taken, best first "
        f"and at least {spacing_mm:g} mm apart."
    )


def compare_groups(train: Sequence[Example], classes: int, template: Template) -> Volume:
    """Map the p-value of a difference in morphology between the first class and the last."""
    groups = [example for example in train if example.label in (0, classes - 1)]
    records = [example.record for example in groups]
    with ThreadPoolExecutor(min(torch.get_num_threads(), _MOST_THREADS)) as pool:
        list(pool.map(_keep_descriptors, records))
    descriptors = (descriptors_of(record) for record in records)
    return p_value_map(lattice(template), p_values(descriptors, np.array([example.label > 0 for example in groups])))


def keep_for_landmarks(records: Sequence[Record], start: Start, executor: Executor) -> None:
    """Keep the prepared scans, and their descriptors unless the locations are given."""
    if start.model is None and start.locations_mm is None:
        keep_descriptors(records, executor)
    keep_prepared(records, executor)


def keep_descriptors(records: Sequence[Record], executor: Executor) -> None:
    keep_side_by_side(f"{__name__}:_keep_descriptors", "descriptors", records, executor)


def _keep_descriptors(record: Record) -> None:
    """Give nothing back: an open map holds a file, and there may be thousands."""
    descriptors_of(record)


def descriptors_of(record: Record) -> np.ndarray:
    """Give a scan's descriptors at the lattice's points, `(points, LENGTH)`, memory-mapped."""
    return kept_arrays(record.files, record.cache, "descriptors", 1, partial(_describe, record))[0]


def _describe(record: Record) -> list[np.ndarray]:
    prepared, template_mm = load_prepared(record), lattice_points_mm(record.template)
    scan = Volume(prepared["image"].astype(np.float32), prepared["image_affine"])
    return [describe(scan, displaced(template_mm, prepared["warp"], prepared["warp_affine"])).astype(np.float16)]
