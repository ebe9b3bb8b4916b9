"""What Slurm knows of a folder's jobs. They are found by their name, so no list of them can be lost."""

import os
import re
import shutil
import subprocess
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from hfcn.pipeline.errors import HfcnError
from hfcn.pipeline.execution.progress import say
from hfcn.pipeline.io.files import digest

INTERRUPTED = {"PREEMPTED", "NODE_FAIL", "BOOT_FAIL"}
"""The states of a job that ended through no fault of its own."""
_ENDED = {*INTERRUPTED, "COMPLETED", "CANCELLED", "FAILED", "TIMEOUT", "OUT_OF_MEMORY", "DEADLINE"}
_ENDINGS = {
    "CANCELLED": "was cancelled",
    "OUT_OF_MEMORY": "ran out of memory; raise --slurm.memory_gb",
    "TIMEOUT": "ran out of time; raise --slurm.minutes",
}
_MOST_SECONDS_BETWEEN_QUERIES = 15


@dataclass(frozen=True)
class Queue:
    """The jobs that write into `folder`.

    Attributes:
        seen: The last known state of each job, by its id. Slurm forgets a job some minutes after its end.
    """

    folder: Path
    seen: dict[str, str] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return f"hfcn-{digest(str(self.folder))[:10]}"

    @property
    def logs(self) -> Path:
        return self.folder / "slurm"

    @property
    def cancel_command(self) -> str:
        return f"scancel --name {self.name}"

    def unended(self) -> dict[str, str]:
        """Ask `squeue`. submitit's own states come from accounting, which a cluster need not have."""
        if not shutil.which("squeue"):
            return {}
        command = ["squeue", "--noheader", "--all", "--array", "--states=all", f"--name={self.name}", "--format=%i %T"]
        unfiltered = {name: value for name, value in os.environ.items() if not name.startswith("SQUEUE_")}
        answer = subprocess.run(command, capture_output=True, text=True, env=unfiltered)
        if answer.returncode:
            raise HfcnError(f"Slurm does not answer: {answer.stderr.strip()}.")
        states = dict(re.findall(r"^(\d\S*) (\w+)$", answer.stdout, re.MULTILINE))
        self.seen.update(states)
        return {job: state for job, state in states.items() if state not in _ENDED}

    def activity(self) -> str:
        """Count the jobs that have not ended, or say why that cannot be done. Give "" only if there are none."""
        try:
            counts = Counter(self.unended().values()) if self.logs.exists() else Counter()
        except HfcnError as error:  # Jobs outlast a restart of Slurm's controller.
            return str(error)
        parts = [f"{count} {state.lower()}" for state, count in sorted(counts.items(), reverse=True)]
        return f"Slurm jobs: {', '.join(parts)}." if parts else ""

    def until_empty(self) -> Iterator[None]:
        """Yield about every second while any job has not ended."""
        start, said, next_query = time.monotonic(), "", 0.0
        while True:
            if (now := time.monotonic()) >= next_query:
                next_query = now + min((now - start) / 10, _MOST_SECONDS_BETWEEN_QUERIES)
                if not (news := self.activity()):
                    return
                if news != said:
                    say(said := news)
            yield
            time.sleep(1)

    def left_over(self) -> Iterator[None]:
        """Like `until_empty`, for the jobs of an earlier command. Any new work must wait for them."""
        if self.activity():
            followed = [job for job, state in self.seen.items() if state not in _ENDED]
            say(f"Following the Slurm jobs of an earlier command. To end them: {self.cancel_command}")
            yield from self.until_empty()
            if lost := [job for job in followed if self.seen[job] not in ("COMPLETED", *INTERRUPTED)]:
                raise HfcnError(f"{self.ending(lost[0])}. Repeat the command to try again.")

    def ending(self, job: str) -> str:
        """Say why a job that has ended left work undone. One that is cancelled while it waits just vanishes."""
        state = self.seen.get(job, "")
        usual = f"ended as {state} with work undone" if state in _ENDED else "was cancelled"
        return f"the Slurm job {job} {_ENDINGS.get(state, usual)}"
