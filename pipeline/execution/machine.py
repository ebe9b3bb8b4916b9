"""The part of this machine that a process may use."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

OWN_CORES = "HFCN_OWN_CORES"
"""The variable that tells one of several workers its share."""
_BYTES_PER_WORKER = 3 * 2**30


def available_cores() -> int:
    if OWN_CORES in os.environ:
        return int(os.environ[OWN_CORES])
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def default_jobs(*, gpu: bool = False) -> int:
    """One worker a core, as far as memory allows. With `gpu`, so must that of the first GPU, which they would share."""
    memory = min([os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES"), *memory_limits()])
    if gpu and available_cores() > 1:
        import torch  # Slow to import.

        memory = min(memory, torch.cuda.get_device_properties(0).total_memory) if torch.cuda.is_available() else memory
    return max(1, min(available_cores(), memory // _BYTES_PER_WORKER))


def memory_limits(root: Path = Path("/")) -> Iterator[int]:
    """Yield the bytes that this process's control groups allow, which is how Slurm and containers set limits."""
    groups = root / "proc/self/cgroup"
    for line in groups.read_text().splitlines() if groups.exists() else ():
        _, controllers, group = line.split(":", 2)
        for place in (Path(group), *Path(group).parents):
            for name in ("memory.max", "memory.limit_in_bytes"):
                with suppress(OSError, ValueError):  # No such limit, or "max".
                    yield int((root / "sys/fs/cgroup" / controllers / place.relative_to("/") / name).read_text())
