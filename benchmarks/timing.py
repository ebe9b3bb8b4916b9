"""Time whole commands and calls."""

import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from statistics import median
from typing import NamedTuple

HFCN = Path(sys.executable).with_name("hfcn")
# A child's peak starts at its parent's size, so a small process stands between.
_MEASURE = """
import resource, subprocess, sys, time
start = time.perf_counter()
status = subprocess.call(sys.argv[1:], stdout=sys.stderr)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024 / 1e9)
sys.exit(status)
"""


class Cost(NamedTuple):
    """Seconds on the clock, and the peak memory of the largest process."""

    seconds: float
    gigabytes: float

    def __str__(self) -> str:
        return f"{self.seconds:.1f} s, peak {self.gigabytes:.2f} GB"


def command_cost(*arguments: object) -> Cost:
    answer = subprocess.run(
        [sys.executable, "-c", _MEASURE, HFCN, *map(str, arguments)], capture_output=True, text=True
    )
    if answer.returncode:
        raise RuntimeError(answer.stderr)
    return Cost(*map(float, answer.stdout.split()))


def seconds_of(function: Callable[[], object], times: int = 1) -> list[float]:
    seconds = []
    for _ in range(times):
        start = time.perf_counter()
        function()
        seconds.append(time.perf_counter() - start)
    return seconds


def spread(values: Sequence[float]) -> str:
    return f"{median(values):.2f} ({min(values):.2f} to {max(values):.2f})"
