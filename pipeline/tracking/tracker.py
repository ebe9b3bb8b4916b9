"""Copy a run into MLflow. Only the coordinator does, from files, so an outage loses nothing."""

import time
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from mlflow.entities import Metric, Param

from hfcn.pipeline.io.nested import flattened
from hfcn.pipeline.tracking.journal import Event
from hfcn.pipeline.tracking.store import open_experiment

_IDENTITY_TAG = "hfcn.id"
_RETRY_SECONDS = 60
_METRICS_PER_CALL = 900


class Tracker:
    """One MLflow run, with a nested run for each fold if there are several. Calls wait in order until `flush`.

    Args:
        study_root: Names the experiment, and holds the database unless there is a server.
        tracking_uri: The user's server, if any.
        name: The run's.
    """

    def __init__(self, study_root: Path, tracking_uri: str | None, *, name: str) -> None:
        self._client, self._experiment = open_experiment(study_root, tracking_uri)
        self._name = name
        self._ids: dict[int | None, str] = {}
        self._nested: set[int] = set()
        self._waiting: deque[Callable[[], object]] = deque()
        self._next_try = 0.0
        self.problem = ""

    def has_finished(self, identity: str) -> bool:
        found = self._find(identity)
        return found is not None and found.info.status == "FINISHED"

    def start(
        self, identity: str, settings: Mapping[str, Any], tags: Mapping[str, str], fold: int | None = None
    ) -> None:
        """Open the run, or the nested run of a fold. `identity` finds it again when training is continued."""
        if fold is not None:
            self._nested.add(fold)
            identity = f"{identity}-{fold}"
        values = {name: str(value) for name, value in flattened(settings).items() if value is not None}
        self._waiting.append(partial(self._open, fold, values, {**tags, _IDENTITY_TAG: identity}))

    def log_events(self, events: Sequence[Event], fold: int) -> None:
        points = [
            (f"{event['stage']}/{name}", value, int(event["time"] * 1000), event["epoch"])
            for event in events
            for name, value in event.get("metrics", {}).items()
        ]
        self._log(points, fold if fold in self._nested else None)

    def log_summary(self, summary: Mapping[str, Any], fold: int | None = None) -> None:
        """Log `metrics.json` as `test/auc`, `test/auc_low` and so on; of levels and baselines, the AUC."""
        points = []
        for key, value in flattened(summary).items():
            *path, part = key.split(".")
            if value is not None and (path[0] in ("train", "val", "test") or key.endswith(".auc.value")):
                points.append(
                    ("/".join(path) + ("" if part == "value" else f"_{part}"), value, int(time.time() * 1000), 0)
                )
        self._log(points, fold)

    def log_files(self, paths: Sequence[Path]) -> None:
        self._waiting.extend(partial(self._upload, path) for path in paths)

    def end(self, status: str, fold: int | None = None) -> None:
        """Close a fold's run, or the whole run with any fold still open, as FINISHED, FAILED or KILLED."""
        closing = [*self._nested, None] if fold is None else [*self._nested & {fold}]
        self._nested.difference_update(closing)
        self._waiting.extend(partial(self._close, part, status) for part in closing)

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

    def _open(self, fold: int | None, settings: dict[str, str], tags: dict[str, str]) -> None:
        if fold is not None:
            tags["mlflow.parentRunId"] = self._ids[None]
        name = self._name if fold is None else f"{self._name} fold {fold}"
        run = self._find(tags[_IDENTITY_TAG]) or self._client.create_run(self._experiment, tags=tags, run_name=name)
        self._ids[fold] = run.info.run_id
        self._client.update_run(run.info.run_id, status="RUNNING")
        self._client.log_batch(run.info.run_id, params=[Param(*setting) for setting in settings.items()])

    def _log(self, points: list[tuple[str, float, int, int]], fold: int | None) -> None:
        for start in range(0, len(points), _METRICS_PER_CALL):
            self._waiting.append(partial(self._send, points[start : start + _METRICS_PER_CALL], fold))

    def _send(self, points: list[tuple[str, float, int, int]], fold: int | None) -> None:
        self._client.log_batch(self._ids[fold], metrics=[Metric(*point) for point in points])

    def _upload(self, path: Path) -> None:
        if path.is_dir():
            self._client.log_artifacts(self._ids[None], str(path), path.name)
        else:
            self._client.log_artifact(self._ids[None], str(path))

    def _close(self, fold: int | None, status: str) -> None:
        self._client.set_terminated(self._ids[fold], status)
