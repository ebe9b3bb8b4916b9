"""A user of the private Slurm of `slurm.sh`."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import sysconfig
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path

from tests.support import ROOT, wait_until

NOBODY = 65534
SOURCES = ("conf", "lightning_modules", "models", "pipeline", "transforms")


class Cluster:
    """Runs commands in `folder`. Root hands them to nobody, with copies of what nobody may not be able to read."""

    def __init__(self, folder):
        self.folder, self.python, code = folder, sys.executable, folder / "code"
        shutil.copytree(ROOT / "tests", code / "tests", ignore=shutil.ignore_patterns("pipeline", "__pycache__"))
        self.user = {"user": NOBODY, "group": NOBODY, "extra_groups": []} if os.geteuid() == 0 else {}
        paths = [code]
        if self.user:
            for name in SOURCES:
                shutil.copytree(ROOT / name, code / "hfcn" / name)
            self.python = f"/usr/bin/python{sysconfig.get_python_version()}"
            paths.append(sysconfig.get_path("purelib"))
        self.environment = {
            **os.environ,
            "PATH": f"{folder}/state/bin:/usr/bin:/bin",
            "PYTHONPATH": ":".join(map(str, paths)),
            "SLURM_CONF": f"{folder}/state/slurm.conf",
            "HOME": str(folder),
            "OMP_NUM_THREADS": "1",
        }
        self.program = [self.python, "-c", "from hfcn.pipeline.cli.main import main; raise SystemExit(main())"]
        self.hand_over()

    def hand_over(self):
        if self.user:
            subprocess.run(["chown", "-R", f"{NOBODY}:{NOBODY}", self.folder], check=True)

    def start(self, *command):
        return subprocess.Popen(
            list(map(str, command)),
            cwd=self.folder,
            env=self.environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            start_new_session=True,
            **self.user,
        )

    def run(self, *command, status=0):
        process = self.start(*command)
        output = process.communicate(timeout=900)[0]
        assert process.returncode == status and "Traceback" not in output, output
        return output

    def hfcn(self, *arguments, status=0):
        return self.run(*self.program, *arguments, status=status)

    def jobs(self, states="pending,running,completing"):
        return self.run("squeue", "--noheader", "--array", f"--states={states}", "--format=%i").split()

    def ended(self):
        """List every end of a job, with its `JobState` and the rest."""
        lines = (self.folder / "state/ended.txt").read_text().splitlines()
        return [dict(word.split("=", 1) for word in line.split() if "=" in word) for line in lines]

    def hurry(self):
        """A requeued job would wait for two minutes."""
        for job in self.jobs("pending"):
            self.start("scontrol", "update", f"JobId={job}", "StartTime=now").communicate()


@contextmanager
def running_cluster(packages):
    with tempfile.TemporaryDirectory(prefix="hfcn-slurm-") as folder:
        cluster = Cluster(Path(folder))
        slurm = cluster.start("bash", "code/tests/slurm.sh", "run", packages, "state", _three_free_ports())
        try:
            wait_until((cluster.folder / "state/two.pid").exists, slurm)
            wait_until(lambda: cluster.run("sinfo", "--noheader", "--format=%t").split() == ["idle"], slurm)
            yield cluster
            cluster.run("scancel", "--partition=main")
            wait_until(lambda: not cluster.jobs(), slurm)
        finally:
            os.killpg(slurm.pid, signal.SIGTERM)
            slurm.communicate()


def _three_free_ports():
    for port in range(16820, 17820, 3):
        with ExitStack() as stack:
            probes = [stack.enter_context(socket.socket()) for _ in range(3)]
            try:
                for number, probe in enumerate(probes):
                    probe.bind(("127.0.0.1", port + number))
            except OSError:
                continue
            return port
