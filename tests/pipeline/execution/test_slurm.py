import json
import os
import shlex
import signal
import time
from collections import Counter

import pytest

from benchmarks.tiny_cohort import write_tiny_cohort
from tests.callbacks import option
from tests.cluster import running_cluster
from tests.support import read_tsv, tracked, wait_until

RAW = ["raw/cohort.csv", "--template", "raw/template.nii", "--aligned", "true", "--registration.engine", "none"]
TRAIN = ["train", "--config", "code/tests/minute.yaml", "--folds", 2, "--model.heat_maps", "false"]


@pytest.fixture(scope="module")
def cluster():
    if "HFCN_SLURM" not in os.environ:
        pytest.skip("needs Slurm's packages: see CONTRIBUTING.md")
    with running_cluster(os.environ["HFCN_SLURM"]) as cluster:
        (cluster.folder / "cluster.yaml").write_text("slurm: {partition: main, minutes: 20, memory_gb: 4, cpus: 1}\n")
        yield cluster


@pytest.fixture(scope="module")
def study(cluster):
    """Preprocessed by an array whose coordinator is killed while the jobs wait, and is then started again."""
    command = ["preprocess", *write_tiny_cohort(cluster.folder / "raw", 20), "--config", "cluster.yaml", "--jobs", 3]
    (cluster.folder / "raw/p00019.nii").write_text("no image")
    cluster.hand_over()
    first = cluster.start(*cluster.program, *command, "--slurm.options", "[hold]")
    while "Submitted" not in (line := first.stdout.readline()):
        assert line
    os.killpg(first.pid, signal.SIGKILL)
    assert "running  scans" in (status := cluster.hfcn("status")) and "3 pending" in status
    second = cluster.start(*cluster.program, *command)
    while "earlier command" not in (line := second.stdout.readline()):
        assert line
    cluster.run("scontrol", "release", ",".join(cluster.jobs()))
    assert "19 scans passed and 1 failed" in second.communicate()[0] and second.returncode == 3
    assert [job["JobState"] for job in cluster.ended()] == ["COMPLETED"] * 3
    return cluster.folder / "study"


@pytest.fixture(scope="module")
def local_run(cluster, study):
    cluster.hfcn(*TRAIN, "--name", "local")
    return study / "runs/local"


def follow(cluster, process):
    while process.poll() is None:
        cluster.hurry()
        time.sleep(1)
    output = process.communicate()[0]
    assert process.returncode == 0, output
    return output


def test_an_array_of_scans_gives_what_this_machine_gives(cluster, study):
    cluster.hfcn("preprocess", *RAW, "--study", "here", "--jobs", 1, status=3)
    assert read_tsv(study / "scans.tsv").equals(read_tsv(cluster.folder / "here/scans.tsv"))


def test_folds_outlive_their_coordinator_a_time_limit_and_preemption(cluster, study, local_run):
    (plan := cluster.folder / "plan").write_text("hang")
    command = [*cluster.program, *TRAIN, "--name", "far", "--config", "cluster.yaml", *option("Fault", plan=plan)]
    earlier, first = len(cluster.ended()), cluster.start(*command, "--slurm.cpus", 2)
    wait_until(lambda: len(list(cluster.folder.glob("hanging fold-*"))) == 2, first)
    first.terminate()
    assert "The Slurm jobs go on" in first.communicate()[0] and first.returncode == 143
    status = cluster.hfcn("status")
    assert "running  run far: 0 of 2 folds done" in status and "fold 1: joint, epoch 2" in status
    assert {run.info.status for run in tracked(study, "far")[1]} == {"RUNNING"}

    second, (one, other) = cluster.start(*command), cluster.jobs()
    node = cluster.run("squeue", "--noheader", f"--jobs={other}", "--format=%N").strip()
    cluster.run("srun", "--partition=urgent", f"--nodelist={node}", "--cpus-per-task=2", "--mem=1", "true")
    cluster.run("scancel", "--batch", "--signal=USR2", one)  # What Slurm sends before the time limit.
    wait_until(lambda: len(cluster.jobs("pending")) == 2, second)
    plan.write_text("")
    assert "Submitted" not in follow(cluster, second)

    ends = Counter(job["JobState"] for job in cluster.ended()[earlier:] if job["Partition"] == "main")
    assert ends["COMPLETED"] == 2 and ends.total() == 4
    assert (study / "runs/far/predictions.tsv").read_text() == (local_run / "predictions.tsv").read_text()
    assert {run.info.status for run in tracked(study, "far")[1]} == {"FINISHED"}


