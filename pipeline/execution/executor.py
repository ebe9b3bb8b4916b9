"""Many small tasks, such as one for each scan: side by side on this machine, or on Slurm."""

import math
import pickle
import shutil
import uuid
from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeVar

from hfcn.pipeline.errors import HfcnError, require_range
from hfcn.pipeline.execution.machine import default_jobs
from hfcn.pipeline.execution.pool import side_by_side
from hfcn.pipeline.execution.progress import progress_bar
from hfcn.pipeline.execution.queue import Queue
from hfcn.pipeline.execution.settings import Slurm
from hfcn.pipeline.io.files import atomic

Key = TypeVar("Key")
_GB_PER_CORE = 4
_LEAST_PER_CORE = 10
"""Tasks. With fewer, a job would spend most of its time in the queue and on imports."""


@dataclass(frozen=True)
class Executor:
    """Where tasks run.

    Attributes:
        folder: A study's or a run's, after which their Slurm jobs are named.
        jobs: The most processes, or Slurm jobs, at once.
    """

    folder: Path = Path()
    jobs: int | None = None
    slurm: Slurm | None = None

    def __post_init__(self) -> None:
        require_range("--jobs", 1 if self.jobs is None else self.jobs, 1)

    def for_small_tasks(self) -> "Executor":
        """Turn the executor of a run's folds into one for its scans: no GPU, and here as many as fit."""
        if not self.slurm:
            return Executor(self.folder)
        return replace(self, slurm=replace(self.slurm, gpus=None, memory_gb=None))

    def wait_for_earlier_jobs(self) -> None:
        """Call this before looking at what is done, so that nothing is done twice."""
        for _ in Queue(self.folder).left_over():
            pass

    def run(self, title: str, function: str, tasks: Mapping[Key, tuple]) -> Generator[tuple[Key, Any], None, None]:
        """Do as `side_by_side`, with a progress bar. A fault of the disk is raised, as it would fail every task."""
        if self.slurm and tasks:
            results = self._on_slurm(self.slurm, function, tasks)
        else:
            results = side_by_side(function, tasks, self.jobs or default_jobs())
        with closing(results), progress_bar(title, len(tasks)) as advance:
            for key, result in results:
                if isinstance(result, OSError):
                    raise result
                yield key, result
                advance()

    def _on_slurm(
        self, slurm: Slurm, function: str, tasks: Mapping[Key, tuple]
    ) -> Generator[tuple[Key, Any], None, None]:
        from hfcn.pipeline.execution.slurm import USUAL_JOBS, JobArray, Request  # Local work does without submitit.

        queue, cpus = Queue(self.folder), slurm.cpus or 1
        results = queue.logs / f"results-{uuid.uuid4().hex[:8]}"
        request = Request(cpus, slurm.memory_gb or _GB_PER_CORE * cpus, slurm.gpus or 0)
        most = self.jobs or min(USUAL_JOBS, math.ceil(len(tasks) / (_LEAST_PER_CORE * cpus)))
        array: JobArray[_Task] = JobArray(queue, slurm, request, most, f"{__name__}:run_share", (function, cpus))
        left = {
            str(number): (key, _Task(results / str(number), arguments))
            for number, (key, arguments) in enumerate(tasks.items())
        }

        def arrived() -> Iterator[tuple[Key, Any]]:
            for name in left.keys() & {path.name for path in results.glob("*")}:
                key, task = left.pop(name)
                yield key, pickle.loads(task.result.read_bytes())

        for _ in array.run(lambda: [task for key, task in left.values() if not task.result.exists()]):
            yield from arrived()
        yield from arrived()
        shutil.rmtree(results, ignore_errors=True)
        for _, task in left.values():  # These did not fail: they were never done.
            raise HfcnError(
                f"{array.why_unfinished(task)}, and {len(left)} scans are not done. The same command continues. "
                f"Details: {queue.logs}"
            )


@dataclass(frozen=True, eq=False)
class _Task:
    result: Path
    arguments: tuple


def run_share(tasks: Sequence[_Task], function: str, cpus: int) -> None:
    """Do one Slurm job's tasks."""
    left = {task.result: task.arguments for task in tasks if not task.result.exists()}
    with closing(side_by_side(function, left, cpus)) as results:
        for path, result in results:
            with atomic(path) as partial:
                partial.write_bytes(pickle.dumps(result))
            if isinstance(result, OSError):
                raise result
