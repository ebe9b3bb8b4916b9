"""`hfcn features`: regional features, measured in a study's scans or taken from tables."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from hfcn.pipeline.cohort.settings import CohortRules
from hfcn.pipeline.errors import InputError
from hfcn.pipeline.execution.settings import Slurm
from hfcn.pipeline.features.settings import Measurement
from hfcn.pipeline.features.store import require_free_names
from hfcn.pipeline.study.layout import Study
from hfcn.pipeline.workflows.scan_features import Measured, measure_scans
from hfcn.pipeline.workflows.table_features import import_tables


@dataclass(frozen=True)
class Features:
    """A study, and what became of its scans if they were measured."""

    study: Study
    measured: Measured | None = None


def features(
    study: Path | str,
    *,
    tables: Sequence[Path | str] = (),
    labels: Sequence[Path | str] = (),
    rules: CohortRules | None = None,
    measurement: Measurement | None = None,
    jobs: int | None = None,
    slurm: Slurm | None = None,
) -> Features:
    """Take features and labels from tables, or without any table measure the scans that are new or have changed.

    Args:
        study: The study's folder. Tables make it if it is new.
        tables: One for each modality, which takes the file's name. `NAME=FILE` names it, and joins files of one name.
        labels: Tables, or folders of them, with diagnoses and biomarkers.
        rules: How diagnoses over time become labels.
        measurement: How scans are measured. The study keeps it.
        jobs: How many scans to work on at once; by default one a core, as far as memory allows.
        slurm: Measure in Slurm jobs with these settings.
    """
    if tables or labels:
        if measurement not in (None, Measurement()):
            raise InputError(
                "the options for measuring scans do not apply to tables. Give those in a call of their own."
            )
        label_paths = [Path(path).expanduser() for path in labels]
        return Features(import_tables(Path(study).expanduser().resolve(), tables, label_paths, rules or CohortRules()))
    opened = Study.open(study)
    if not opened.scans.exists() or not (opened.read_scans()["status"] == "ok").any():
        raise InputError(f"{study} has no preprocessed scan to measure. Run hfcn preprocess, or give --table.")
    require_free_names(opened)
    return Features(opened, measure_scans(opened, measurement, jobs=jobs, slurm=slurm))
