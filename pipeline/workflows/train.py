"""`hfcn train`: the coordinator. It hands folds to workers, follows them, and alone writes to MLflow."""

from pathlib import Path

from hfcn.pipeline.cohort.table import is_simulated
from hfcn.pipeline.errors import HfcnError
from hfcn.pipeline.evaluation.summary import summarise
from hfcn.pipeline.execution.local import run_job
from hfcn.pipeline.execution.pool import how_it_ended
from hfcn.pipeline.execution.progress import say
from hfcn.pipeline.io.files import exclusive, read_json
from hfcn.pipeline.methods.settings import TrainSettings
from hfcn.pipeline.methods.trainers import check_trainer
from hfcn.pipeline.study.layout import Study
from hfcn.pipeline.study.run import Run
from hfcn.pipeline.tracking.journal import Event, Journal
from hfcn.pipeline.tracking.tracker import Tracker
from hfcn.pipeline.workflows.job import Job
from hfcn.pipeline.workflows.run_plan import RunPlan, claim, plan_run, require_same_scans
from hfcn.pipeline.workflows.run_results import write_results


def train(
    study: Path | str, settings: TrainSettings, *, name: str | None = None, tracking_uri: str | None = None
) -> Run:
    """Train and test a method on a study. The same call continues an interrupted run, and keeps a finished one.

    Args:
        study: A preprocessed study's folder.
        settings: What to train, on whom.
        name: The run's folder in `STUDY/runs`; by default made from the settings and people.
        tracking_uri: An MLflow server, in place of the study's own database.
    """
    check_trainer(settings.trainer)
    plan = plan_run(Study.open(study), settings, name)
    run = plan.run
    tracker = Tracker(plan.study.root, tracking_uri, name=run.root.name)
    with exclusive(run.root):
        identity = claim(plan)
        if run.is_finished:
            say(f"The run {run.root.name} has already finished.")
            if tracker.has_finished(identity):
                return run
        status = "KILLED"
        try:
            _coordinate(plan, tracker, identity)
            status = "FINISHED"
        except Exception:
            status = "FAILED"
            raise
        finally:
            tracker.end(status)
            if not tracker.flush(last=True):
                say(f"MLflow is behind ({tracker.problem}). Repeat this command to send it the rest.")
    return run


def _coordinate(plan: RunPlan, tracker: Tracker, identity: str) -> None:
    simulated = is_simulated(plan.people)
    people = plan.people.drop_duplicates("participant_id")["diagnosis"].value_counts()
    counts = ", ".join(f"{people[name]} {name}" for name in plan.settings.class_names)
    say(f"Run {plan.run.root.name}: {counts}{' (simulated)' if simulated else ''}, split {plan.split_name}.")
    for note in plan.notes:
        say(note)
    settings = {**plan.settings.identifying(), "split": plan.split_name}
    tags = {"simulated": str(simulated).lower()}
    tracker.start(identity, settings, tags)

    nested = len(plan.folds) > 1
    jobs = [Job(plan.run, fold) for fold in plan.folds]
    notes = list(plan.notes)
    for job in jobs:
        if nested:
            tracker.start(identity, {**settings, "fold": job.fold}, tags, job.fold)
        _follow(job, plan, tracker, notes)
        if nested and job.predictions.exists():
            tracker.log_summary(summarise(job.read_predictions()), job.fold)
            tracker.end("FINISHED", job.fold)
    if not plan.run.is_finished:
        require_same_scans(plan)
        write_results(plan, jobs, notes)
    tracker.log_summary(read_json(plan.run.metrics))
    tracker.log_files(plan.run.results())


def _follow(job: Job, plan: RunPlan, tracker: Tracker, notes: list[str]) -> None:
    """See a job through, passing its journal on to the user and to MLflow. New notes are added to `notes`."""
    journal = Journal(job.folder)
    errors: list[str] = []

    def pass_on(*, live: bool = True) -> None:
        events = journal.read_new()
        for event in events:
            if "note" in event and event["note"] not in notes:
                notes.append(event["note"])
                say(event["note"])
            elif live and "metrics" in event:
                say(_epoch_line(job.fold, event))
            elif live and "error" in event:
                errors.append(event["error"])
        tracker.log_events(events, job.fold)
        tracker.flush()

    pass_on(live=False)
    if not (job.predictions.exists() or plan.run.is_finished):
        job.write(plan.study, plan.settings, plan.inheritance.starts[job.fold])
        status = run_job(job.file, job.log, pass_on)
        if not job.predictions.exists():
            cause = errors[-1] if errors else f"its worker {how_it_ended(status)}"
            raise HfcnError(f"fold {job.fold} failed: {cause}. Finished work is kept. Details: {job.log}")


def _epoch_line(fold: int, event: Event) -> str:
    losses = "  ".join(
        f"{side} loss {event['metrics'][f'{side}_loss']:.3f}"
        for side in ("train", "val")
        if f"{side}_loss" in event["metrics"]
    )
    return f"fold {fold}  {event['stage']:<8} epoch {event['epoch']:>3}  {losses}"
