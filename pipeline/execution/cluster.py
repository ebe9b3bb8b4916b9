"""Run the jobs of training on Slurm."""

from collections.abc import Callable, Sequence
from pathlib import Path

from hfcn.pipeline.execution.local import LOG, JobFiles, Ranks, failure_of, read_failure, run_share
from hfcn.pipeline.execution.queue import Queue
from hfcn.pipeline.execution.settings import Slurm
from hfcn.pipeline.execution.slurm import USUAL_JOBS, JobArray, Request

_GB_PER_DEVICE, _CORES_PER_DEVICE = 16, 4


class SlurmWorkers:
    """Has the calls of `LocalWorkers`. Its jobs go on when this process ends.

    Args:
        on_patches: The method is a network that gains from several cores.
    """

    def __init__(self, folder: Path, ranks: Ranks, most: int | None, slurm: Slurm, *, on_patches: bool) -> None:
        request = Request(
            cpus=slurm.cpus or (_CORES_PER_DEVICE if on_patches else 1),
            memory_gb=slurm.memory_gb or _GB_PER_DEVICE * ranks.devices,
            gpus=(slurm.gpus or ranks.devices) if ranks.on_gpu else 0,
            tasks=ranks.devices,
            nodes=ranks.nodes,
        )
        function = f"{run_share.__module__}:{run_share.__name__}"
        self._array: JobArray[JobFiles] = JobArray(
            Queue(folder), slurm, request, most or USUAL_JOBS, function, (folder, ranks)
        )
        self.logs = f"{folder / LOG} and {Queue(folder).logs}"

    def submit(self, jobs: Sequence[JobFiles]) -> None:
        """Start the jobs, and do not wait for them."""
        self._array.submit(_cleared(jobs))

    def run(self, jobs: Sequence[JobFiles], watch: Callable[[], None]) -> dict[JobFiles, str]:
        _cleared(jobs)
        for _ in self._array.run(lambda: [job for job in jobs if not job.done.exists()]):
            watch()
        reasons = {job: read_failure(job.job) for job in jobs if not job.done.exists()}
        explained_first = sorted(reasons, key=lambda job: not reasons[job])
        return {job: reasons[job] or self._array.why_unfinished(job) for job in explained_first}

    def close(self) -> None:
        return


def _cleared(jobs: Sequence[JobFiles]) -> Sequence[JobFiles]:
    for job in jobs:
        failure_of(job.job).unlink(missing_ok=True)
    return jobs
