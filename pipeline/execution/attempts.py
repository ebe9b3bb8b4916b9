"""A record of a command that has not succeeded yet, which outlives it and tells what became of it."""

import re
import shlex
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Literal, Self

from hfcn.pipeline.errors import error_text
from hfcn.pipeline.io.files import exclusive, is_locked, read_json, write_json

_typed: ContextVar[str] = ContextVar("typed", default="")


def note_command(arguments: Sequence[str]) -> None:
    """Remember what the user typed, without any password in an address."""
    _typed.set(shlex.join(["hfcn", *(re.sub(r"(://[^/:@]*):[^/]*@", r"\1:PASSWORD@", word) for word in arguments)]))


@dataclass(frozen=True)
class Attempt:
    """A step that is running, or did not reach its end.

    Attributes:
        state: One that is stored as running, and has lost its lock, was stopped.
        command: Empty for a call from Python.
        folder: Where the command was given.
    """

    state: Literal["running", "stopped", "failed"]
    command: str
    folder: str
    reason: str = ""

    @classmethod
    def read(cls, record: Path) -> Self | None:
        if not record.exists():
            return None
        is_running = is_locked(record.with_suffix(".lock"))
        if not record.exists():
            return None
        found = cls(**read_json(record))
        return replace(found, state="stopped") if found.state == "running" and not is_running else found

    def write(self, record: Path) -> None:
        write_json(record, asdict(self))

    @property
    def continuation(self) -> str:
        if not self.command:
            return "repeat the call from Python"
        return self.command if self.folder == str(Path.cwd()) else f"cd {shlex.quote(self.folder)} && {self.command}"


@contextmanager
def attempt(record: Path) -> Iterator[None]:
    """Keep `record` while the block runs, and afterwards unless it succeeds."""
    begun = Attempt("running", _typed.get(), str(Path.cwd()))
    with exclusive(record.parent, record.with_suffix(".lock").name):
        begun.write(record)
        try:
            yield
        except Exception as error:
            with suppress(OSError):  # The disk may be the very cause.
                replace(begun, state="failed", reason=error_text(error)).write(record)
            raise
        record.unlink()
