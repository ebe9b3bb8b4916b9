"""What Slurm knows of a folder's jobs. They are found by their name, so no list of them can be lost."""

import shutil
import subprocess
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from hfcn.pipeline.errors import HfcnError
from hfcn.pipeline.execution.progress import say
from hfcn.pipeline.io.files import digest

INTERRUPTED = {"PREEMPTED", "NODE_FAIL", "BOOT_FAIL"}
"""The states of a job that ended through no fault of its own."""
_ENDED = {*INTERRUPTED, "COMPLETED", "CANCELLED", "FAILED", "TIMEOUT", "OUT_OF_MEMORY", "DEADLINE"}
_MOST_SECONDS_BETWEEN_QUERIES = 15


@dataclass(frozen=True)
class Queue:
    """The jobs that write into `folder`."""

    folder: Path

    @property
    def name(self) -> str:
        return f"hfcn-{digest(str(self.folder))[:10]}"

    @property
    def logs(self) -> Path:
        return self.folder / "slurm"

    @property
    def cancel_command(self) -> str:
        return f"scancel --name {self.name}"

    def states(self) -> dict[str, str]:
        """Give each job's state by its id. Slurm forgets a job some minutes after its end.

        submitit's own states come from accounting, which a cluster need not have.
        """
        if not shutil.which("squeue"):
            return {}
        command = ["squeue", "--noheader", "--all", "--array", "--states=all", f"--name={self.name}", "--format=%i %T"]
        answer = subprocess.run(command, capture_output=True, text=True)
        if answer.returncode:
            raise HfcnError(f"Slurm does not answer: {answer.stderr.strip()}")
        return dict(line.split() for line in answer.stdout.splitlines())

    def summary(self) -> str:
        """Count the jobs that have not ended, as in "2 running, 3 pending"."""
        return _counted(self.states())

    def is_busy(self) -> bool:
        return self.logs.exists() and bool(self.summary())

    def until_empty(self) -> Iterator[None]:
        """Yield about every second while any job has not ended."""
        start, said, next_query = time.monotonic(), "", 0.0
        while True:
            if (now := time.monotonic()) >= next_query:
                next_query = now + min((now - start) / 10, _MOST_SECONDS_BETWEEN_QUERIES)
                try:
                    if not (counts := self.summary()):
                        return
                    news = f"Slurm jobs: {counts}."
                except HfcnError as error:  # Jobs outlast a restart of Slurm's controller.
                    news = f"{error} Trying again."
                if news != said:
                    say(said := news)
            yield
            time.sleep(1)

    def left_over(self) -> Iterator[None]:
        """Like `until_empty`, for the jobs of an earlier command. Any new work must wait for them."""
        if self.is_busy():
            say(f"Following the Slurm jobs of an earlier command. To end them: {self.cancel_command}")
            yield from self.until_empty()


def _counted(states: dict[str, str]) -> str:
    counts = Counter(state for state in states.values() if state not in _ENDED)
    return ", ".join(f"{count} {state.lower()}" for state, count in sorted(counts.items(), reverse=True))