def test_two_nodes_in_a_users_own_script_give_what_they_give_in_a_submitted_job(cluster, study):
    command = [*TRAIN[:3], "--model.heat_maps", "false"]
    script = shlex.join([*cluster.program, *command, "--name", "nodes", "--trainer.num_nodes", "2"])
    cluster.run("sbatch", "--wait", "--nodes=2", "--mem=1", "--output=own.log", f"--wrap={script}")
    assert "ranks: 2" in (cluster.folder / "own.log").read_text()
    cluster.hfcn(*command, "--name", "ranks", "--trainer.num_nodes", 2, "--config", "cluster.yaml")
    assert (study / "runs/nodes/predictions.tsv").read_text() == (study / "runs/ranks/predictions.tsv").read_text()


def test_predict_scores_on_slurm_as_it_does_here(cluster, local_run):
    command = ["predict", local_run, "raw/p00000.nii", "raw/p00001.nii", "--jobs", 1]
    cluster.hfcn(*command, "--out", "near")
    assert cluster.hfcn(*command, "--out", "far", "--config", "cluster.yaml").count("Submitted") == 2
    assert (cluster.folder / "far/predictions.tsv").read_text() == (cluster.folder / "near/predictions.tsv").read_text()
    assert len(list((cluster.folder / "far/pages").iterdir())) == 2


def test_an_experiment_queues_all_its_runs_before_it_follows_the_first(cluster, study):
    cells = [{"row": f"Seed {seed}", "train": f"--config lbm --model.patches 2 --seed {seed}"} for seed in (0, 1)]
    (cluster.folder / "seeds.yaml").write_text(json.dumps({"title": "Seeds", "cells": cells}))
    output = cluster.hfcn("experiment", "seeds.yaml", "--config", "cluster.yaml", "--jobs", 1)
    before, _, after = output.partition("Run 1 of 2")
    assert (before.count("Submitted"), after.count("Submitted")) == (3, 0)  # The descriptors, and a fold of each.
    assert "Page: " in after and "\nfailed: " not in output


def test_a_cancelled_job_and_a_refused_one_say_so(cluster, study):
    assert "Invalid partition" in cluster.hfcn(*TRAIN, "--name", "no", "--slurm.partition", "none", status=2)
    held = cluster.start(*cluster.program, *TRAIN, "--name", "no", "--slurm.cpus=1", "--slurm.options", "hold")
    while "To cancel" not in (line := held.stdout.readline()):
        assert line
    cluster.run(*line.partition("To cancel: ")[2].split())
    assert "was cancelled" in held.communicate()[0] and held.returncode == 1
    assert "failed   run no" in cluster.hfcn("status")


def test_scans_of_a_cancelled_job_are_still_to_do_and_have_not_failed(cluster, study):
    held = cluster.start(*cluster.program, "preprocess", *RAW, "--study", "cancelled", "--slurm.options", "hold")
    while "To cancel" not in (line := held.stdout.readline()):
        assert line
    cluster.run(*line.partition("To cancel: ")[2].split())
    assert "20 scans are not done" in held.communicate()[0] and held.returncode == 1
    assert "0 passed, 0 failed, 20 to do" in cluster.hfcn("status", "--study", "cancelled")


def test_a_run_whose_jobs_are_cancelled_after_its_command_was_closed_is_killed_in_mlflow(cluster, local_run):
    held = cluster.start(*cluster.program, *TRAIN, "--name", "left", "--slurm.cpus=1", "--slurm.options", "hold")
    while "pending" not in (line := held.stdout.readline()):
        assert line
    held.terminate()
    cluster.run(*held.communicate()[0].partition("To end them: ")[2].split())
    assert "stopped  run left" in cluster.hfcn("status")
    assert [run.info.status for run in tracked(local_run.parents[1], "left")[1]] == ["KILLED"]


def test_a_read_only_study_gives_a_clear_error_and_its_status(cluster, study):
    cluster.run("chmod", "-R", "a-w", study)
    try:
        assert "Permission denied" in cluster.hfcn(*TRAIN, "--name", "shut", status=1)
        assert "19 passed, 1 failed" in cluster.hfcn("status")
    finally:
        cluster.run("chmod", "-R", "u+w", study)
