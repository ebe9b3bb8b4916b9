"""The manual's fenced blocks, and a folder in which to type them."""

import os
import re
import shlex
import shutil
import signal
import socket
import subprocess
import sys
from typing import NamedTuple

import nibabel as nib
import numpy as np
import pandas as pd

from benchmarks.tiny_cohort import write_tiny_cohort
from hfcn.pipeline.io.images import read_volume
from tests.feature_tables import saved, simulated_tables
from tests.imitations import adni_image, adnimerge_rows, write_csv, write_series
from tests.support import ROOT, wait_until

_OF_MAKE = ("MAKEFLAGS", "MAKELEVEL", "ARGS", "CONFIG", "DATA", "DEMO", "STUDY")
"""`make test` would hand these on to the manual's own calls of make."""
_HISTORIES = {
    "NC": {0: "CN"},
    "AD": {0: "Dementia"},
    "sMCI": {0: "MCI", 36: "MCI"},
    "pMCI": {0: "MCI", 24: "Dementia"},
}


class Block(NamedTuple):
    page: str
    heading: str
    language: str
    text: str

    @property
    def file(self):
        """Name the file that a reader saves it as, if it is one."""
        if named := re.match(r"# (\S+\.\w+)\n", self.text):
            return named[1]
        if self.text.startswith("#!") or self.language in ("csv", "yaml"):
            return f"block.{self.language}"
        return None

    @property
    def commands(self):
        pattern = {"sh": r"^[^#\s].*", "console": r"(?<=^\$ ).*"}.get(self.language)
        lines = re.findall(pattern, self.text.replace("\\\n", ""), re.MULTILINE) if pattern else []
        return [re.sub(r" +# .*", "", line) for line in lines]


def read_blocks():
    for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]:
        heading = ""
        for found in re.finditer(r"^#+ ([^\n]*)|^( *)(```|~~~)([^\n]*)\n(.*?)^ *\3", path.read_text(), re.M | re.S):
            heading = (found[1] or heading).replace("`", "")
            if found[3]:
                yield Block(path.name, heading, found[4].strip(), re.sub(f"(?m)^{found[2]}", "", found[5]))


def write_inputs(folder):
    """Write every input that the manual names. The scans are small blocks of brain."""
    write_tiny_cohort(data := folder / "data", 68)
    template, table = nib.load(data / "template.nii"), pd.read_csv(data / "cohort.csv")
    nib.save(template, data / "mean.nii.gz")
    slabs = (1 + np.indices(template.shape)[0] // 13) * (template.get_fdata() > 0)
    nib.save(nib.Nifti1Image(slabs.astype(np.uint8), template.affine), data / "atlas.nii.gz")
    for number, name in enumerate(["head.nii.gz", "scans/001.nii.gz", "scans/002.nii.gz"], start=64):
        (folder / name).parent.mkdir(exist_ok=True)
        nib.save(nib.load(data / table["t1"][number]), folder / name)
    write_series(folder / "dicom-folder", read_volume(data / table["t1"][67]))

    ours, others = table[:56].assign(diagnosis=np.resize(list(_HISTORIES), 56)), table[56:64]
    write_csv(data / "cohort.csv", ours)
    write_csv(data / "other.csv", others)
    write_csv(folder / "new.csv", others := others.assign(t1="data/" + others["t1"]))
    write_csv(folder / "cohort.csv", others[:2].assign(participant_id=["002_S_9001", "002_S_9002"], session_id="bl"))
    visits = []
    for rid, person in enumerate(ours.itertuples(), start=1):
        shutil.copy(data / person.t1, adni_image(data / "ADNI", rid))
        phase = "ADNI1" if rid <= 40 else "ADNI2"
        visits += adnimerge_rows(rid, _HISTORIES[person.diagnosis], ORIGPROT=phase, MMSE=30 - rid % 8)
    write_csv(data / "ADNI/ADNIMERGE.csv", visits)

    tables = simulated_tables()
    tables["labels"]["adas13"] = np.random.default_rng(0).integers(5, 40, len(tables["labels"]))
    saved(folder, tables | {"thickness": tables["uptake"]})
    saved(folder / "new", simulated_tables(3, seed=9, prefix="new"))


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def _answers(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


class Desk:
    """A reader's shell in `folder`. `user` has `Popen`'s keywords for being someone else."""

    def __init__(self, folder, environment=os.environ, user=None):
        self.folder, self.user, self.port = folder, user or {}, free_port()
        self.environment = {name: value for name, value in environment.items() if name not in _OF_MAKE}

    def clone(self):
        subprocess.run(["git", "clone", "--quiet", ROOT, self.folder], check=True)
        self.environment.pop("PYTHONPATH", None)

    def install(self, shim, python=sys.executable):
        """Look like a checkout after `make install`, in which `hfcn` is a shell script."""
        for name in ("Makefile", "pyproject.toml", "constraints.txt"):
            shutil.copy(ROOT / name, self.folder)
        (programs := self.folder / ".venv/bin").mkdir(parents=True)
        for name, script in {"hfcn": shim, "python": f'exec {shlex.quote(python)} "$@"'}.items():
            (programs / name).write_text(f"#!/bin/bash\n{script}\n")
            (programs / name).chmod(0o755)
        (self.folder / ".venv/installed").touch()
        self.environment |= {"PATH": f"{programs}:{self.environment['PATH']}", "PORT": str(self.port)}

    def run(self, command, *, serves=False):
        """Give what a command prints. One that `serves` is ended once it takes calls."""
        process = subprocess.Popen(
            ["bash", "-ec", command],
            cwd=self.folder,
            env=self.environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            start_new_session=True,
            **self.user,
        )
        try:
            if serves:
                wait_until(lambda: _answers(self.port), process)
                os.killpg(process.pid, signal.SIGTERM)
            output = process.communicate(timeout=3600)[0]
        finally:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGTERM)
        print(f"$ {command}\n{output}")
        assert serves or process.returncode == 0, command
        assert not re.search("^(failed: |Traceback)", output, re.MULTILINE), command
        return output
