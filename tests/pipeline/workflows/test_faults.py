import errno
import os
import random
import resource
import signal
import subprocess
import time
from contextlib import suppress
from functools import partial

import pytest
import torch

from benchmarks.tiny_cohort import write_tiny_cohort
from hfcn.pipeline.execution.machine import memory_limits
from hfcn.pipeline.io.files import atomic
from hfcn.pipeline.methods.checkpoints import Checkpoints
from tests.callbacks import IMPORTABLE, option
from tests.support import HFCN, MINUTE, hfcn, start_hfcn, tracked, wait_until

TRAINING = [*MINUTE, "--folds", 2, "--model.heat_maps", "false"]


@pytest.fixture(scope="module")
def undisturbed(tiny_study):
    hfcn("train", "--study", tiny_study, "--name", "calm", *TRAINING)
    return tiny_study / "runs/calm"


def contents(folder, *patterns):
    paths = (path for pattern in patterns for path in folder.glob(pattern))
    return {path.relative_to(folder): path.read_bytes() for path in paths if not path.name.startswith(".")}


def stamps(folder, pattern="**/*"):
    found = {}
    with suppress(FileNotFoundError):  # It is being written.
        for path in folder.glob(pattern):
            found[path] = path.stat().st_mtime_ns
    return found


def kill_at_random(command, folder, finished, kills, most_changes, seed):
    """Kill the command after a random number of writes and a random wait, so that no kill is spent on its imports.

    Files that match `finished` must never be written again.
    """
    draw, kept = random.Random(seed), {}
    for _ in range(kills):
        seen, process = stamps(folder), start_hfcn(*command)
        for _ in range(draw.randint(1, most_changes)):
            wait_until(lambda seen=seen: stamps(folder) != seen, process)
            seen = stamps(folder)
        time.sleep(draw.uniform(0, 0.03))
        number = draw.choice([signal.SIGKILL, signal.SIGTERM])
        draw.choice([os.kill, os.killpg])(process.pid, number)
        assert "Traceback" not in process.communicate()[1]
        assert process.returncode in (-number, 128 + number)
        assert kept.items() <= (kept := stamps(folder, finished)).items()
    hfcn(*command)
    assert kept and kept.items() <= stamps(folder, finished).items()


def test_preprocessing_killed_at_random_loses_nothing(tmp_path):
    command = ["preprocess", *write_tiny_cohort(tmp_path / "raw", 40), "--jobs", 1, "--study"]
    kill_at_random([*command, tmp_path / "killed"], tmp_path / "killed", "sub-*/anat/[!.]*.json", 12, 7, seed=0)
    hfcn(*command, tmp_path / "calm")
    results = ("*.tsv", "sub-*/anat/*")
    assert contents(tmp_path / "killed", *results) == contents(tmp_path / "calm", *results)


def test_training_killed_at_random_ends_as_if_undisturbed(tiny_study, undisturbed):
    run = tiny_study / "runs/killed"
    command = ["train", "--study", tiny_study, "--name", "killed", *TRAINING]
    kill_at_random(command, run / "work", "fold-*/[!.]*.safetensors", 9, 12, seed=1)
    results = ("*.tsv", "model/fold-*/*")
    assert contents(run, *results) == contents(undisturbed, *results)
    assert not list(run.rglob(".*.*"))
    assert [found.info.status for found in tracked(tiny_study, "killed")[1]] == ["FINISHED"] * 3


def test_prediction_killed_at_random_loses_nothing(tiny_study, undisturbed, tmp_path):
    command = ["predict", undisturbed, tiny_study.parent / "raw/cohort.csv", "--jobs", 1, "--out"]
    hfcn(*command, tmp_path / "calm")
    answers = tmp_path / "killed/work/answers"
    kill_at_random([*command, tmp_path / "killed"], answers, "[!.]*.json", 5, 3, seed=2)
    results = ("predictions.tsv", "maps/*", "pages/*")
    assert contents(tmp_path / "killed", *results) == contents(tmp_path / "calm", *results)


def test_simulation_killed_at_random_loses_nothing(tmp_path):
    command = ["simulate", "--subjects", 6, "--voxel_mm", 3, "--jobs", 1]
    kill_at_random([*command, tmp_path / "killed"], tmp_path / "killed", "truth/[!.]*.json", 4, 2, seed=3)
    hfcn(*command, tmp_path / "calm")
    assert contents(tmp_path / "killed", "*.*", "truth/*") == contents(tmp_path / "calm", "*.*", "truth/*")


