"""What every method is given, and what it must do. Splits, folds, tracking and evaluation know only this."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import starmap
from pathlib import Path
from typing import Any, ClassVar, Literal, Self

import numpy as np
import pandas as pd

from hfcn.pipeline.execution.executor import Executor
from hfcn.pipeline.io.template import Template
from hfcn.pipeline.io.volume import Volume
from hfcn.pipeline.study.layout import SCAN_KEY, Study
from hfcn.pipeline.study.scan_files import ScanFiles
from hfcn.pipeline.tracking.journal import Journal

MIN_VAL_PEOPLE = 20
MIN_VAL_PER_CLASS = 5


@dataclass(frozen=True)
class Record:
    """One scan. It holds no diagnosis and no biomarker, so `predict` cannot see one.

    Attributes:
        cache: A folder of this scan's own, for what can be rebuilt.
        features: By `modality/feature`, for a method that reads them.
    """

    participant_id: str
    files: ScanFiles
    cache: Path
    template: Template
    features: pd.Series = field(default_factory=pd.Series)


@dataclass(frozen=True)
class Example:
    """A scan to learn from.

    Attributes:
        label: The class's index, or -1 for someone in none.
        biomarkers: Those that the method asks for, with NaN for what is unknown.
        later: With `--sessions all`, a training person's further scans in the same class.
    """

    record: Record
    label: int
    biomarkers: Mapping[str, float] = field(default_factory=dict)
    later: Sequence[Record] = ()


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

    def describe_locations(self) -> str:
        return f"Locations were {'taken from an earlier run, fold by fold' if self.from_run else 'given in a table'}."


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
        tables: The fold's rows of the run's tables, by name. A column `label` becomes the class's name, `diagnosis`.
        maps: Images in the template's space, by name.
    """

    tables: dict[str, pd.DataFrame] = field(default_factory=dict)
    maps: dict[str, Volume] = field(default_factory=dict)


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
class Findings:
    """A saved model's account of one scan. Above 0 speaks for the last class, and below for the first.

    Attributes:
        regions: Each `region`'s name, some `detail` as text, and its `evidence`.
        maps: Log-odds on the aligned scan's grid, by name.
    """

    regions: pd.DataFrame
    maps: dict[str, Volume] = field(default_factory=dict)


@dataclass(frozen=True)
class Fitted:
    """What happened in a run's folds, for its methods paragraph.

    Attributes:
        tables: Those of its folds' explanations, with a column `fold`.
        choosing_folds: The share of folds whose validation people were enough to choose by.
        unlabelled: How many people outside the classes it trained on.
    """

    template: Template
    start: Start
    trainer: Mapping[str, Any]
    tables: Mapping[str, pd.DataFrame]
    choosing_folds: float
    unlabelled: int = 0


