"""wH-FCN: the hierarchical network on anatomical landmarks."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from hfcn.pipeline.errors import require_range
from hfcn.pipeline.execution.executor import Executor
from hfcn.pipeline.locations.regions import nearest_regions
from hfcn.pipeline.methods.hfcn_method import HFCNMethod
from hfcn.pipeline.methods.hfcn_settings import HFCNModel
from hfcn.pipeline.methods.interface import Context, Example, Record, Start
from hfcn.pipeline.methods.landmark_search import (
    Landmarks,
    describe_landmarks,
    find_landmarks,
    keep_for_landmarks,
    require_landmarks,
)


@dataclass(frozen=True)
class LandmarkModel(Landmarks, HFCNModel):
    """The landmarks, the network and its training.

    Args:
        region_size: The patches in a region: a landmark and those nearest to it.
    """

    patches: int = 120
    region_size: int = 5

    def __post_init__(self) -> None:
        HFCNModel.__post_init__(self)
        Landmarks.__post_init__(self)
        require_range("--model.region_size", self.region_size, 1, 32)


class WHFCN(HFCNMethod):
    Model = LandmarkModel
    model: LandmarkModel

    def check(self, train_counts: Mapping[str, int], start: Start) -> None:
        super().check(train_counts, start)
        if start.model is None:
            require_landmarks(train_counts, start)

    def prepare_training(self, records: Sequence[Record], start: Start, executor: Executor) -> None:
        keep_for_landmarks(records, start, executor)
        super().prepare_training(records, start, executor)

    def propose(self, train: Sequence[Example], context: Context) -> tuple[np.ndarray, np.ndarray]:
        most, spacing_mm = self.model.patches, self.model.spacing_mm
        centres_mm, self.maps = find_landmarks(train, self.classes, context, most, spacing_mm)
        if self.maps and len(centres_mm) < most:
            context.journal.note(
                f"Fold {context.fold} has {len(centres_mm)} landmarks: "
                f"{most} do not fit at least {spacing_mm:g} mm apart."
            )
        return centres_mm, nearest_regions(centres_mm, self.model.region_size)

    def describe_locations(self) -> str:
        return describe_landmarks(Start(), self.model.spacing_mm)


METHOD = WHFCN
