"""A run's folder."""

import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import pandas as pd

from hfcn.pipeline.errors import InputError
from hfcn.pipeline.io.files import LOCK
from hfcn.pipeline.io.tables import read_table
from hfcn.pipeline.study.layout import SCAN_KEY, Study
from hfcn.pipeline.study.scan_files import ScanFiles

FITTED_COLUMNS = ["fold", "participant_id", "split", "run", "same_study", "content"]


@dataclass(frozen=True)
class Run:
    root: Path

    @classmethod
    def within(cls, study: Study, name: str) -> Self:
        if not re.fullmatch(r"\w[\w.+-]{0,99}", name):
            raise InputError(f'--name takes up to 100 letters, digits and the marks . _ + -, not "{name}".')
        return cls(study.runs / name)

    @classmethod
    def open_finished(cls, root: Path | str) -> Self:
        run = cls(Path(root).expanduser().resolve())
        if not run.config.exists():
            raise InputError(f"{root} is not a run. Runs are the folders in STUDY/runs.")
        if not run.is_finished:
            raise InputError(f"the run {root} has not finished. Repeat its train command to continue it.")
        return run

    @classmethod
    def all_in(cls, study: Study) -> list[Self]:
        """List the runs that have begun, the oldest first."""
        return [cls(path.parent) for path in sorted(study.runs.glob("*/config.yaml"), key=os.path.getmtime)]

    @property
    def is_finished(self) -> bool:
        return self.metrics.exists()

    @property
    def config(self) -> Path:
        return self.root / "config.yaml"

    @property
    def people(self) -> Path:
        return self.root / "people.tsv"

    @property
    def later_scans(self) -> Path:
        return self.root / "later_scans.tsv"

    @property
    def inherited(self) -> Path:
        return self.root / "inherited.tsv"

    @property
    def predictions(self) -> Path:
        return self.root / "predictions.tsv"

    @property
    def locations(self) -> Path:
        return self.root / "locations.tsv"

    @property
    def maps(self) -> Path:
        return self.root / "maps"

    @property
    def heat_maps(self) -> Path:
        return self.root / "heat_maps"

    @property
    def figures(self) -> Path:
        return self.root / "figures"

    @property
    def report(self) -> Path:
        return self.root / "report.html"

    @property
    def metrics(self) -> Path:
        """Written last: it marks the run as finished."""
        return self.root / "metrics.json"

    @property
    def model(self) -> Path:
        return self.root / "model"

    @property
    def work(self) -> Path:
        return self.root / "work"

    @property
    def identity(self) -> Path:
        return self.work / "identity.json"

    @property
    def attempt(self) -> Path:
        return self.work / "attempt.json"

    @property
    def open_in_mlflow(self) -> Path:
        """Exists while MLflow may think that the run is running."""
        return self.work / "open-in-mlflow"

    @property
    def lock(self) -> Path:
        return self.root / LOCK

    @property
    def frozen_features(self) -> Path:
        return self.work / "features.npz"

    def table(self, name: str) -> Path:
        return self.root / f"{name}.tsv"

    def fold_model(self, fold: int) -> Path:
        return self.model / f"fold-{fold}"

    def fold_work(self, fold: int) -> Path:
        return self.work / f"fold-{fold}"

    def map(self, name: str) -> Path:
        return self.maps / f"{name}.nii.gz"

    def heat_map(self, scan: ScanFiles, space: str) -> Path:
        """Name a person's heat map in the template's space, or in `T1w`, their raw scan's."""
        return self.heat_maps / f"{scan.stem}_space-{space}_heat.nii.gz"

    def fitted_people(self) -> pd.DataFrame:
        """List whom each fold's model has seen: its own training and validation people, and its ancestors'."""
        own = read_table(self.people, SCAN_KEY).query("split != 'test'").assign(run=self.root.name, same_study="True")
        inherited = [read_table(self.inherited, ["participant_id"])] if self.inherited.exists() else []
        return pd.concat([own[FITTED_COLUMNS], *inherited], ignore_index=True)

    def results(self) -> list[Path]:
        """List what goes to MLflow: all but each person's heat maps and the work folder."""
        tables = sorted(self.root.glob("[!.]*.tsv"))
        files = (self.config, *tables, self.metrics, self.report, self.figures, self.maps, self.model)
        return [path for path in files if path.exists()]
