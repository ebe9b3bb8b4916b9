"""What every preprocessing chain reports for a scan."""

import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path


@dataclass
class Timed:
    """A scan's CPU seconds by step, its ANTs transforms to the template, and the process's peak memory so far."""

    seconds: dict[str, float] = field(default_factory=dict)
    transforms: list[str] = field(default_factory=list)
    inverse_warp: str = ""
    peak_gb: float = 0

    @contextmanager
    def step(self, name: str) -> Iterator[None]:
        """Time a step, less the steps timed inside it."""
        start = time.process_time() - self.total
        yield
        self.seconds[name] = self.seconds.get(name, 0) + time.process_time() - self.total - start
        self.peak_gb = _peak_gb()

    @property
    def total(self) -> float:
        return sum(self.seconds.values())

    @property
    def registration(self) -> float:
        return sum(self.seconds.get(name, 0) for name in ("pose", "affine", "warp"))


def _peak_gb() -> float:
    """Ask Linux directly: `getrusage` counts the memory of the parent at the time this process was started."""
    status = Path("/proc/self/status")
    found = re.search(r"VmHWM:\s*(\d+) kB", status.read_text() if status.exists() else "")
    return int(found[1]) * 1024 / 1e9 if found else float("nan")
