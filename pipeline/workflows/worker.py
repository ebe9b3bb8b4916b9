"""One job of a run: a fold, to its model and predictions, or a trial, to its score."""

import math
import shutil
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from statistics import fmean

import numpy as np
import pandas as pd
import torch
from filelock import FileLock
from safetensors.numpy import save

from hfcn.lightning_modules.ranks import on_first, rank
from hfcn.lightning_modules.seeds import derive_seed
from hfcn.models.calibration import Calibration, under_shares
from hfcn.pipeline.cohort.biomarkers import PREFIX
from hfcn.pipeline.cohort.dealing import deal
from hfcn.pipeline.cohort.people import once_each
from hfcn.pipeline.errors import error_text
from hfcn.pipeline.evaluation.metrics import mean_auc
from hfcn.pipeline.evaluation.predictions import UNCALIBRATED, predictions_table
from hfcn.pipeline.features.store import read_frozen
from hfcn.pipeline.io.files import LOCK, atomic, read_json, write_json
from hfcn.pipeline.io.images import write_volume
from hfcn.pipeline.io.tables import read_table, to_numbers, write_table
from hfcn.pipeline.locations.table import AXES
from hfcn.pipeline.methods.fold_files import save_fold
from hfcn.pipeline.methods.interface import Context, Example, Method, Record, Start, can_choose, records_of
from hfcn.pipeline.methods.settings import TrainSettings
from hfcn.pipeline.study.layout import SCAN_KEY, Study
from hfcn.pipeline.study.run import Run
from hfcn.pipeline.tracking.journal import Journal
from hfcn.pipeline.workflows.heat_maps import write_heat_maps
from hfcn.pipeline.workflows.job import Job

Finish = Callable[[], None]
"""Writes the file that marks a job as done, once its time is in the journal."""


@dataclass(frozen=True)
class _Task:
    job: Job
    study: Study
    settings: TrainSettings
    start: Start
    everyone: pd.DataFrame
    features: pd.DataFrame | None

    def side(self, *sides: str) -> pd.DataFrame:
        return self.everyone[(self.everyone["fold"] == str(self.job.fold)) & self.everyone["split"].isin(sides)]

    def records(self, people: pd.DataFrame) -> list[Record]:
        return records_of(self.study, people, self.features)

    def labels(self, people: pd.DataFrame) -> list[int]:
        return pd.Index(self.settings.class_names).get_indexer(people["diagnosis"]).tolist()

    def fitted(self, train: pd.DataFrame, folder: Path, seed: int) -> Method:
        method = self.settings.new_method()
        if not method.takes_unlabelled:
            train = train[train["diagnosis"] != ""]
        context = Context(
            self.job.fold, folder, seed, self.settings.trainer, _journal(folder), self.study.template, self.start
        )
        method.fit(self._with_later(self._examples(train, method)), self._examples(self.side("val"), method), context)
        return method

    def _examples(self, people: pd.DataFrame, method: Method) -> list[Example]:
        known = {name: to_numbers(people[f"{PREFIX}{name}"]).tolist() for name in method.biomarkers}
        biomarkers = [{name: values[row] for name, values in known.items()} for row in range(len(people))]
        return list(map(Example, self.records(people), self.labels(people), biomarkers))

    def _with_later(self, train: list[Example]) -> list[Example]:
        later = defaultdict(list)
        if self.settings.sessions == "all":
            for record in self.records(read_table(self.job.run.later_scans, SCAN_KEY)):
                later[record.participant_id].append(record)
        return [replace(example, later=later[example.record.participant_id]) for example in train]

    def probabilities(self, method: Method, people: pd.DataFrame) -> np.ndarray:
        probabilities = method.predict(self.records(people)) if len(people) else np.empty((0, method.classes))
        if not np.isfinite(probabilities).all():
            raise FloatingPointError("the model's scores are not numbers")
        return probabilities

    def auc(self, method: Method, people: pd.DataFrame) -> float:
        try:
            return mean_auc(np.array(self.labels(people)), self.probabilities(method, people))
        except FloatingPointError:
            return math.nan


def work(job_file: Path) -> None:
    """Every rank calls this and trains. The first alone scores people and writes."""
    content = read_json(job_file)
    job = Job(Run(Path(content["run"])), content["fold"], content["trial"])
    with FileLock(job.folder / LOCK) if rank() == 0 else nullcontext():  # An earlier worker may not have ended yet.
        if not on_first(job.result.exists):
            study, settings = Study.open(content["study"]), TrainSettings(**content["settings"])
            features = read_frozen(job.run.frozen_features) if job.run.frozen_features.exists() else None
            task = _Task(
                job, study, settings, Start(**content["start"]), read_table(job.run.people, SCAN_KEY), features
            )
            with _journal(job.folder).timing():
                finish = (_fit_and_predict if job.trial is None else _score_trial)(task)
            on_first(finish)


