"""`hfcn predict`: from raw scans to probabilities, maps and pages."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from hfcn.pipeline.cohort.classes import Classes
from hfcn.pipeline.cohort.downloads.label_files import read_labels
from hfcn.pipeline.cohort.relabel import with_labels
from hfcn.pipeline.cohort.settings import CohortRules
from hfcn.pipeline.cohort.visits import baseline_scans
from hfcn.pipeline.errors import InputError
from hfcn.pipeline.execution.executor import Executor
from hfcn.pipeline.execution.progress import say
from hfcn.pipeline.execution.settings import Slurm
from hfcn.pipeline.io.files import exclusive, write_json
from hfcn.pipeline.io.tables import blank_if_missing, column_key, read_table, write_table
from hfcn.pipeline.prediction.ensemble import Ensemble, Prevalence
from hfcn.pipeline.prediction.given import people_of, read_given_features, read_given_scans, rows_for
from hfcn.pipeline.prediction.table import labelled_metrics, prediction_table
from hfcn.pipeline.reports.qc import duplicate_sentences
from hfcn.pipeline.reports.scan import write_index
from hfcn.pipeline.study.batch import Batch
from hfcn.pipeline.study.layout import SCAN_KEY, Study
from hfcn.pipeline.workflows.answers import answers_here, answers_on_slurm
from hfcn.pipeline.workflows.cases import require_usable
from hfcn.pipeline.workflows.model import Model, load_model

_TWINS_SHOWN = 20


@dataclass(frozen=True)
class Predicted:
    """A folder of results, the rows of its `predictions.tsv`, and its `metrics.json` if any scan had a label.

    Attributes:
        assumption: Says what the probabilities assume.
    """

    batch: Batch
    scans: pd.DataFrame
    metrics: dict[str, Any] | None
    assumption: str


def predict(
    model: Model | Path | str,
    scans: Sequence[Path | str] | Path | str,
    out: Path | str,
    *,
    tables: Sequence[Path | str] = (),
    labels: Sequence[Path | str] = (),
    prevalence: Prevalence = None,
    jobs: int | None = None,
    slurm: Slurm | None = None,
) -> Predicted:
    """Score scans, and write a page for each. The same call continues an interrupted one, and more scans may be added.

    Args:
        model: A model's folder, a finished run's, or a loaded model.
        scans: Files, DICOM folders or cohort tables. None for a model that reads tables only.
        out: The folder for the results.
        tables: Features for a model that takes them from tables, as for `features`.
        labels: Tables of diagnoses and ages, beside any in a cohort table.
        prevalence: The share of patients that probabilities are to assume. By default the model's own.
        jobs: How many scans to preprocess at once; by default one a core, as far as memory allows.
        slurm: Preprocess and score in Slurm jobs with these settings.
    """
    model = model if isinstance(model, Model) else load_model(model)
    ensemble, batch = model.ensemble, Batch(Path(out).expanduser().resolve())
    shares = ensemble.shares(prevalence)
    card = ensemble.card(shares)
    people, features = _given(ensemble, [scans] if isinstance(scans, str | Path) else scans, tables, labels)
    require_usable(ensemble, people, features)
    executor = Executor(batch.work, jobs, slurm)
    baselines = baseline_scans(people[people["label"] != ""]).query("diagnosis != ''")[SCAN_KEY]
    batch.require_free(ensemble.description.identity)
    with exclusive(batch.root):
        _require_nothing_lost(batch, people)
        batch.claim(ensemble.description.identity)
        executor.wait_for_earlier_jobs()
        batch.withdraw_summary()
        cases = model.prepare_many(people, features, batch.work, jobs, slurm)
        rows = [(batch, case, person, shares) for case, person in zip(cases, people.to_dict("records"), strict=True)]
        answers = answers_on_slurm(ensemble, rows, executor) if slurm else answers_here(ensemble, rows)
        table = prediction_table(ensemble, people, answers, shares)
        stems = [case.record.files.stem for case in cases]
        metrics = labelled_metrics(table, baselines, [card.assumption, *_twins(batch)])
        batch.forget_all_but(stems)
        write_index(batch, card, table, stems, metrics)
        if metrics:
            write_json(batch.metrics, metrics)
        write_table(batch.predictions, table)
    return Predicted(batch, table, metrics, card.assumption)


def _given(
    ensemble: Ensemble, scans: Sequence[Path | str], tables: Sequence[Path | str], labels: Sequence[Path | str]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Give a cohort table, whose `label` is the user's and `diagnosis` its class, and its rows' features."""
    modalities = read_given_features(tables, ensemble.table_columns)
    people = read_given_scans(scans) if scans else people_of(modalities).assign(t1="")
    if labels:
        known, _ = read_labels([], [Path(path).expanduser() for path in labels], any_table=False)
        people, notes = with_labels(people, known, CohortRules(), Path(labels[0]))
        for note in notes:
            say(note)
    settings = ensemble.settings
    target = next((column for column in people.columns if column_key(column) == column_key(settings.target)), None)
    label = blank_if_missing(people[target]) if target else pd.Series("", people.index)
    people = people.assign(label=label, diagnosis=label.map(Classes.parse(settings.classes).of))
    parts = [rows_for(people, table).add_prefix(f"{name}/") for name, table in modalities.items()]
    return people, pd.concat([people[[]], *parts], axis=1)


def _require_nothing_lost(batch: Batch, people: pd.DataFrame) -> None:
    """A scan is known by its file, since more files can change its name."""
    if not (path := batch.last_predictions()):
        return
    files, keys = set(people["t1"]), set(people[SCAN_KEY].itertuples(index=False, name=None))
    for scan in read_table(path, SCAN_KEY).query("reason == ''").itertuples():
        listed = scan.t1 in files if scan.t1 else (scan.participant_id, scan.session_id) in keys
        if not (listed and Path(scan.t1).exists()):
            way_out = f"Bring back {scan.t1}" if listed else f"List {scan.t1 or 'that person'} too"
            raise InputError(
                f'{batch.root} holds a result for "{scan.participant_id}", which this call would remove. '
                f"{way_out}, or give --out a new folder."
            )


def _twins(batch: Batch) -> list[str]:
    path = Study(batch.work).duplicates
    sentences = duplicate_sentences(read_table(path, ["kind"])) if path.exists() else []
    notes = [f"Likely one person under two ids: {sentence}" for sentence in sentences[:_TWINS_SHOWN]]
    if len(sentences) > _TWINS_SHOWN:
        notes.append(f"work/duplicates.tsv has all {len(sentences)} such pairs.")
    for note in notes:
        say(note)
    return notes
