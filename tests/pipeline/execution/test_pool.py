import multiprocessing
import os
import signal
import subprocess
import sys
from types import SimpleNamespace

import torch

from hfcn.pipeline.execution.machine import OWN_CORES, default_jobs
from hfcn.pipeline.execution.pool import ONE_THREAD, side_by_side


def test_a_failing_task_fails_alone():
    results = dict(side_by_side("math:sqrt", {"a": (4,), "b": (-1,), "c": (9,)}, jobs=2))
    assert (results["a"], results["c"]) == (2, 3)
    assert "ValueError" in str(results["b"])


def test_a_killed_worker_fails_only_its_own_task():
    results = dict(side_by_side("signal:raise_signal", {1: (signal.SIGKILL,), 2: (signal.SIGINT,)}, jobs=1))
    assert "was killed" in str(results[1])
    assert results[2] is None


def test_workers_are_reused_and_gone_afterwards():
    workers = {pid for _, pid in side_by_side("os:getpid", dict.fromkeys(range(6), ()), jobs=2)}
    assert len(workers) == 2 and os.getpid() not in workers
    assert not workers & {child.pid for child in multiprocessing.active_children()}


def test_workers_have_one_thread_even_if_the_users_script_imports_torch_first(tmp_path):
    (script := tmp_path / "script.py").write_text(
        "import os, torch\n"
        "from hfcn.pipeline.execution.pool import side_by_side\n"
        "seed = os.environ.get('ANTS_RANDOM_SEED')\n"
        "def seen(): return torch.get_num_threads(), seed\n"
        "if __name__ == '__main__':\n"
        "    print(*side_by_side('__main__:seen', {0: ()}, 1), end=' ')\n"
        "    print(os.environ['OMP_NUM_THREADS'], os.getenv('ANTS_RANDOM_SEED'))\n"
    )
    environment = {name: value for name, value in os.environ.items() if name not in ONE_THREAD}
    printed = subprocess.check_output([sys.executable, script], env=environment | {"OMP_NUM_THREADS": "2"}, text=True)
    assert printed == "(0, (1, '1')) 2 None\n"


def test_workers_that_share_a_gpu_fit_in_its_memory(monkeypatch):
    monkeypatch.setenv(OWN_CORES, "64")
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "get_device_properties", lambda _: SimpleNamespace(total_memory=4 * 2**30))
    assert default_jobs(gpu=True) == 1 < default_jobs()