def reason_for(error: Exception) -> str:
    """Say why a job failed, and what may help."""
    if isinstance(error, torch.OutOfMemoryError):
        return (
            "the GPU ran out of memory. Continue on a free or larger one, or begin another run with a lower "
            "--data.batch_size or more --trainer.devices"
        )
    advice = ". Try a lower learning rate" if isinstance(error, FloatingPointError) else ""
    return f"{error_text(error)}{advice}"


def _journal(folder: Path) -> Journal:
    return Journal(folder, mute=rank() > 0)


def _score_trial(task: _Task) -> Finish:
    """Cross-validate inside the fold's training people, dealt alike for every trial."""
    job, settings, train = task.job, task.settings, task.side("train")
    labels = train[train["diagnosis"] != ""].set_index("participant_id")["diagnosis"].to_dict()
    shares = dict.fromkeys(range(settings.search.folds), 1.0)
    parts = train["participant_id"].map(deal(labels, shares, {}, f"search {settings.split_seed} {job.fold}"))
    aucs = []
    try:
        for part in shares:
            (folder := job.folder / f"inner-{part}").mkdir(exist_ok=True)
            method = task.fitted(train[parts != part], folder, derive_seed(settings.seed, job.fold, part))
            held_out = train[parts == part]
            aucs.append(on_first(partial(task.auc, method, held_out)))
    except FloatingPointError:
        aucs = [math.nan]

    def finish() -> None:
        for folder in job.folder.glob("inner-*"):
            shutil.rmtree(folder)
        write_json(job.result, {"auc": None if math.isnan(auc := fmean(aucs)) else round(auc, 6)})

    return finish


def _fit_and_predict(task: _Task) -> Finish:
    job, settings, classes = task.job, task.settings, task.settings.class_names
    method = task.fitted(task.side("train"), job.folder, derive_seed(settings.seed, job.fold))
    if rank() > 0:
        return lambda: None
    scored = task.side("val", settings.reported_side)
    scores = task.probabilities(method, scored)
    calibration = _calibration(task, method, scores[scored["split"] == "val"])
    save_fold(job.run.fold_model(job.fold), settings, method, calibration)
    reported = once_each(task.everyone, settings.reported_side)
    reported = reported[reported["fold"] == str(job.fold)]
    explanation = method.explain(task.records(reported))
    for name, table in explanation.tables.items():
        _write_rows(job, name, table, classes)
    for name, image in explanation.maps.items():
        write_volume(job.run.map(f"{name}_fold-{job.fold}"), image)
    _write_evidence(task, method, reported)
    even = calibration.even(scores)
    decisions = under_shares(even, calibration.deciding_shares).argmax(1)
    table = predictions_table(scored, under_shares(even, calibration.shares), decisions, classes)
    table[[f"{UNCALIBRATED}{name}" for name in classes]] = scores
    return partial(write_table, job.result, table)


def _calibration(task: _Task, method: Method, val_scores: np.ndarray) -> Calibration:
    """Calibrate all of a run's folds or none, as their probabilities are pooled and must assume the same."""
    counts = task.side("train")["diagnosis"].value_counts()[list(task.settings.class_names)].to_numpy()
    shares, even = counts / counts.sum(), np.full(len(counts), 1 / len(counts))
    own = Calibration.none(even if method.weighs_classes_evenly else shares)
    folds = (rows[rows["split"] == "val"] for _, rows in task.everyone.groupby("fold"))
    if all(can_choose(task.labels(val), len(counts)) for val in folds):
        return own.fit(val_scores, np.array(task.labels(task.side("val"))), shares)
    return own


def _write_rows(job: Job, name: str, table: pd.DataFrame, classes: Sequence[str]) -> None:
    if "label" in table:
        table = table.assign(label=table["label"].map(classes.__getitem__)).rename(columns={"label": "diagnosis"})
    if "fold" not in table:
        table = table.assign(fold=job.fold)[["fold", *table.columns]]
    write_table(job.tables / f"{name}.tsv", table)


def _write_evidence(task: _Task, method: Method, people: pd.DataFrame) -> None:
    job, classes = task.job, task.settings.class_names
    columns = [*AXES, *(f"p_{name}" for name in classes)]
    parts, tables = [], []
    for record, key in zip(task.records(people), people[[*SCAN_KEY, "fold"]].to_dict("records"), strict=True):
        if evidence := method.evidence(record):
            parts.append(evidence.parts)
            values = np.hstack([evidence.centres_mm.round(1), evidence.patch_probabilities])
            tables.append(pd.DataFrame({**key, "patch": evidence.patches, **dict(zip(columns, values.T, strict=True))}))
            if evidence.heat:
                write_heat_maps(job.run, record, evidence.heat)
    if parts:
        _write_rows(job, "evidence", pd.concat(tables), classes)
        with atomic(job.parts) as unfinished:
            unfinished.write_bytes(save({name: np.stack([person[name] for person in parts]) for name in parts[0]}))
