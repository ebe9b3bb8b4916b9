"""What an executor runs: `python -m hfcn.pipeline.cli.worker JOB`, or without JOB on each line of standard input."""

import os
import sys
import threading
import traceback
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from queue import SimpleQueue

from hfcn.pipeline.execution.allocator import keep_freed_memory, lasting_imports
from hfcn.pipeline.execution.local import failure_of
from hfcn.pipeline.execution.signals import DISK_FAULTS, exit_on_sigterm


def main(job_files: Iterable[str]) -> None:
    exit_on_sigterm()  # Lightning alone would answer it with exit status 0.
    keep_freed_memory()
    with lasting_imports():  # Not for the loader's processes, which import this module too.
        from hfcn.lightning_modules.ranks import join_ranks
        from hfcn.pipeline.workflows.worker import reason_for, work

    join_ranks()
    for job_file in map(Path, job_files):
        try:
            work(job_file)
        except Exception as error:
            with suppress(OSError), failure_of(job_file).open("x", encoding="utf-8") as file:  # The first rank to fail.
                file.write(reason_for(error))
            with suppress(OSError):
                traceback.print_exc()
            number = getattr(error, "errno", None)
            os._exit(number if number in DISK_FAULTS else 1)  # An orderly exit may wait for the other ranks.


def _from_standard_input() -> Iterator[str]:
    """Read on while a job runs, so that the worker ends with its coordinator."""
    lines: SimpleQueue[str] = SimpleQueue()

    def read() -> None:
        for line in os.fdopen(0, "rb", buffering=0):
            lines.put(os.fsdecode(line.removesuffix(b"\n")))
        os._exit(1)

    threading.Thread(target=read, daemon=True).start()
    return iter(lines.get, None)


if __name__ == "__main__":
    main(sys.argv[1:] or _from_standard_input())
