"""`hfcn ui`: MLflow's pages for a study."""

import os
import sys
from pathlib import Path
from typing import NoReturn

from hfcn.pipeline.errors import InputError, require_range
from hfcn.pipeline.study.layout import Study
from hfcn.pipeline.tracking.database import database, database_uri
from hfcn.pipeline.tracking.store import study_experiment
from hfcn.pipeline.workflows.killed_runs import mark_killed_runs


def ui(study: Path | str, *, port: int) -> NoReturn:
    """Become an MLflow server that only this machine can reach."""
    require_range("--port", port, 1, 65535)
    mark_killed_runs(opened := Study.open(study))
    root = opened.root
    if not database(root).exists():
        raise InputError(f"{study} has no tracked run yet. Make one with: hfcn train --study {study}")
    # MLflow's front page opens on its tools for language models, which show no runs.
    page = f"http://127.0.0.1:{port}/#/experiments/{study_experiment(root)[1]}/runs?workflowType=machine_learning"
    print(f"In a few seconds, open {page}\nCtrl-C stops the server.", flush=True)
    command = [sys.executable, "-P", "-m", "mlflow", "server", "--backend-store-uri", database_uri(root)]
    options = ["--host", "127.0.0.1", "--port", str(port), "--workers", "1", "--no-serve-artifacts"]
    options += ["--uvicorn-opts", "--log-level warning"]
    environment = {**os.environ, "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    os.execve(sys.executable, [*command, *options], environment)
