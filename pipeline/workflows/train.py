"""`hfcn train`: plan a run, and see it through. Only this process writes to MLflow."""

from contextlib import closing, suppress
from pathlib import Path

from hfcn.pipeline.execution.attempts import attempt
from hfcn.pipeline.execution.cluster import SlurmWorkers
from hfcn.pipeline.execution.executor import Executor
from hfcn.pipeline.execution.local import LocalWorkers
from hfcn.pipeline.execution.progress import say
from hfcn.pipeline.execution.queue import Queue
from hfcn.pipeline.execution.settings import Slurm
from hfcn.pipeline.io.files import exclusive
from hfcn.pipeline.methods.settings import TrainSettings
from hfcn.pipeline.study.layout import Study
from hfcn.pipeline.study.run import Run
from hfcn.pipeline.tracking.tracker import Tracker
from hfcn.pipeline.workflows.coordinator import Coordinator, Submitted
from hfcn.pipeline.workflows.killed_runs import mark_killed_runs
from hfcn.pipeline.workflows.relay import Relay
from hfcn.pipeline.workflows.run_claim import claim
from hfcn.pipeline.workflows.run_plan import RunPlan, plan_run


def train(
    study: Path | str,
    settings: TrainSettings,
    *,
    name: str | None = None,
    tracking_uri: str | None = None,
    jobs: int | None = None,
    slurm: Slurm | None = None,
    wait: bool = True,
) -> Run:
    """Train and test a method on a study. The same call continues an interrupted run, and keeps a finished one.

    Args:
        study: A study's folder, with preprocessed scans or with features.
        settings: What to train, on whom.
        name: The run's folder in `STUDY/runs`; by default made from the settings and people.
        tracking_uri: An MLflow server, in place of the study's own database.
        jobs: How many folds or trials to train at once, each on devices of its own. By default 1, and on Slurm 100.
        slurm: Train in Slurm jobs with these settings.
        wait: With False, return the run unfinished as soon as its next jobs are in Slurm's queue.
    """
    opened = Study.open(study)
    plan = plan_run(opened, settings, name, Executor(opened.root, jobs, slurm))
    run = plan.run
    tracker = Tracker(opened.root, tracking_uri, name=run.root.name)
    mark_killed_runs(opened, tracking_uri)
    with exclusive(run.root):
        tracker.identity = claim(plan)
        if run.is_finished:
            say(f"The run {run.root.name} has already finished.")
            if tracker.has_finished():
                run.attempt.unlink(missing_ok=True)
                return run
        with suppress(Submitted), attempt(run.attempt):
            _see_through(plan, tracker, Executor(run.work, jobs, slurm), wait)
    return run


def _see_through(plan: RunPlan, tracker: Tracker, executor: Executor, wait: bool) -> None:
    folder, ranks, on_patches = plan.run.work, plan.ranks, plan.settings.new_method().on_patches
    workers: LocalWorkers | SlurmWorkers = LocalWorkers(folder, ranks, executor.jobs or 1)
    if executor.slurm:
        workers = SlurmWorkers(folder, ranks, executor.jobs, executor.slurm, on_patches=on_patches)
    plan.run.open_in_mlflow.touch()
    try:
        with closing(workers):
            Coordinator(plan, Relay(plan, tracker), executor, workers, wait).coordinate()
        tracker.end("FINISHED")
    except (KeyboardInterrupt, SystemExit, Submitted):
        if not Queue(folder).activity():
            tracker.end("KILLED")
        raise
    except Exception:
        tracker.end("FAILED")
        raise
    finally:
        if not tracker.flush(last=True):
            say(f"MLflow is behind ({tracker.problem}). Repeat this command to send it the rest.")
        elif not tracker.is_open(""):
            plan.run.open_in_mlflow.unlink()
