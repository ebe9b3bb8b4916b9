"""Open MLflow: the study's own database, or a server that the user names."""

import logging
import os
from pathlib import Path
from urllib.parse import urlsplit

from filelock import FileLock
from mlflow import MlflowClient

from hfcn.pipeline.errors import InputError
from hfcn.pipeline.io.files import digest
from hfcn.pipeline.tracking.database import database, database_uri

# By default a server that is down holds up each call for minutes.
_CLIENT_DEFAULTS = {
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "1",
    "MLFLOW_HTTP_REQUEST_TIMEOUT": "20",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
}


class Unreachable(Exception):
    """The store cannot be opened now, but may be later."""


def study_experiment(study_root: Path) -> tuple[MlflowClient, str]:
    """Give a client for the study's own database, and the id of the experiment that is named after the study."""
    logging.getLogger("mlflow").setLevel(logging.CRITICAL)  # It logs a traceback for each error that it raises.
    with FileLock(study_root / ".mlflow.lock"):  # Processes that create a database together crash.
        client = MlflowClient(database_uri(study_root))
        return client, _experiment(client, study_root.name, (study_root / "mlflow-artifacts").as_uri())


def open_experiment(study_root: Path, tracking_uri: str | None) -> tuple[MlflowClient, str]:
    """Like `study_experiment`, but on the user's server if they name one."""
    os.environ.update({**_CLIENT_DEFAULTS, **os.environ})
    uri = tracking_uri or os.environ.get("MLFLOW_TRACKING_URI")
    parts = urlsplit(uri or "")
    shown = parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl()  # Without its password.
    try:
        if not uri:
            return study_experiment(study_root)
        client = MlflowClient(uri)
        return client, _experiment(client, study_root.name, None)
    except Exception as error:  # MLflow's, its database's or the disk's.
        cause = getattr(error, "error_code", type(error).__name__)
        if not uri or parts.hostname:
            raise Unreachable(f"{shown or database(study_root)}: {cause}") from error
        raise InputError(
            f"MLflow at {shown} cannot be used ({cause}). Name a server, such as http://host:5000, or leave out "
            "--tracking_uri and MLFLOW_TRACKING_URI to track in the study."
        ) from error


def _experiment(client: MlflowClient, name: str, artifacts: str | None) -> str:
    found = client.get_experiment_by_name(name)
    if found is None:
        return client.create_experiment(name, artifacts)
    if found.lifecycle_stage == "active" and artifacts in (None, found.artifact_location):
        return found.experiment_id
    # It was deleted, or the study was moved or copied and files must not go to its old place.
    return _experiment(client, f"{name} {digest(artifacts)[:4]}", artifacts)
