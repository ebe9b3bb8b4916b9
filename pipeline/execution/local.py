"""Run the jobs of training on this machine, or on the nodes of the Slurm job that this process is in."""

import os
import signal
import subprocess
import sys
import time
import uuid
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path

from hfcn.pipeline.errors import HfcnError
from hfcn.pipeline.execution.machine import OWN_CORES, available_cores
from hfcn.pipeline.execution.signals import how_it_ended
from hfcn.pipeline.io.files import write_text

LOG = "worker.log"
_WORKER = [sys.executable, "-P", "-m", "hfcn.pipeline.cli.worker"]  # -P keeps the user's folder off the import path.
_WATCH_SECONDS, _POLL_SECONDS = 1, 0.01
_RANK_VARIABLES = ("RANK", "LOCAL_RANK", "NODE_RANK", "GROUP_RANK")


@dataclass(frozen=True)
class JobFiles:
    """What a worker reads, and what it writes last."""

    job: Path
    done: Path


def failure_of(job_file: Path) -> Path:
    """Name the file that says why a job's last attempt failed."""
    return job_file.with_name("failure.txt")


def read_failure(job_file: Path) -> str:
    """Give "" if the job has not failed, or the disk took no reason."""
    path = failure_of(job_file)
    return path.read_text(encoding="utf-8") if path.exists() else ""


@dataclass(frozen=True)
class Ranks:
    """The processes that train one network together: one for each device of each node."""

    devices: int = 1
    nodes: int = 1
    on_gpu: bool = False

    @property
    def count(self) -> int:
        return self.devices * self.nodes


class LocalWorkers:
    """Up to `most` workers, which keep their imports from job to job, and share out the cores and GPUs."""

    def __init__(self, folder: Path, ranks: Ranks, most: int = 1) -> None:
        self.logs = folder / LOG
        self._ranks, self._most = ranks, most
        self._workers: dict[int, _Worker] = {}

    def run(self, jobs: Sequence[JobFiles], watch: Callable[[], None]) -> dict[JobFiles, str]:
        """Call `watch` meanwhile. After a failure no further job begins. Give the reason for each that failed."""
        waiting = [job for job in reversed(jobs) if not job.done.exists()]
        busy: dict[int, JobFiles] = {}
        failures: dict[JobFiles, str] = {}
        watched = time.monotonic()
        while busy or (waiting and not failures):
            for slot in range(self._most):
                if slot not in busy and waiting and not failures:
                    busy[slot] = waiting.pop()
                    self._worker(slot).give(busy[slot].job)
            time.sleep(_POLL_SECONDS)
            for slot, job in list(busy.items()):
                ended = self._workers[slot].statuses()
                if job.done.exists():
                    del busy[slot]
                elif ended:
                    self._workers.pop(slot).close()
                    failures[busy.pop(slot)] = _reason(job.job, ended)
            if time.monotonic() > watched + _WATCH_SECONDS:
                watch()
                watched = time.monotonic()
        return failures

    def close(self) -> None:
        while self._workers:
            self._workers.popitem()[1].close()

    def _worker(self, slot: int) -> "_Worker":
        if slot in self._workers and self._workers[slot].statuses():
            self._workers.pop(slot).close()
        if slot not in self._workers:
            self._workers[slot] = _Worker(self.logs, self._ranks, self._environment(slot))
        return self._workers[slot]

    def _environment(self, slot: int) -> dict[str, str]:
        environment = {name: value for name, value in os.environ.items() if name not in _RANK_VARIABLES}
        devices = self._ranks.devices
        if self._most * self._ranks.count > 1:
            environment[OWN_CORES] = str(max(available_cores() // (self._most * devices), 1))
            environment.setdefault("OMP_NUM_THREADS", environment[OWN_CORES])
        if self._most > 1 and self._ranks.on_gpu:
            given = environment.get("CUDA_VISIBLE_DEVICES")
            gpus = given.split(",") if given else list(map(str, range(self._most * devices)))
            environment["CUDA_VISIBLE_DEVICES"] = ",".join(gpus[slot * devices : (slot + 1) * devices])
        return environment


def run_share(jobs: Sequence[JobFiles], folder: Path, ranks: Ranks) -> None:
    """Do one Slurm job's part of a run."""
    with closing(LocalWorkers(folder, ranks)) as workers:
        for reason in workers.run(jobs, lambda: None).values():
            raise HfcnError(reason)


def _reason(job_file: Path, statuses: list[int]) -> str:
    """When one rank is killed, the others report only that they have lost it."""
    status = min(statuses, key=lambda status: (status == 1, status))
    if status > 0 and (reason := read_failure(job_file)):
        return reason
    reason = f"its worker {how_it_ended(status)}"
    with suppress(OSError):
        write_text(failure_of(job_file), reason)
    return reason


class _Worker:
    """Its ranks take job files on their standard input, and end when that closes."""

    def __init__(self, log: Path, ranks: Ranks, environment: Mapping[str, str]) -> None:
        self._meeting = log.with_name(f".ranks-{uuid.uuid4().hex[:8]}")
        shared = {**environment, "WORLD_SIZE": str(ranks.count), "HFCN_MEETING": str(self._meeting)}
        if ranks.nodes > 1:
            cpus = [f"--cpus-per-task={cpus}"] if (cpus := environment.get("SLURM_CPUS_PER_TASK")) else []
            tasks = [f"--nodes={ranks.nodes}", f"--ntasks={ranks.count}", f"--ntasks-per-node={ranks.devices}"]
            starts = [(["srun", *tasks, *cpus, "--kill-on-bad-exit", "--export=ALL", *_WORKER], shared)]
        else:
            if sys.platform == "linux":
                shared.setdefault("GLOO_SOCKET_IFNAME", "lo")
            places = ({"RANK": str(rank), "LOCAL_RANK": str(rank), "NODE_RANK": "0"} for rank in range(ranks.devices))
            starts = [(_WORKER, shared | place) for place in places]
        self._ending = signal.SIGTERM if ranks.nodes > 1 else signal.SIGKILL  # srun has to pass it on.
        with log.open("ab") as output:
            self._processes = [
                subprocess.Popen(command, env=own, stdin=subprocess.PIPE, stdout=output, stderr=output, bufsize=0)
                for command, own in starts
            ]

    def give(self, job_file: Path) -> None:
        failure_of(job_file).unlink(missing_ok=True)
        for process in self._processes:
            assert process.stdin
            with suppress(BrokenPipeError):
                process.stdin.write(bytes(job_file) + b"\n")

    def statuses(self) -> list[int]:
        """Give the exit status of each process that has ended."""
        return [status for process in self._processes if (status := process.poll()) is not None]

    def close(self) -> None:
        for process in self._processes:
            process.send_signal(self._ending)
        for process in self._processes:
            process.communicate()
        with suppress(OSError):
            self._meeting.unlink()
