import os
import signal
import socket
import subprocess
import sys
import urllib.request
from contextlib import contextmanager

import pytest
from mlflow import MlflowClient

from hfcn.pipeline.tracking.journal import Journal
from tests.support import HFCN, TINY, hfcn, start_hfcn, wait_until


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def serving(command, port):
    def answers():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    environment = {**os.environ, "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    server = subprocess.Popen([*command, "--port", str(port)], env=environment, start_new_session=True)
    try:
        wait_until(answers, server)
        yield MlflowClient(f"http://127.0.0.1:{port}")
    finally:
        os.killpg(server.pid, signal.SIGKILL)
        server.wait()


def runs(client):
    return client.search_runs([experiment.experiment_id for experiment in client.search_experiments()])


def test_the_ui_serves_the_studys_runs_and_their_files(simulated_study, holdout_run):
    port = free_port()
    with serving([HFCN, "ui", "--study", simulated_study], port) as client:
        (run,) = [run for run in runs(client) if run.info.run_name == "holdout"]
        address = f"http://127.0.0.1:{port}/get-artifact?path=metrics.json&run_uuid={run.info.run_id}"
        assert urllib.request.urlopen(address).read() == (holdout_run / "metrics.json").read_bytes()


def test_a_named_server_gets_live_curves_and_catches_up_after_an_outage(simulated_study, tmp_path):
    port = free_port()
    server = [sys.executable, "-m", "mlflow", "server", "--host", "127.0.0.1", "--workers", "1"]
    server += ["--backend-store-uri", f"sqlite:///{tmp_path}/server.db", "--artifacts-destination", str(tmp_path)]
    command = [
        "train",
        "--study",
        simulated_study,
        "--name",
        "served",
        "--tracking_uri",
        f"http://me:secret@127.0.0.1:{port}",
        *TINY,
    ]
    command += ["--trainer.max_epochs", 8]
    training = start_hfcn(*command)  # The server is down from the start.
    while "Training goes on" not in (line := training.stderr.readline()):
        assert line
    assert "secret" not in line
    wait_until((simulated_study / "runs/served/work/fold-0/initial/last.ckpt").exists, training)
    os.killpg(training.pid, signal.SIGKILL)
    training.wait()
    assert not any(b"secret" in path.read_bytes() for path in (simulated_study / "runs/served").rglob("*.[jy]*"))

    with serving(server, port) as client:
        training = start_hfcn(*command)
        wait_until(lambda: any("patch/train_loss" in run.data.metrics for run in runs(client)), training)
    assert "MLflow is behind" in training.communicate()[1] and training.returncode == 0

    with serving(server, port) as client:
        hfcn(*command)
        (run,) = runs(client)
        assert run.info.status == "FINISHED" and "test/auc" in run.data.metrics
        assert len({point.step for point in client.get_metric_history(run.info.run_id, "initial/train_loss")}) == 8
        assert "metrics.json" in [file.path for file in client.list_artifacts(run.info.run_id)]


def test_an_address_that_is_no_server_is_refused(simulated_study):
    assert "Name a server" in hfcn("train", "--study", simulated_study, "--tracking_uri", "htp:/x", status=2).stderr


@pytest.mark.parametrize("module", ["workflows.train", "methods.nhfcn"])
def test_telemetry_is_off_before_anything_imports_mlflow(module):
    script = (
        "import os, sys;"
        "sys.addaudithook(lambda event, details: event == 'import' and details[0] == 'mlflow.telemetry'"
        " and print(os.environ.get('MLFLOW_DISABLE_TELEMETRY')));"
        f"import hfcn.pipeline.{module}"
    )
    environment = {name: value for name, value in os.environ.items() if not name.startswith("MLFLOW")}
    assert subprocess.check_output([sys.executable, "-c", script], env=environment, text=True).split() == ["true"]


def test_a_journal_gives_each_whole_event_once(tmp_path):
    journal = Journal(tmp_path)
    journal.note("one")
    with journal.path.open("a") as file:
        file.write('{"note": "tw')
        file.flush()
        assert [event["note"] for event in journal.read_new()] == ["one"]
        file.write('o"}\n')
    assert [event["note"] for event in journal.read_new()] == ["two"]
