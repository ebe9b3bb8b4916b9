"""What every method is given, and what it must do. Splits, folds, tracking and evaluation know only this."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from hfcn.pipeline.io.template import Template
from hfcn.pipeline.io.volume import Volume
from hfcn.pipeline.study.layout import Study
from hfcn.pipeline.study.scan_files import ScanFiles
from hfcn.pipeline.tracking.journal import Journal

MIN_VAL_PEOPLE = 20
MIN_VAL_PER_CLASS = 5


@dataclass(frozen=True)
class Record:
    """One preprocessed scan. It holds no diagnosis, so `predict` cannot see one.

    Attributes:
        cache: A folder of this scan's own, for what can be rebuilt.
    """

    participant_id: str
    files: ScanFiles
    cache: Path
    template: Template


@dataclass(frozen=True)
class Example:
    record: Record
    label: int


@dataclass(frozen=True)
class Start:
    """What a fold takes over from an earlier run, or from the user.

    Attributes:
        model: The folder of the model to go on from, as `save` wrote it.
        settings: That model's `--model.*`.
        locations_mm: Template points to use in place of the method's own, best first.
        from_run: They come from a run, not from a table.
    """

    model: str | None = None
    settings: dict[str, Any] = field(default_factory=dict)
    locations_mm: list[list[float]] | None = None
    from_run: bool = False


@dataclass(frozen=True)
class Context:
    """One job of fitting.

    Attributes:
        folder: For checkpoints. What an interrupted job left there is continued.
        seed: Differs from fold to fold.
        trainer: The user's `--trainer.*` settings.
        journal: Takes each epoch's metrics, and notes for the user.
    """

    fold: int
    folder: Path
    seed: int
    trainer: Mapping[str, Any]
    journal: Journal
    template: Template
    start: Start


@dataclass(frozen=True)
class Explanation:
    """What a fitted model relies on.

    Attributes:
        locations: The fold's rows of `locations.tsv`.
        maps: Images in the template's space, by name.
    """

    locations: pd.DataFrame
    maps: dict[str, Volume]


@dataclass(frozen=True)
class Evidence:
    """What a model sees in one scan.

    Attributes:
        parts: Each sub-network's class probabilities, `(U, C)`, by `network/level`.
        patches: The kept patches' numbers in `locations.tsv`.
        centres_mm: Where they lie in the aligned scan, `(P, 3)`.
        patch_probabilities: Theirs, `(P, C)`.
        heat: Each voxel's evidence for the last class, on the aligned scan's grid.
    """

    parts: dict[str, np.ndarray]
    patches: list[str]
    centres_mm: np.ndarray
    patch_probabilities: np.ndarray
    heat: Volume | None


@dataclass(frozen=True)
class Fitted:
    """What happened in a run's folds, for its methods paragraph.

    Attributes:
        locations: Its `locations.tsv`, if it has one.
        choosing_folds: The share of folds whose validation people were enough to choose by.
    """

    template: Template
    start: Start
    trainer: Mapping[str, Any]
    locations: pd.DataFrame | None
    choosing_folds: float


class Method(ABC):
    """A way to diagnose. `Model` and `Data` are the frozen dataclasses behind `--model.*` and `--data.*`."""

    Model: ClassVar[type]
    Data: ClassVar[type]

    def __init__(self, classes: int, model: Any, data: Any) -> None:
        self.classes, self.model, self.data = classes, model, data

    @abstractmethod
    def check(self, train_counts: Mapping[str, int], start: Start) -> None:
        """Refuse, before any training, a fold that cannot work. `train_counts` is by class, in their order."""

    @abstractmethod
    def fit(self, train: Sequence[Example], val: Sequence[Example], context: Context) -> None:
        """Learn from `train`. `val` may only choose between candidates, and only if `can_choose`."""

    @abstractmethod
    def predict(self, records: Sequence[Record]) -> np.ndarray:
        """Give class probabilities, `(N, C)` float64."""

    @abstractmethod
    def save(self, folder: Path) -> None:
        """Write what was learned, with no pickle and no participant id."""

    @abstractmethod
    def load(self, folder: Path) -> Self:
        """Read back what `save` wrote."""

    @abstractmethod
    def describe(self, fitted: Fitted) -> str:
        """Write the method's sentences of a methods paragraph. `[@key]` cites one of `reports/references.py`."""

    def explain(self) -> Explanation | None:
        """After `fit`, say what the model relies on, if the method can."""
        return None

    def evidence(self, record: Record) -> Evidence | None:
        """After `fit`, say what the model sees in one scan, if the method can."""
        return None


def can_choose(val_labels: Sequence[int], classes: int) -> bool:
    """Tell whether there are enough validation people for a choice to be better than none."""
    counts = np.bincount(np.array(val_labels, dtype=int), minlength=classes)
    return len(val_labels) >= MIN_VAL_PEOPLE and bool(counts.min() >= MIN_VAL_PER_CLASS)


def records_of(study: Study, people: pd.DataFrame) -> list[Record]:
    scans = [(row.participant_id, study.scan_files(row.participant_id, row.session_id)) for row in people.itertuples()]
    return [Record(person, files, study.cache / files.stem, study.template) for person, files in scans]