def test_status_follows_a_run_through_faults_that_leave_its_result_unchanged(tiny_study, undisturbed, tmp_path):
    (plan := tmp_path / "plan").write_text("hang")
    command = ["train", "--study", tiny_study, "--name", "faults", *TRAINING, *option("Fault", plan=plan)]
    status, work = partial(hfcn, "status", "--study", tiny_study), tiny_study / "runs/faults/work"

    def states():
        return [found.info.status for found in tracked(tiny_study, "faults")[1]]

    process = start_hfcn(*command, env=IMPORTABLE)
    wait_until(lambda: (tmp_path / "hanging fold-0").exists(), process)
    assert "running  run faults: 0 of 2 folds done\n           fold 0: joint, epoch 2" in status().stdout
    assert "another hfcn command" in hfcn(*command, env=IMPORTABLE, status=2).stderr
    process.kill()
    process.communicate()
    assert states() == ["RUNNING"] * 2
    assert "stopped  run faults" in status().stdout and states() == ["KILLED"] * 2

    last = work / "fold-0/joint/last.ckpt"
    last.write_bytes(last.read_bytes()[:5000])
    plan.write_text("gpu")
    stderr = hfcn(*command, env=IMPORTABLE, status=1).stderr
    assert "the GPU ran out of memory" in stderr and states() == ["FAILED"] * 2
    assert "joint    epoch   2" in stderr and "epoch   1" not in stderr
    failed = status().stdout
    assert "failed   run faults" in failed and "the GPU ran out of memory" in failed

    plan.write_text("")
    continuation = failed.partition("To continue: ")[2].splitlines()[0]
    environment = IMPORTABLE | {"PATH": f"{HFCN.parent}:{os.environ['PATH']}"}
    subprocess.run(continuation, shell=True, check=True, env=environment, capture_output=True)
    assert (work.parent / "predictions.tsv").read_text() == (undisturbed / "predictions.tsv").read_text()
    assert "done     run faults: test AUC" in status().stdout


def with_files_up_to(size):
    """Stands in for a full disk."""
    return partial(resource.setrlimit, resource.RLIMIT_FSIZE, (size, size))


def test_a_disk_that_takes_no_more_stops_the_work_clearly_and_it_continues_later(tiny_study, undisturbed, tmp_path):
    command = ["train", "--study", tiny_study, "--name", "full", *TRAINING]
    stderr = hfcn(*command, status=1, preexec_fn=with_files_up_to(100_000)).stderr
    assert "fold 0 failed" in stderr and "File too large" in stderr
    hfcn(*command)
    assert (tiny_study / "runs/full/predictions.tsv").read_text() == (undisturbed / "predictions.tsv").read_text()

    command = ["preprocess", *write_tiny_cohort(tmp_path / "raw", 2), "--study", tmp_path / "study"]
    assert "File too large" in hfcn(*command, status=1, preexec_fn=with_files_up_to(70_000)).stderr
    assert "2 scans passed" in hfcn(*command).stdout


def test_a_write_that_left_nothing_is_not_taken_as_a_result(tmp_path):
    with pytest.raises(OSError) as raised, atomic(tmp_path / "affine.mat") as partial_file:
        partial_file.touch()
    assert (raised.value.errno, raised.value.filename) == (errno.ENOSPC, str(tmp_path / "affine.mat"))
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("damage", [lambda old: b"", lambda old: old[:-9], lambda old: old[:2000] + b"x" + old[2001:]])
def test_a_damaged_checkpoint_falls_back_to_the_one_before(tmp_path, damage):
    checkpoints = Checkpoints(tmp_path)
    for epoch in range(3):
        checkpoints.save_checkpoint({"epoch": epoch, "weights": torch.zeros(1000)}, tmp_path / "last.ckpt")
    last = checkpoints.newest_whole()
    assert torch.load(last)["epoch"] == 2
    last.write_bytes(damage(last.read_bytes()))
    assert torch.load(checkpoints.newest_whole())["epoch"] == 1


@pytest.mark.parametrize(
    ("line", "file"), [("0::/job/step", "job/memory.max"), ("4:memory:/job/step", "memory/job/memory.limit_in_bytes")]
)
def test_a_jobs_memory_limit_is_found_in_either_kind_of_control_group(tmp_path, line, file):
    for name, text in {
        "proc/self/cgroup": line,
        f"sys/fs/cgroup/{file}": "123\n",
        "sys/fs/cgroup/memory.max": "max",
    }.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert list(memory_limits(tmp_path)) == [123]
