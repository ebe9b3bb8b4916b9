"""A study's folder."""

import json
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Self

import pandas as pd

from hfcn.pipeline.errors import InputError
from hfcn.pipeline.io.files import read_json, write_json
from hfcn.pipeline.io.tables import read_table
from hfcn.pipeline.study.scan_files import ScanFiles

if TYPE_CHECKING:
    from hfcn.pipeline.io.template import Template

SCAN_KEY = ["participant_id", "session_id"]
ScanKey = tuple[str, str]


@dataclass(frozen=True)
class Study:
    root: Path

    @classmethod
    def open(cls, root: Path | str) -> Self:
        study = cls(Path(root).expanduser().resolve())
        if not study._is_ours():
            raise InputError(f"{root} is not a study. Make one with: hfcn preprocess TABLE --study {root}")
        read_json(study.description)
        return study

    @classmethod
    def open_or_create(cls, root: Path | str) -> Self:
        study = cls(Path(root).expanduser().resolve())
        if not study._is_ours():
            tables = (study.cohort, study.scans, study.excluded, study.duplicates, study.overrules)
            own_names = (study.description, study.qc_page, study.features, *tables)
            if study.root.is_file() or any(path.exists() for path in own_names):
                raise InputError(f"{root} holds files that a study would overwrite. Give --study a new folder.")
            write_json(
                study.description,
                {
                    "Name": study.root.name,
                    "BIDSVersion": "1.10.0",
                    "DatasetType": "derivative",
                    "GeneratedBy": [{"Name": "hfcn", "Version": version("hfcn")}],
                },
            )
        return cls.open(root)

    def _is_ours(self) -> bool:
        try:
            return json.loads(self.description.read_bytes())["GeneratedBy"][0]["Name"] == "hfcn"
        except (OSError, ValueError, LookupError):
            return False

    @property
    def description(self) -> Path:
        return self.root / "dataset_description.json"

    @property
    def cohort(self) -> Path:
        return self.root / "cohort.tsv"

    @property
    def scans(self) -> Path:
        return self.root / "scans.tsv"

    @property
    def excluded(self) -> Path:
        return self.root / "excluded.tsv"

    @property
    def duplicates(self) -> Path:
        return self.root / "duplicates.tsv"

    @property
    def overrules(self) -> Path:
        return self.root / "overrules.tsv"

    @property
    def qc_page(self) -> Path:
        return self.root / "qc.html"

    @property
    def splits(self) -> Path:
        return self.root / "splits"

    @property
    def features(self) -> Path:
        return self.root / "features"

    @property
    def cache(self) -> Path:
        return self.root / "cache"

    @property
    def runs(self) -> Path:
        return self.root / "runs"

    @property
    def own_template(self) -> Path:
        return self.root / "tpl-study_T1w.nii.gz"

    @property
    def template(self) -> "Template":
        from hfcn.pipeline.io.template import colin27, template_at  # `hfcn status` does without nibabel and SciPy.

        return template_at(self.own_template) if self.own_template.exists() else colin27()

    def attempt(self, step: str) -> Path:
        return self.root / ".attempts" / f"{step}.json"

    def scan_files(self, participant_id: str, session_id: str) -> ScanFiles:
        return ScanFiles.within(self.root, participant_id, session_id, self.template.name)

    def read_cohort(self) -> pd.DataFrame:
        return read_table(self.cohort, SCAN_KEY)

    def read_scans(self) -> pd.DataFrame:
        return read_table(self.scans, [*SCAN_KEY, "status"])
