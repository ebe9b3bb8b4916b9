"""MKSVM: the multi-kernel SVM that the MPFR paper compares with."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pandas as pd

from hfcn.models.kernel_svm import KernelSVM, Part, candidates, cross_validate
from hfcn.pipeline.errors import require_each
from hfcn.pipeline.features.matrix import split_name
from hfcn.pipeline.methods.feature_svm import FeatureSVM
from hfcn.pipeline.methods.interface import Context, Example, Fitted, labels_of
from hfcn.pipeline.methods.linear_method import Tuning


@dataclass(frozen=True)
class KernelModel(Tuning):
    """What cross-validation inside the training people chooses from, beside the modalities' weights.

    Args:
        widths: Of the kernels, as multiples of the usual squared distance between two people.
        costs: Of a mistake: the SVM's C.
    """

    widths: tuple[float, ...] = (0.5, 1.0, 4.0)
    costs: tuple[float, ...] = (0.3, 1.0, 3.0)

    def __post_init__(self) -> None:
        super().__post_init__()
        require_each("--model.widths", self.widths, 1e-4, 1e4)


class MKSVM(FeatureSVM):
    Machine = KernelSVM
    Model = KernelModel
    space: ClassVar[tuple[str, ...]] = ("data.max_features=10..200 log", "data.l1_ratio=0.01..1.0 log")
    model: KernelModel

    def learn(self, train: Sequence[Example], val: Sequence[Example], context: Context) -> None:
        values, labels, modalities = self.values(train), labels_of(train), self.modalities

        def prepare(rows: np.ndarray) -> Part:
            selection = self.select(values[rows], labels[rows])
            return Part(selection.standardised(values), modalities[selection.columns])

        names = sorted({split_name(name)[0] for name in self.names})
        choices = candidates(len(names), self.model.widths, self.model.costs)
        choice, margins = cross_validate(prepare, labels, choices, folds=self.model.folds, seed=context.seed)
        everyone = Part(self.selection.standardised(values), modalities[self.selection.columns])
        self.svm = KernelSVM.fit(everyone, labels, choice, margins)
        self.tables["kernels"] = pd.DataFrame(
            {"modality": names, "weight": choice.weights, "width": choice.width, "cost": choice.cost}
        )

    def describe(self, fitted: Fitted) -> str:
        each = ", each class against the rest," if self.classes > 2 else ""
        return (
            f"{self.describe_selection(fitted)} Standardised, they were classified{each} by a class-weighted support "
            "vector machine on a weighted sum of RBF kernels, one for each modality [@mksvm]. The weights, the "
            f"width and C were chosen by the AUC of up to {self.model.folds}-fold cross-validation inside the training "
            "people, which repeated the selection; a logistic regression on its margins gave probabilities."
        )


METHOD = MKSVM
