"""The file to which a worker appends its progress, and from which the coordinator reads it."""

import json
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

Event = dict[str, Any]


class Journal:
    """One JSON object a line: an epoch's `metrics`, a `note` for the user, or the `seconds` spent.

    Args:
        mute: Write nothing, as another rank does.
    """

    def __init__(self, folder: Path, *, mute: bool = False) -> None:
        self.path = folder / "journal.jsonl"
        self._mute, self._read_bytes = mute, 0

    def epoch(self, stage: str, epoch: int, metrics: dict[str, float]) -> None:
        self._append({"stage": stage, "epoch": epoch, "metrics": metrics})

    def note(self, text: str) -> None:
        self._append({"note": text})

    @contextmanager
    def timing(self) -> Iterator[None]:
        """Count the time of an attempt, be it finished or stopped."""
        start = time.monotonic()
        try:
            yield
        finally:
            self._append({"seconds": round(time.monotonic() - start, 2)})

    def _append(self, event: Event) -> None:
        if not self._mute:
            with self.path.open("a", encoding="utf-8") as file:  # The first line break ends any line that was cut off.
                file.write("\n" + json.dumps({"time": time.time(), **event}) + "\n")

    def read_new(self) -> list[Event]:
        """Give the events that this object has not given before."""
        if not self.path.exists():
            return []
        with self.path.open("rb") as file:
            file.seek(self._read_bytes)
            whole_lines = [line for line in file if line.endswith(b"\n")]
        self._read_bytes += sum(map(len, whole_lines))
        events = []
        for line in whole_lines:
            with suppress(ValueError):
                events.append(json.loads(line))
        return events
