"""Copy a run into MLflow. Only the coordinator does, from files, so an outage loses nothing."""

import re
import time
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import Any

from mlflow import MlflowClient
from mlflow.entities import Metric, Param
from mlflow.exceptions import MlflowException

from hfcn.pipeline.io.nested import flattened
from hfcn.pipeline.tracking.journal import Event
from hfcn.pipeline.tracking.store import Unreachable, open_experiment

_IDENTITY_TAG = "hfcn.id"
_RETRY_SECONDS = 60
_METRICS_PER_CALL = 900


class Tracker:
    """One MLflow run, with runs nested in it that are known by a `part` of their name. Calls wait until `flush`.

    Args:
        study_root: Names the experiment, and holds the database unless there is a server.
        tracking_uri: The user's server, if any.
        name: The run's.

    Attributes:
        identity: Finds the run again when training is continued.
    """

    identity: str

    def __init__(self, study_root: Path, tracking_uri: str | None, *, name: str) -> None:
        self._open_store = cache(partial(open_experiment, study_root, tracking_uri))
        with suppress(Unreachable):  # It is tried again at each `flush`.
            self._open_store()
        self._name = name
        self._ids: dict[str, str] = {}
        self._parents: dict[str, str] = {}
        self._waiting: deque[Callable[[], object]] = deque()
        self._next_try = 0.0
        self.problem = ""

    @property
    def _client(self) -> MlflowClient:
        return self._open_store()[0]

    @property
    def _experiment(self) -> str:
        return self._open_store()[1]

    def has_finished(self) -> bool:
        with suppress(Unreachable, MlflowException):
            found = self._find(self.identity)
            return found is not None and found.info.status == "FINISHED"
        return False

    def close_abandoned(self, status: str) -> bool:
        """Close whatever of the run is still open. Tell whether this store knows the run."""
        query = f"tags.`{_IDENTITY_TAG}` LIKE '{self.identity}%' AND attributes.status = 'RUNNING'"
        while still_open := self._client.search_runs([self._experiment], query):
            for run in still_open:
                self._client.set_terminated(run.info.run_id, status)
        return self._find(self.identity) is not None

    def is_open(self, part: str) -> bool:
        return part in self._parents

    def start(self, settings: Mapping[str, Any], tags: Mapping[str, str], part: str = "", parent: str = "") -> None:
        """Open the run, or a part that is nested in the run or in another part."""
        self._parents[part] = parent
        values = {name: str(value) for name, value in flattened(settings).items() if value is not None}
        self._waiting.append(partial(self._open, part, parent, values, dict(tags)))

    def log_events(self, events: Sequence[Event], part: str) -> None:
        points = [
            (f"{event['stage']}/{name}", value, int(event["time"] * 1000), event["epoch"])
            for event in events
            for name, value in event.get("metrics", {}).items()
        ]
        self._log(points, part)

    def log_summary(self, summary: Mapping[str, Any], part: str = "") -> None:
        """Log `metrics.json` as `test/auc`, `test/auc_low` and so on; of levels and baselines, the AUC."""
        points = []
        for key, value in flattened(summary).items():
            *path, last = key.split(".")
            if value is not None and (path[0] in ("train", "val", "test") or key.endswith(".auc.value")):
                name = "/".join(re.sub(r"[^\w -]", "_", part) or "_" for part in path)  # MLflow refuses other marks.
                points.append((name + ("" if last == "value" else f"_{last}"), value, int(time.time() * 1000), 0))
        self._log(points, part)

    def log_files(self, paths: Sequence[Path]) -> None:
        self._waiting.extend(partial(self._upload, path) for path in paths)

    def end(self, status: str, part: str = "") -> None:
        """Close a part or the run, with whatever is still open inside it, as FINISHED, FAILED or KILLED."""
        if self._parents.pop(part, None) is not None:
            for inner in [inner for inner, parent in self._parents.items() if parent == part]:
                self.end(status, inner)
            self._waiting.append(partial(self._close, part, status))

    def flush(self, *, last: bool = False) -> bool:
        """Send what waits, and tell whether all of it arrived. After a failure only a `last` call retries at once."""
        if last or time.monotonic() >= self._next_try:
            try:
                while self._waiting:
                    self._waiting[0]()
                    self._waiting.popleft()
            except Exception as error:  # Whatever the store raises, training must go on.
                self.problem = str(getattr(error, "error_code", error))
                self._next_try = time.monotonic() + _RETRY_SECONDS
        return not self._waiting

    def _find(self, identity: str) -> Any:
        found = self._client.search_runs([self._experiment], f"tags.`{_IDENTITY_TAG}` = '{identity}'")
        return found[0] if found else None

    def _open(self, part: str, parent: str, settings: dict[str, str], tags: dict[str, str]) -> None:
        tags[_IDENTITY_TAG], name = f"{self.identity} {part}".strip(), f"{self._name} {part}".strip()
        if part:
            tags["mlflow.parentRunId"] = self._ids[parent]
        run = self._find(tags[_IDENTITY_TAG]) or self._client.create_run(self._experiment, tags=tags, run_name=name)
        self._ids[part] = run.info.run_id
        self._client.update_run(run.info.run_id, status="RUNNING")
        self._client.log_batch(run.info.run_id, params=[Param(*setting) for setting in settings.items()])

    def _log(self, points: list[tuple[str, float, int, int]], part: str) -> None:
        for start in range(0, len(points), _METRICS_PER_CALL):
            self._waiting.append(partial(self._send, points[start : start + _METRICS_PER_CALL], part))

    def _send(self, points: list[tuple[str, float, int, int]], part: str) -> None:
        self._client.log_batch(self._ids[part], metrics=[Metric(*point) for point in points])

    def _upload(self, path: Path) -> None:
        if path.is_dir():
            self._client.log_artifacts(self._ids[""], str(path), path.name)
        else:
            self._client.log_artifact(self._ids[""], str(path))

    def _close(self, part: str, status: str) -> None:
        self._client.set_terminated(self._ids[part], status)
