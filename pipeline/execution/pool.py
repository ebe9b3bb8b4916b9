"""Many small tasks side by side, in workers that keep their imports. A worker that dies fails only its own task."""

import multiprocessing
import os
import pkgutil
import signal
import threading
from collections.abc import Generator, Iterator, Mapping
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection, wait
from typing import Any, TypeVar

from hfcn.pipeline.errors import HfcnError, error_text
from hfcn.pipeline.execution.allocator import keep_freed_memory, lasting_imports
from hfcn.pipeline.execution.signals import how_it_ended

Key = TypeVar("Key")

# ANTs repeats its results only on one thread and with a seed, both set before it is imported.
ONE_THREAD = {
    "ITK_GLOBAL_DEFAULT_NUMBER_OF_THREADS": "1",
    "ANTS_RANDOM_SEED": "1",
    "OMP_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
}
_STARTING = threading.Lock()


def side_by_side(function: str, tasks: Mapping[Key, tuple], jobs: int) -> Generator[tuple[Key, Any], None, None]:
    """Call a function on each task's arguments, and yield each key with its result or exception as it arrives.

    Args:
        function: As `module:name`. Only the workers import it, each on one thread.
        tasks: Arguments by key.
        jobs: The most workers to run at once. Closing the generator ends them.
    """
    waiting = list(tasks)[::-1]
    workers: list[_Worker] = []
    idle: list[_Worker] = []
    busy: dict[Any, tuple[_Worker, Key]] = {}
    try:
        while waiting or busy:
            while waiting and len(busy) < jobs:
                if not idle:
                    workers.append(_Worker(function))
                    idle.append(workers[-1])
                worker, key = idle.pop(), waiting.pop()
                with suppress(ConnectionError):  # Its end is noticed below.
                    worker.pipe.send(tasks[key])
                busy[worker.pipe] = worker, key
            for pipe in wait(list(busy)):
                worker, key = busy.pop(pipe)
                try:
                    result = worker.pipe.recv()
                    idle.append(worker)
                except (EOFError, ConnectionError):
                    worker.process.join()
                    result = HfcnError(f"its worker {how_it_ended(worker.process.exitcode or 0)}")
                yield key, result
    finally:
        for worker in workers:
            worker.process.kill()
            worker.process.join()


class _Worker:
    def __init__(self, function: str) -> None:
        context = multiprocessing.get_context("spawn")  # A fork hangs after threaded torch work.
        self.pipe, far_end = context.Pipe()
        self.process = context.Process(target=_serve, args=(function, far_end), daemon=True)
        # Before `_serve` it imports the user's script, and with that any library.
        with _STARTING, _environment(ONE_THREAD):
            self.process.start()
        far_end.close()


@contextmanager
def _environment(variables: Mapping[str, str]) -> Iterator[None]:
    before = {name: os.environ[name] for name in variables if name in os.environ}
    os.environ.update(variables)
    try:
        yield
    finally:
        for name in variables:
            del os.environ[name]
        os.environ.update(before)


def _serve(function: str, pipe: Connection) -> None:
    for number in (signal.SIGINT, signal.SIGTERM):  # These are the parent's to handle, and must not fail a task.
        signal.signal(number, signal.SIG_IGN)
    threading.Thread(target=_end_with_parent, daemon=True).start()
    keep_freed_memory()
    with lasting_imports():
        call = pkgutil.resolve_name(function)
    while True:
        arguments = pipe.recv()
        try:
            result = call(*arguments)
        except OSError as error:
            result = error
        except Exception as error:
            result = HfcnError(f"{type(error).__name__}: {error_text(error)}")
        pipe.send(result)


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
