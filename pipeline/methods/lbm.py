"""LBM: local morphology at landmarks, and a linear SVM (H-FCN §5.2)."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from hfcn.pipeline.execution.executor import Executor
from hfcn.pipeline.io.template import Template
from hfcn.pipeline.io.volume import Volume
from hfcn.pipeline.locations.anatomy import place_names
from hfcn.pipeline.locations.descriptors import LENGTH, WINDOW_MM, lattice_points_mm
from hfcn.pipeline.locations.maps import painted_patches
from hfcn.pipeline.methods.interface import Context, Example, Explanation, Fitted, Record, Start
from hfcn.pipeline.methods.landmark_search import (
    Landmarks,
    describe_landmarks,
    descriptors_of,
    find_landmarks,
    keep_descriptors,
    require_landmarks,
)
from hfcn.pipeline.methods.linear_method import LinearMethod, Tuning


@dataclass(frozen=True)
class LBMModel(Landmarks, Tuning):
    """The landmarks and the SVM."""

    def __post_init__(self) -> None:
        Landmarks.__post_init__(self)
        Tuning.__post_init__(self)


class LBM(LinearMethod):
    Model = LBMModel
    space: ClassVar[tuple[str, ...]] = ("model.patches=10..100 log", "model.spacing_mm=8.0..30.0")
    evidence_means = "What the morphology at a landmark adds to the log-odds, against the training people's mean."
    reliance_means = "The log-odds that a landmark's features add when each is one standard deviation from its mean."
    model: LBMModel

    def check(self, train_counts: Mapping[str, int], start: Start) -> None:
        require_landmarks(train_counts, start)

    def prepare_training(self, records: Sequence[Record], start: Start, executor: Executor) -> None:
        keep_descriptors(records, executor)

    def vector(self, record: Record) -> np.ndarray:
        return descriptors_of(record).ravel()

    def select(self, train: Sequence[Example], context: Context) -> list[np.ndarray]:
        """Descriptors are kept on a lattice, so a location that the user gave moves to its nearest point."""
        centres_mm, self._maps = find_landmarks(train, self.classes, context, self.model.patches, self.model.spacing_mm)
        points = pd.unique(KDTree(lattice_points_mm(context.template)).query(centres_mm)[1])
        return [(LENGTH * points[:, None] + np.arange(LENGTH)).ravel()]

    def _centres_mm(self, template: Template) -> np.ndarray:
        return lattice_points_mm(template)[self.columns[::LENGTH] // LENGTH]

    def painted(self, template: Template, values: np.ndarray) -> Volume:
        return painted_patches(template, self._centres_mm(template), WINDOW_MM, values.reshape(-1, LENGTH).sum(1))

    def regions(self, template: Template, evidence: np.ndarray) -> pd.DataFrame:
        names = place_names(template, self._centres_mm(template), WINDOW_MM)
        return names.assign(evidence=evidence.reshape(-1, LENGTH).sum(1))

    def explain(self, records: Sequence[Record]) -> Explanation:
        own = super().explain(records)
        return replace(own, maps=own.maps | self._maps)

    def describe(self, fitted: Fitted) -> str:
        repeated = "" if fitted.start.locations_mm else " Landmarks were found anew in each of those folds."
        return (
            f"{describe_landmarks(fitted.start, self.model.spacing_mm)} The histograms of local oriented energy at "
            f"up to {self.model.patches} of them were joined. {self.model.describe()}{repeated}"
        )


METHOD = LBM
