"""`hfcn status`: what is done in a study, what is running, what failed and why, and how to go on."""

import shlex
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

import pandas as pd

from hfcn.pipeline.cohort.exclusions import read_exclusions
from hfcn.pipeline.execution.attempts import Attempt
from hfcn.pipeline.execution.local import read_failure
from hfcn.pipeline.execution.queue import Queue
from hfcn.pipeline.features.store import modality_names
from hfcn.pipeline.io.files import read_json
from hfcn.pipeline.reports.wording import estimate_text
from hfcn.pipeline.study.layout import SCAN_KEY, Study
from hfcn.pipeline.study.run import Run
from hfcn.pipeline.tracking.journal import Journal
from hfcn.pipeline.workflows.job import Job
from hfcn.pipeline.workflows.killed_runs import mark_killed_runs

_FAILURES_SHOWN = 10


@dataclass(frozen=True)
class Status:
    """One step or run of a study.

    Attributes:
        state: done, running, stopped, failed, or to do.
        details: What failed and why, and how far unfinished folds are.
        command: What continues it, if it needs that.
    """

    name: str
    state: str
    summary: str
    details: list[str] = field(default_factory=list)
    command: str = ""


def status(study: Path | str, *, tracking_uri: str | None = None) -> list[Status]:
    """Look at a study without disturbing its work. Runs that were killed are marked so in MLflow.

    Args:
        study: The study's folder.
        tracking_uri: The MLflow server of its runs, if they had one.
    """
    opened = Study.open(study)
    mark_killed_runs(opened, tracking_uri)
    return [*_scans(opened), *_features(opened), *_experiments(opened), *map(_run, Run.all_in(opened))]


def _with_attempt(status: Status, record: Path, queue: Queue | None) -> Status:
    """Let a command that has not succeeded speak for the step."""
    if not (found := Attempt.read(record)):
        return status
    details = [found.reason, *status.details] if found.reason else status.details
    command = "" if found.state == "running" else found.continuation
    if queue and (activity := queue.activity()):
        details = [f"{activity} To cancel: {queue.cancel_command}", *details]
        return replace(status, state="running", details=details, command=command)
    return replace(status, state=found.state, details=details, command=command)


def _scans(study: Study) -> Iterator[Status]:
    cohort = study.read_cohort() if study.cohort.exists() else pd.DataFrame(columns=[*SCAN_KEY, "t1"])
    scans = study.read_scans() if study.scans.exists() else pd.DataFrame(columns=[*SCAN_KEY, "status", "reason"])
    table = cohort[[*SCAN_KEY, "t1"]].merge(scans[[*SCAN_KEY, "status", "reason"]], how="left").fillna("")
    waiting, failed = table[(table["status"] == "") & (table["t1"] != "")], table[table["status"] == "failed"]
    if waiting.empty and scans.empty:
        return
    # scans.tsv is written as a command begins and ends. Meanwhile each scan's own record tells.
    listed_at = study.scans.stat().st_mtime_ns if study.scans.exists() else 0
    records = (study.scan_files(*key).outcome for key in waiting[SCAN_KEY].itertuples(index=False))
    fresh = sum(path.exists() and path.stat().st_mtime_ns >= listed_at for path in records)
    summary = f"{(table['status'] == 'ok').sum()} passed, {len(failed)} failed"
    summary += f", {fresh} newly processed" * bool(fresh) + f", {len(waiting) - fresh} to do" * bool(len(waiting))
    command = f"hfcn preprocess DATA --study {shlex.quote(str(study.root))}" if len(waiting) else ""
    found = Status("scans", "to do" if len(waiting) else "done", summary, _failures(study, failed), command)
    yield _with_attempt(found, study.attempt("preprocess"), Queue(study.root))


def _features(study: Study) -> Iterator[Status]:
    names, excluded = modality_names(study), read_exclusions(study)
    if names or study.attempt("features").exists():
        failures = _failures(study, excluded[excluded["step"] == "features"])
        found = Status("features", "done", ", ".join(names) or "none yet", failures)
        yield _with_attempt(found, study.attempt("features"), Queue(study.root))


def _failures(study: Study, failed: pd.DataFrame) -> list[str]:
    lines = [
        f"{scan.participant_id} {scan.session_id}".rstrip() + f": {scan.reason}"
        for scan in failed[:_FAILURES_SHOWN].itertuples()
    ]
    return lines + [f"All {len(failed)} are in {study.excluded}."] * (len(failed) > _FAILURES_SHOWN)


def _experiments(study: Study) -> Iterator[Status]:
    pattern = study.attempt("experiment *")
    for record in sorted(pattern.parent.glob(pattern.name)):
        yield _with_attempt(Status(record.stem, "done", ""), record, None)


def _run(run: Run) -> Status:
    name = f"run {run.root.name}"
    if run.is_finished:
        metrics = read_json(run.metrics)
        side = next((side for side in ("test", "val") if side in metrics), None)
        score = f"{side} AUC {estimate_text(metrics[side]['auc'])}" if side else ""
        return Status(name, "done", score + " (simulated)" * metrics["about"]["simulated"])
    folds = read_json(run.identity)["folds"] if run.identity.exists() else []
    left = [job for job in (Job(run, fold) for fold in folds) if not job.result.exists()]
    details = [f"{job.name}: {text}" for job in left if (text := _progress(job))]
    command = shlex.join(["hfcn", "train", "--config", str(run.config), "--name", run.root.name])
    found = Status(name, "stopped", f"{len(folds) - len(left)} of {len(folds)} folds done", details, command)
    return _with_attempt(found, run.attempt, Queue(run.work))


def _progress(job: Job) -> str:
    epochs = [event for event in Journal(job.folder).read_new() if "metrics" in event]
    trials = [Job(job.run, job.fold, int(path.name.removeprefix("trial-"))) for path in job.folder.glob("trial-*")]
    parts = [f"{sum(trial.result.exists() for trial in trials)} trials done"] * bool(trials)
    parts += [f"{event['stage']}, epoch {event['epoch']}" for event in epochs[-1:]]
    parts += [f"failed: {reason}" for each in (job, *trials) if (reason := read_failure(each.file))][:1]
    return "; ".join(parts)
