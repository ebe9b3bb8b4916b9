"""Work as a Slurm job array, through submitit. Each job is one process, which works as this machine would."""

import os
import pkgutil
import re
import shlex
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from submitit import SlurmExecutor
from submitit.core.utils import FailedJobError
from submitit.helpers import Checkpointable, clean_env

from hfcn.pipeline.errors import InputError
from hfcn.pipeline.execution.progress import say
from hfcn.pipeline.execution.queue import INTERRUPTED, Queue
from hfcn.pipeline.execution.settings import Slurm
from hfcn.pipeline.execution.signals import exit_on_sigterm

Item = TypeVar("Item")

USUAL_JOBS, _MOST_JOBS = 100, 1000
_SITE_VARIABLES = ("SLURM_CONF", "SLURM_CLUSTERS")
_SITE_DEFAULTS = ("account", "partition", "qos")
"""Those of `SBATCH_*` that are kept. They become options, since as variables they would win over the user's."""
_MOST_REQUEUES = 20
_WARNING_SECONDS = 90
_SECONDS_FOR_FILES = 90
"""A network file system may hide another node's new file for a minute."""


@dataclass(frozen=True)
class Request:
    """What one job needs. All but `nodes` is for each node."""

    cpus: int
    memory_gb: int
    gpus: int = 0
    tasks: int = 1
    nodes: int = 1


@dataclass
class JobArray(Generic[Item]):
    """Deals items out to jobs, which call `function(their items, *arguments)`, and again if they are requeued.

    Args:
        function: As `module:name`. It must skip the items that are done.
        most: The most jobs to submit.
    """

    queue: Queue
    slurm: Slurm
    request: Request
    most: int
    function: str
    arguments: tuple = ()
    _ids: dict[Item, str] = field(default_factory=dict)

    def submit(self, items: Sequence[Item]) -> None:
        count = min(self.most, _MOST_JOBS, len(items))
        shares = [items[first::count] for first in range(count)]
        executor = self._executor()
        site = {name: os.environ[name] for name in _SITE_VARIABLES if name in os.environ}
        try:
            with clean_env():  # Inside a user's job, Slurm's variables would pass for these jobs' settings.
                os.environ.update(site)
                jobs = executor.map_array(_Call(self.function, self.arguments), shares)
        except FailedJobError as error:
            raise InputError(f"Slurm refused the jobs: {str(error).strip()}") from error
        self._ids |= {item: job.job_id for job, share in zip(jobs, shares, strict=True) for item in share}
        say(f"Submitted to Slurm as {jobs[0].job_id.partition('_')[0]}. To cancel: {self.queue.cancel_command}")

    def run(self, left: Callable[[], Sequence[Item]]) -> Iterator[None]:
        """Submit the items that are `left`, and yield about every second until their jobs have ended."""
        items = left()
        for _ in range(_MOST_REQUEUES):
            if not items:
                return
            self.submit(items)
            try:
                yield from self.queue.until_empty()
            except (KeyboardInterrupt, SystemExit):
                say(f"\nThe Slurm jobs go on. To end them: {self.queue.cancel_command}")
                raise
            deadline = time.monotonic() + _SECONDS_FOR_FILES
            while "COMPLETED" in map(self._state, left()) and time.monotonic() < deadline:
                yield
                time.sleep(1)
            items = [item for item in left() if self._state(item) in INTERRUPTED]

    def why_unfinished(self, item: Item) -> str:
        return self.queue.ending(self._ids[item])

    def _state(self, item: Item) -> str:
        return self.queue.seen.get(self._ids.get(item, ""), "")

    def _executor(self) -> SlurmExecutor:
        slurm, request, logs = self.slurm, self.request, self.queue.logs
        if re.search(r"%[\w%]|['\\\n]", str(logs)):
            raise InputError(
                f"Slurm cannot write logs into {logs}, for the %, ' or \\ in that path. Rename the folder."
            )
        try:  # With exec, and B: below, the warning before the time limit reaches submitit's process alone.
            executor = SlurmExecutor(logs, _MOST_REQUEUES, python=f"exec {shlex.quote(sys.executable)} -P")
        except RuntimeError:
            raise InputError("Slurm's commands are not on the PATH. Run this on the cluster's login node.") from None
        options: dict[str, Any] = {name: os.environ.get(f"SBATCH_{name.upper()}") for name in _SITE_DEFAULTS}
        options["partition"] = (
            (None if request.gpus else slurm.cpu_partition) or slurm.partition or options["partition"]
        )
        options["account"] = slurm.account or options["account"]
        for name, _, value in (option.lstrip("-").partition("=") for option in slurm.options):
            options[name.replace("-", "_")] = value or True
        executor.update_parameters(
            time=slurm.minutes,
            nodes=request.nodes,
            ntasks_per_node=request.tasks,
            cpus_per_task=request.cpus,
            mem=f"{request.memory_gb}G",
            gres=f"gpu:{request.gpus}" if request.gpus else None,
            array_parallelism=_MOST_JOBS,
            setup=slurm.setup,
            wckey=None,
            use_srun=False,
            stderr_to_stdout=True,
            additional_parameters={
                **{name: value for name, value in options.items() if value},
                "job_name": self.queue.name,
                "requeue": True,
                "signal": f"B:USR2@{min(_WARNING_SECONDS, 15 * slurm.minutes)}",
            },
        )
        return executor


@dataclass
class _Call(Checkpointable):
    function: str
    arguments: tuple

    def __call__(self, items: Sequence[Any]) -> None:
        exit_on_sigterm()  # submitit ignores it, and a cancelled job would work on until it is killed.
        pkgutil.resolve_name(self.function)(items, *self.arguments)
