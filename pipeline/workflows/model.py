"""A trained model in Python."""

import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from hfcn.pipeline.errors import ScanError
from hfcn.pipeline.execution.executor import Executor
from hfcn.pipeline.execution.settings import Slurm
from hfcn.pipeline.methods.interface import Findings
from hfcn.pipeline.prediction.ensemble import Ensemble, Prevalence
from hfcn.pipeline.prediction.verdict import Case, Prediction, judge
from hfcn.pipeline.workflows.cases import make_cases, require_usable


def load_model(path: Path | str) -> "Model":
    """Open a model's folder, or a finished run's. No code in the folder is run.

    Raises:
        InputError: It is no model, is damaged, or has another format.
    """
    return Model(Ensemble.load(path))


@dataclass(frozen=True)
class Model:
    ensemble: Ensemble

    @property
    def classes(self) -> tuple[str, ...]:
        return self.ensemble.classes

    def predict(
        self,
        scan: Path | str | None = None,
        *,
        pet: Path | str | None = None,
        features: Mapping[str, float] | None = None,
        age: float | None = None,
        prevalence: Prevalence = None,
    ) -> Prediction:
        """Preprocess and score one raw scan, leaving no file behind.

        Args:
            scan: A T1's file or DICOM folder, unless the model reads tables only.
            pet: An FDG-PET, if the model needs one.
            features: Those that the model takes from tables, by `modality/column`.
            age: In years, to tell whether the person is like those in training.
            prevalence: The share of patients among people like this one. By default the model's own.

        Raises:
            ScanError: The scan failed its quality check, and so has no probability.
        """
        self.ensemble.shares(prevalence)
        with tempfile.TemporaryDirectory(prefix="hfcn-") as folder:
            return self.score(self.prepare(scan, folder, pet=pet, features=features, age=age), prevalence=prevalence)

    def prepare(
        self,
        scan: Path | str | None,
        folder: Path | str,
        *,
        pet: Path | str | None = None,
        features: Mapping[str, float] | None = None,
        age: float | None = None,
    ) -> Case:
        """Do the slow part of `predict` in a folder of this scan's own, which keeps it."""
        paths = {
            name: str(Path(path).expanduser().absolute()) if path else "" for name, path in (("t1", scan), ("pet", pet))
        }
        row = {"participant_id": "scan", "session_id": "", **paths, "age": "" if age is None else str(age)}
        (case,) = self.prepare_many(
            pd.DataFrame([row]), pd.DataFrame([dict(() if features is None else features)], dtype=float), Path(folder)
        )
        if case.reason:
            raise ScanError(case.reason)
        return case

    def prepare_many(
        self,
        scans: pd.DataFrame,
        features: pd.DataFrame,
        folder: Path,
        jobs: int | None = None,
        slurm: Slurm | None = None,
    ) -> list[Case]:
        """Prepare the rows of a cohort table of text. `features` has the same rows, and columns `modality/column`."""
        require_usable(self.ensemble, scans, features)
        executor = Executor(folder.expanduser().resolve(), jobs, slurm)
        cases = list(make_cases(self.ensemble, scans, features, executor))
        for method in self.ensemble.methods:  # After a search, each fold may need something else.
            method.prepare([case.record for case in cases if not case.reason], executor)
        return cases

    def score(self, case: Case, *, prevalence: Prevalence = None) -> Prediction:
        return judge(self.ensemble, case, self.ensemble.shares(prevalence))

    def explain(self, case: Case) -> Findings:
        """Give the evidence by region, and maps on the aligned scan's grid."""
        return self.ensemble.findings(case.record)
