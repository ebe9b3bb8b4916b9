"""Start-up, and the commands whose time could grow with the study, on tiny simulated scans."""

import os
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from pytorch_lightning import Callback

from benchmarks.alone import run_alone
from benchmarks.timing import command_cost, spread
from benchmarks.tiny_cohort import write_tiny_cohort
from hfcn.lightning_modules.patch_data import PatchData
from hfcn.models.hfcn import HFCN
from hfcn.pipeline.io.files import digest
from hfcn.pipeline.methods.interface import Example, records_of
from hfcn.pipeline.methods.prepared import scan_of
from hfcn.pipeline.preprocess.outcome import stamp_of, stored_outcome
from hfcn.pipeline.study.layout import Study
from hfcn.transforms.chains import augmented_stack

_MADE = 100
_TRAIN = ["--config", "nhfcn", "--config", "cpu", "--model.grid", "[2,2,1]"]


def report(scratch: Path) -> None:
    print("\nStart-up: seconds, median (range) of 5", flush=True)
    arguments = write_tiny_cohort(scratch / "raw", _MADE)
    study = scratch / "study"
    command_cost("preprocess", *arguments, "--study", study)
    for command in (["--help"], ["preprocess", "--help"], ["train", "--help"], ["status", "--study", study]):
        print(
            f"  hfcn {' '.join(map(str, command[:2])):<20}{spread([command_cost(*command).seconds for _ in range(5)])}"
        )
    for people in (150, 15_000):
        _grow(Study.open(study), scratch / "raw", people)
        print(f"{people} preprocessed scans")
        print(f"  preprocess, adding their rows: {command_cost('preprocess', *arguments, '--study', study)}")
        print(f"  preprocess with nothing to do: {command_cost('preprocess', *arguments, '--study', study)}")
        print(f"  status: {command_cost('status', '--study', study)}")
        print(f"  train, from the command to its first step: {_until_first_step(study, scratch):.1f} s")
        (before, after), _ = run_alone(_loader_gigabytes, study)
        print(f"  loader: {before:.3f} GB after its first batch, {after:.3f} GB after an epoch", flush=True)


def _grow(study: Study, raw: Path, people: int) -> None:
    """Add people whose files are links to the first ones', each with a record and a fingerprint of their own."""
    table, random = pd.read_csv(raw / "cohort.csv"), np.random.default_rng(people)
    rows = table.iloc[np.arange(len(table), people) % _MADE]
    names = [f"p{number:05}" for number in range(len(table), people)]
    for name, source in zip(names, rows["participant_id"], strict=True):
        os.link(raw / f"{source}.nii", raw / f"{name}.nii")
        old, new = study.scan_files(source, ""), study.scan_files(name, "")
        new.folder.mkdir(parents=True)
        for pair in zip((old.picture, *old.results().values()), (new.picture, *new.results().values()), strict=True):
            os.link(*pair)
        fingerprint = random.normal(size=np.load(old.fingerprint).shape)
        np.save(new.fingerprint, (fingerprint / np.linalg.norm(fingerprint)).astype(np.float16))
    table = pd.concat([table, rows.assign(participant_id=names, t1=[f"{name}.nii" for name in names])])
    table.to_csv(raw / "cohort.csv", index=False)
    first = stored_outcome(study.scan_files(table["participant_id"].iloc[0], ""))
    assert first
    for name in table["participant_id"]:  # A new link changes the stamp of every name that a file has.
        replace(first, stamp=stamp_of(raw / f"{name}.nii"), content=digest(name)).save(study.scan_files(name, ""))


class FirstStep(Callback):
    """Notes the time after the first step, and fails the run."""

    def __init__(self, path: str) -> None:
        self.path = Path(path)

    def on_train_batch_end(self, *_: object) -> None:
        self.path.write_text(str(time.time()))
        raise RuntimeError("the first step is done")


def _until_first_step(study: Path, scratch: Path) -> float:
    mark, start = scratch / f"first-step-{time.time_ns()}", time.time()
    callback = f'[{{"class_path": "{__name__}.FirstStep", "init_args": {{"path": "{mark}"}}}}]'
    os.environ["PYTHONPATH"] = os.pathsep.join([str(Path(__file__).parents[1]), os.environ.get("PYTHONPATH", "")])
    try:
        command_cost("train", "--study", study, *_TRAIN, "--trainer.callbacks", callback)
    except RuntimeError:
        if not mark.exists():
            raise
    return float(mark.read_text()) - start


def _loader_gigabytes(root: Path) -> tuple[float, float]:
    study = Study.open(root)
    records = records_of(study, study.read_cohort())
    scans = [scan_of(Example(record, 0)) for record in records]
    network = HFCN(torch.from_numpy(study.template.mask.centre_mm()).expand(4, 3), None, 2, width=0.125)
    augmentation = augmented_stack(network.patch_size, shift=2, scale=0.02, mirror=0.5)
    data = PatchData(scans, [], network, augmentation=augmentation, batch_size=5, num_workers=0, seed=0)
    pages = [int(Path("/proc/self/statm").read_text().split()[1]) for _ in data.train_dataloader()]
    return pages[0] * os.sysconf("SC_PAGE_SIZE") / 1e9, max(pages) * os.sysconf("SC_PAGE_SIZE") / 1e9
