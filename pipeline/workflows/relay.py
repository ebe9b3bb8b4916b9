"""Pass the progress of a run's jobs on to the user and to MLflow."""

from collections.abc import Mapping

from hfcn.pipeline.cohort.table import is_simulated
from hfcn.pipeline.evaluation.summary import summarise
from hfcn.pipeline.execution.progress import say
from hfcn.pipeline.io.files import read_json
from hfcn.pipeline.methods.settings import TrainSettings
from hfcn.pipeline.tracking.journal import Event, Journal
from hfcn.pipeline.tracking.tracker import Tracker
from hfcn.pipeline.workflows.job import Job
from hfcn.pipeline.workflows.run_plan import RunPlan


class Relay:
    """In MLflow, trials nest in their fold, and folds in the run if it has several. Each opens when it begins."""

    def __init__(self, plan: RunPlan, tracker: Tracker) -> None:
        self.plan, self.tracker = plan, tracker
        self._said: set[str] = set()
        self._followed: dict[Job, tuple[Journal, TrainSettings]] = {}
        self._simulated, self._has_folds = is_simulated(plan.people), len(plan.folds) > 1

    def begin(self) -> None:
        plan = self.plan
        people = plan.people.drop_duplicates("participant_id")["diagnosis"].value_counts()
        counts = ", ".join(f"{people[name]} {name}" for name in plan.settings.class_names)
        say(f"Run {plan.run.root.name}: {counts}{' (simulated)' * self._simulated}, split {plan.split_name}.")
        for note in plan.notes:
            self.note(note)
        self._start("", plan.settings)
        if not self.tracker.flush():
            say(f"MLflow cannot be used ({self.tracker.problem}). Training goes on, and its records follow later.")

    def note(self, note: str) -> None:
        if note not in self._said:
            self._said.add(note)
            say(note)

    def follow(self, jobs: Mapping[Job, TrainSettings]) -> None:
        """Catch up quietly with what these jobs did before this command."""
        self._followed = {job: (Journal(job.folder), settings) for job, settings in jobs.items()}
        self.pass_on(live=False)

    def pass_on(self, *, live: bool = True) -> None:
        for job, (journal, settings) in list(self._followed.items()):
            is_done = job.result.exists()  # Asked first, so that no event comes after the last reading.
            events = journal.read_new()
            if not (events or is_done):
                continue
            part = self._open(job, settings)
            for note in (event["note"] for event in events if "note" in event):
                self.note(note)
            for event in {event["stage"]: event for event in events if live and "metrics" in event}.values():
                say(_epoch_line(job, event))
            self.tracker.log_events(events, part)
            if is_done:
                self._close(job, part, live)
        self.tracker.flush()

    def _open(self, job: Job, settings: TrainSettings) -> str:
        fold = Job(job.run, job.fold).name if self._has_folds else ""
        self._start(fold, self.plan.settings, fold=job.fold)
        if job.trial is None:
            return fold
        self._start(job.name, settings, fold, fold=job.fold, trial=job.trial)
        return job.name

    def _close(self, job: Job, part: str, live: bool) -> None:
        del self._followed[job]
        if job.trial is not None:
            auc = read_json(job.result)["auc"]
            if live:
                say(f"{job.name}  {'diverged' if auc is None else f'inner AUC {auc:.3f}'}")
            self.tracker.log_summary({"inner": {"auc": {"value": auc}}}, part)
            self.tracker.end("FAILED" if auc is None else "FINISHED", part)
        elif part:
            self.tracker.log_summary(summarise(job.read_predictions()), part)
            self.tracker.end("FINISHED", part)

    def _start(self, part: str, settings: TrainSettings, parent: str = "", **place: int) -> None:
        if not self.tracker.is_open(part):
            values = {**settings.identifying(), "split": self.plan.split_name, **place}
            self.tracker.start(values, {"simulated": str(self._simulated).lower()}, part, parent)


def _epoch_line(job: Job, event: Event) -> str:
    losses = "  ".join(
        f"{side} loss {event['metrics'][f'{side}_loss']:.3f}"
        for side in ("train", "val")
        if f"{side}_loss" in event["metrics"]
    )
    return f"{job.name}  {event['stage']:<8} epoch {event['epoch']:>3}  {losses}"
