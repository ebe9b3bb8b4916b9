"""What tests in several folders share."""

import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd

from hfcn.pipeline.tracking.database import database_uri

ROOT = Path(__file__).parents[1]
REAL_DATA = Path(os.environ.get("HFCN_REAL_DATA", ROOT.parent / "shared/data")).resolve()
HFCN = Path(sys.executable).with_name("hfcn")
TINY = ["--config", ROOT / "tests/tiny.yaml"]
LANDMARKS = ["--config", ROOT / "tests/landmarks.yaml"]
MINUTE = ["--config", ROOT / "tests/minute.yaml"]
SLAB = np.s_[:, :, 70:102]
NO_WARP = ["--aligned", "true", "--registration.engine", "none"]
PLACE_MM = (-56, -30, -2)
"""Where the patients of `focal_study` have lost tissue: the left superior temporal sulcus."""


def hfcn(*arguments, status=0, **options):
    """Run the installed command as a user would."""
    result = subprocess.run([HFCN, *map(str, arguments)], capture_output=True, text=True, timeout=1200, **options)
    assert result.returncode == status, result.stdout + result.stderr
    assert "Traceback" not in result.stderr
    return result


def start_hfcn(*arguments, **options):
    """Start the command in a process group of its own, as a terminal does."""
    return subprocess.Popen(
        [HFCN, *map(str, arguments)],
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # A background job inherits "ignore".
        **options,
    )


def wait_until(condition, process):
    deadline = time.monotonic() + 600
    while not condition():
        assert process.poll() is None, "the process ended first"
        assert time.monotonic() < deadline
        time.sleep(0.02)


def tracked(study, name):
    from mlflow import MlflowClient  # Slow to import.

    client = MlflowClient(database_uri(study))
    experiments = [experiment.experiment_id for experiment in client.search_experiments()]
    return client, client.search_runs(
        experiments, f"attributes.run_name LIKE '{name}%'", order_by=["attributes.start_time"]
    )


def copy_study(study, copy):
    return shutil.copytree(study, copy, ignore=shutil.ignore_patterns("runs", "cache"))


def with_random_classifiers(network):
    """Classifiers start at 0, which would make every score alike."""
    for name, weight in network.named_parameters():
        if "class" in name:
            weight.detach().uniform_(-0.2, 0.2)
    return network


def read_tsv(path):
    return pd.read_csv(path, sep="\t", dtype=str, keep_default_na=False)


def edit_tsv(path, change):
    change(read_tsv(path)).to_csv(path, sep="\t", index=False)
