"""Hand a run's trials and folds to workers, in rounds of jobs that can run at once."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from hfcn.pipeline.errors import HfcnError
from hfcn.pipeline.execution.cluster import SlurmWorkers
from hfcn.pipeline.execution.executor import Executor
from hfcn.pipeline.execution.local import LocalWorkers, read_failure
from hfcn.pipeline.execution.queue import Queue
from hfcn.pipeline.io.files import read_json, remove_unfinished
from hfcn.pipeline.io.tables import write_table
from hfcn.pipeline.methods.devices import for_a_job
from hfcn.pipeline.methods.interface import records_of
from hfcn.pipeline.methods.settings import TrainSettings
from hfcn.pipeline.workflows.job import Job
from hfcn.pipeline.workflows.relay import Relay
from hfcn.pipeline.workflows.run_claim import require_same_scans
from hfcn.pipeline.workflows.run_plan import RunPlan
from hfcn.pipeline.workflows.run_results import write_results
from hfcn.pipeline.workflows.search import FoldSearch


class Submitted(BaseException):
    """The run's next jobs are in Slurm's queue, and the caller did not want to wait. Like Ctrl-C, no failure."""


@dataclass
class Coordinator:
    """Finished jobs are not done again, but are still told to MLflow, which may have missed them."""

    plan: RunPlan
    relay: Relay
    executor: Executor
    workers: LocalWorkers | SlurmWorkers
    wait: bool = True

    def coordinate(self) -> None:
        plan, tracker = self.plan, self.relay.tracker
        self.relay.begin()
        self._prepare()
        chosen = self._searched() if plan.settings.search.trials else dict.fromkeys(plan.folds, plan.settings)
        jobs = {Job(plan.run, fold): settings for fold, settings in chosen.items()}
        self._round(jobs)
        if not plan.run.is_finished:
            require_same_scans(plan)
            remove_unfinished(plan.run.root)
            write_results(plan, list(jobs))
        tracker.log_summary(read_json(plan.run.metrics))
        tracker.log_files(plan.run.results())

    def _prepare(self) -> None:
        """A lone worker prepares each scan when it first needs it. Several would all do the same."""
        plan, executor = self.plan, self.executor
        if not plan.run.is_finished and (executor.slurm or (executor.jobs or 1) * plan.ranks.count > 1):
            records = records_of(plan.study, plan.scans, plan.inputs.features)
            start = plan.inheritance.starts[plan.folds[0]]
            plan.settings.new_method().prepare_training(records, start, executor.for_small_tasks())

    def _searched(self) -> dict[int, TrainSettings]:
        searches = {fold: FoldSearch(self.plan.settings, fold) for fold in self.plan.folds}
        while jobs := {
            Job(self.plan.run, fold, number): settings
            for fold, search in searches.items()
            for number, settings in search.ask().items()
        }:
            self._round(jobs)
            for job in jobs:
                searches[job.fold].tell(read_json(job.result)["auc"])
        for fold, search in searches.items():
            write_table(Job(self.plan.run, fold).tables / "search.tsv", search.table())
        return {fold: search.best() for fold, search in searches.items()}

    def _round(self, jobs: Mapping[Job, TrainSettings]) -> None:
        plan, relay = self.plan, self.relay
        relay.follow(jobs)
        if plan.run.is_finished or all(job.result.exists() for job in jobs):
            return
        self._follow_earlier_jobs(jobs)
        left = {job.files: job for job in jobs if not job.result.exists()}
        for job in left.values():
            job.write(plan.study, for_a_job(jobs[job], plan.ranks), plan.inheritance.starts[job.fold])
        if left and not self.wait and isinstance(self.workers, SlurmWorkers):
            self.workers.submit(list(left))
            raise Submitted
        failures = self.workers.run(list(left), relay.pass_on)
        relay.pass_on()
        for files, cause in failures.items():
            raise self._failed(left[files].name + f" and {len(failures) - 1} more" * (len(failures) > 1), cause)

    def _follow_earlier_jobs(self, jobs: Iterable[Job]) -> None:
        try:
            for _ in Queue(self.plan.run.work).left_over():
                if not self.wait:
                    raise Submitted
                self.relay.pass_on()
        except HfcnError as error:
            for job in jobs:
                if reason := read_failure(job.file):
                    raise self._failed(job.name, reason) from error
            raise

    def _failed(self, name: str, cause: str) -> HfcnError:
        return HfcnError(f"{name} failed: {cause.rstrip('.')}. Finished work is kept. Details: {self.workers.logs}")