class Method(ABC):
    """A way to diagnose.

    Attributes:
        Model, Data: The frozen dataclasses behind `--model.*` and `--data.*`.
        reads: Whether it takes a record's files or its features.
        space: What `--search.trials` varies, as `--search.space` spells it.
        evidence_means: Tells readers what the numbers of its `findings` are.
        reliance_means: The same for the map `reliance`, if its explanation has one.
        usual_modalities: What it takes without `--modalities`, if not all.
        on_patches: It trains a network on patches, which can use GPUs and several ranks. Each rank calls `fit`.
        family: Names its files in `conf/cpu/` and `conf/smoke/`, if its own name does not.
    """

    Model: ClassVar[type]
    Data: ClassVar[type]
    reads: ClassVar[Literal["scans", "features"]] = "scans"
    space: ClassVar[tuple[str, ...]] = ()
    evidence_means: ClassVar[str]
    reliance_means: ClassVar[str] = ""
    usual_modalities: ClassVar[str | None] = None
    on_patches: ClassVar[bool] = False
    family: ClassVar[str] = ""

    def __init__(self, classes: int, model: Any, data: Any) -> None:
        self.classes, self.model, self.data = classes, model, data
        self.names: list[str] = []

    @property
    def biomarkers(self) -> list[str]:
        """Name the cohort's columns that its examples must carry."""
        return []

    @property
    def takes_unlabelled(self) -> bool:
        """Tell whether `fit` wants the training people who are in no class, too."""
        return False

    @property
    def weighs_classes_evenly(self) -> bool:
        """Tell whether its scores assume equally common classes, and not the training people's shares."""
        return bool(getattr(self.model, "class_weights", True))

    @property
    def used_names(self) -> list[str]:
        """Name those of the features that it was offered, `names`, which it needs to predict."""
        return []

    def check(self, train_counts: Mapping[str, int], start: Start) -> None:
        """Refuse, before any training, a fold that cannot work. `train_counts` is by class, in their order."""
        return

    def gflop_per_person(self, epochs: int | None) -> float:
        """Estimate the arithmetic of all training, if that takes the time. `epochs` replace each stage's own."""
        return 0.0

    def prepare(self, records: Sequence[Record], executor: Executor) -> None:
        """Do side by side, for many scans, whatever slow work they would otherwise each need in turn."""
        return

    def prepare_training(self, records: Sequence[Record], start: Start, executor: Executor) -> None:
        """Do the same for `fit`, before folds that run at once would each do it."""
        self.prepare(records, executor)

    @abstractmethod
    def fit(self, train: Sequence[Example], val: Sequence[Example], context: Context) -> None:
        """Learn from `train`. `val` may only choose between candidates, and only if `can_choose`."""

    @abstractmethod
    def predict(self, records: Sequence[Record]) -> np.ndarray:
        """Give class probabilities, `(N, C)` float64."""

    @abstractmethod
    def findings(self, record: Record) -> Findings:
        """After `load`, say where in one scan the evidence is."""

    def require_same_units(self, records: Sequence[Record]) -> None:
        """Refuse another study's records, if the method can tell that they are on another scale."""
        return

    def cautions(self, record: Record) -> list[str]:
        """Say in what ways known to the method alone a scan is unlike its training data."""
        return []

    @abstractmethod
    def save(self, folder: Path) -> None:
        """Write what was learned, with no pickle and no participant id."""

    @abstractmethod
    def load(self, folder: Path) -> Self:
        """Read back what `save` wrote."""

    @abstractmethod
    def describe(self, fitted: Fitted) -> str:
        """Write the method's sentences of a methods paragraph. `[@key]` cites one of `reports/references.py`."""

    def explain(self, records: Sequence[Record]) -> Explanation:
        """After `fit`, say what the model relies on. `records` are those that the report is about."""
        return Explanation()

    def evidence(self, record: Record) -> Evidence | None:
        """After `fit`, say what the model sees in one scan, if the method can."""
        return None


def labels_of(examples: Sequence[Example]) -> np.ndarray:
    return np.array([example.label for example in examples], dtype=np.int64)


def can_choose(val_labels: Sequence[int], classes: int) -> bool:
    """Tell whether there are enough validation people for a choice to be better than none."""
    counts = np.bincount(np.array(val_labels, dtype=int), minlength=classes)
    return len(val_labels) >= MIN_VAL_PEOPLE and bool(counts.min() >= MIN_VAL_PER_CLASS)


def records_of(study: Study, people: pd.DataFrame, features: pd.DataFrame | None = None) -> list[Record]:
    """`features` is indexed by participant and session."""
    keys = list(people[SCAN_KEY].itertuples(index=False, name=None))
    rows = (
        [pd.Series(dtype=float)] * len(keys) if features is None else [row for _, row in features.loc[keys].iterrows()]
    )
    scans, template = zip(keys, starmap(study.scan_files, keys), rows, strict=True), study.template
    return [Record(key[0], files, study.cache / files.stem, template, row) for key, files, row in scans]
