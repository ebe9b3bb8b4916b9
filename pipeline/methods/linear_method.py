"""What VBM and LBM share: a long vector for each scan, a choice among its columns, and a linear SVM on those."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from hfcn.models.linear_svm import LinearSVM, tuned_svm
from hfcn.pipeline.errors import require_each, require_range
from hfcn.pipeline.execution.executor import Executor
from hfcn.pipeline.io.images import read_field, read_volume
from hfcn.pipeline.io.template import Template
from hfcn.pipeline.io.volume import Volume
from hfcn.pipeline.methods.interface import Context, Example, Explanation, Findings, Method, Record, labels_of
from hfcn.pipeline.methods.weights import load_arrays, save_arrays
from hfcn.transforms.points import displaced


@dataclass(frozen=True)
class Tuning:
    """What cross-validation inside the training people chooses from.

    Args:
        costs: Of a mistake: the SVM's C, times the number of features.
        folds: Of that cross-validation.
    """

    costs: tuple[float, ...] = (0.1, 0.3, 1.0, 3.0, 10.0)
    folds: int = 5

    def __post_init__(self) -> None:
        require_range("--model.folds", self.folds, 2, 20)
        require_each("--model.costs", self.costs, 1e-4, 1e4)

    def describe(self, chosen: str = "Its C was") -> str:
        return (
            f"As z-scores, they were classified by a class-weighted linear support vector machine. {chosen} "
            f"chosen by the AUC of up to {self.folds}-fold cross-validation inside the training people, and a logistic "
            "regression on the margins of those folds gave probabilities."
        )


@dataclass(frozen=True)
class _Chosen:
    columns: np.ndarray


@dataclass(frozen=True)
class NoSettings:
    """This method has no settings for its data."""


class LinearMethod(Method):
    Data = NoSettings
    model: Tuning

    @abstractmethod
    def vector(self, record: Record) -> np.ndarray:
        """Give all of a scan's features, memory-mapped. They use no label."""

    @abstractmethod
    def select(self, train: Sequence[Example], context: Context) -> list[np.ndarray]:
        """Give the sets of columns to choose from."""

    @abstractmethod
    def painted(self, template: Template, values: np.ndarray) -> Volume:
        """Lay a value for each of `columns` on the template's grid."""

    @abstractmethod
    def regions(self, template: Template, evidence: np.ndarray) -> pd.DataFrame:
        """Sum the evidence of `columns` into the rows of `Findings`."""

    def fit(self, train: Sequence[Example], val: Sequence[Example], context: Context) -> None:
        records, latest = [example.record for example in train], list[np.ndarray]()
        self.prepare(records, Executor())

        def candidates(rows: np.ndarray) -> Iterator[np.ndarray]:
            latest[:] = self.select([train[row] for row in rows], context)
            return (self._values(records, columns) for columns in latest)

        self.svm, number, cost = tuned_svm(
            candidates, labels_of(train), self.model.costs, folds=self.model.folds, seed=context.seed
        )
        self.columns = latest[number]
        self._explanation = Explanation(
            {"tuning": pd.DataFrame({"features": [len(self.columns)], "cost": cost})},
            {"reliance": self.painted(context.template, self.svm.reliance)},
        )

    def _values(self, records: Sequence[Record], columns: np.ndarray) -> np.ndarray:
        return np.stack([self.vector(record)[columns] for record in records], dtype=np.float32)

    def predict(self, records: Sequence[Record]) -> np.ndarray:
        self.prepare(records, Executor())
        return self.svm.probabilities(self._values(records, self.columns))

    def findings(self, record: Record) -> Findings:
        evidence = self.svm.evidence(self._values([record], self.columns)[0])
        mask, field = read_volume(record.files.mask), read_field(record.files.inverse_warp)
        inside, aligned = mask.data > 0, np.zeros(mask.grid.shape, dtype=np.float32)
        template_mm = displaced(np.argwhere(inside) + mask.affine[:3, 3], np.moveaxis(field.data, -1, 0), field.affine)
        aligned[inside] = self.painted(record.template, evidence).sample(template_mm)
        return Findings(self.regions(record.template, evidence), {"evidence": mask.with_data(aligned)})

    def explain(self, records: Sequence[Record]) -> Explanation:
        return self._explanation

    def save(self, folder: Path) -> None:
        save_arrays(folder / "columns.safetensors", _Chosen(self.columns))
        save_arrays(folder / "svm.safetensors", self.svm)

    def load(self, folder: Path) -> Self:
        self.columns = load_arrays(folder / "columns.safetensors", _Chosen).columns
        self.svm = load_arrays(folder / "svm.safetensors", LinearSVM)
        return self
