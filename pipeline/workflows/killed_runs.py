"""Tell MLflow of the runs whose process was killed before it could."""

import os
from contextlib import suppress

from hfcn.pipeline.execution.attempts import Attempt
from hfcn.pipeline.execution.queue import Queue
from hfcn.pipeline.io.files import is_locked, read_json
from hfcn.pipeline.study.layout import Study
from hfcn.pipeline.study.run import Run
from hfcn.pipeline.tracking.database import database


def mark_killed_runs(study: Study, tracking_uri: str | None = None) -> None:
    """A run that this store does not know, or that cannot be changed now, is left for a later call."""
    if not (tracking_uri or os.environ.get("MLFLOW_TRACKING_URI") or database(study.root).exists()):
        return
    for run in Run.all_in(study):
        if not run.open_in_mlflow.exists() or run.is_finished or is_locked(run.lock):
            continue
        if not Queue(run.work).activity():
            from hfcn.pipeline.tracking.tracker import Tracker  # MLflow takes seconds to import.

            with suppress(Exception):
                tracker = Tracker(study.root, tracking_uri, name=run.root.name)
                tracker.identity = read_json(run.identity)["token"]
                found = Attempt.read(run.attempt)
                if tracker.close_abandoned("FAILED" if found and found.state == "failed" else "KILLED"):
                    run.open_in_mlflow.unlink()
