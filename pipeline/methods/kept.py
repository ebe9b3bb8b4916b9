"""Arrays that are made from one scan and no label, kept in its cache for every later fold and run."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from hfcn.pipeline.execution.executor import Executor
from hfcn.pipeline.io.files import atomic, digest, file_stamp
from hfcn.pipeline.methods.interface import Record
from hfcn.pipeline.study.scan_files import ScanFiles

_RECIPE = 2
"""Raise this with any change to what is kept: prepared scans, descriptors or densities."""


def kept_paths(files: ScanFiles, cache: Path, name: str, count: int) -> list[Path]:
    """The names change with any of the scan's files."""
    key = digest(_RECIPE, [file_stamp(path) for path in files.results().values()])
    return [cache / f"{name}-{key}-{part}.npy" for part in range(count)]


def kept_arrays(
    files: ScanFiles, cache: Path, name: str, count: int, make: Callable[[], Sequence[np.ndarray]]
) -> list[np.ndarray]:
    """Memory-map the arrays, making them first if they are missing or stale."""
    paths = kept_paths(files, cache, name, count)
    if not all(path.exists() for path in paths):
        for stale in set(cache.glob(f"{name}-*")) - set(paths):
            stale.unlink(missing_ok=True)
        for path, array in zip(paths, make(), strict=True):
            with atomic(path) as unfinished:
                np.save(unfinished, np.ascontiguousarray(array))
    return [np.load(path, mmap_mode="r") for path in paths]


def keep_side_by_side(
    function: str, name: str, records: Sequence[Record], executor: Executor, *settings: object
) -> list[Exception]:
    """Call `function(record, *settings)` for each scan that lacks the arrays of this name, and give what went wrong."""

    def lacks(record: Record) -> bool:
        return not kept_paths(record.files, record.cache, name, 1)[0].exists()

    if lacking := list(filter(lacks, records)):
        executor.wait_for_earlier_jobs()
    tasks = {number: (record, *settings) for number, record in enumerate(filter(lacks, lacking))}
    return [error for _, error in executor.run("Preparing", function, tasks) if error]
