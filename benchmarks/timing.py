"""Time whole commands and calls."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from statistics import median
from typing import NamedTuple

HFCN = Path(sys.executable).with_name("hfcn")


class Cost(NamedTuple):
    """Seconds on the clock, and the peak memory of the largest process."""

    seconds: float
    gigabytes: float

    def __str__(self) -> str:
        return f"{self.seconds:.1f} s, peak {self.gigabytes:.2f} GB"


def command_cost(*arguments: object) -> Cost:
    with tempfile.TemporaryFile() as output:
        start = time.perf_counter()
        process = subprocess.Popen([HFCN, *map(str, arguments)], stdout=output, stderr=output)
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            output.seek(0)
            raise RuntimeError(output.read().decode())
    return Cost(time.perf_counter() - start, usage.ru_maxrss * 1024 / 1e9)


def seconds_of(function: Callable[[], object], times: int = 1) -> list[float]:
    seconds = []
    for _ in range(times):
        start = time.perf_counter()
        function()
        seconds.append(time.perf_counter() - start)
    return seconds


def spread(values: Sequence[float]) -> str:
    return f"{median(values):.2f} ({min(values):.2f} to {max(values):.2f})"
