"""A fold of `roi` and of `vbm` on large cohorts, with each scan's features already kept."""

import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.alone import run_alone
from hfcn.pipeline.api import TrainSettings, simulate
from hfcn.pipeline.execution.executor import Executor
from hfcn.pipeline.methods.interface import Context, Example, Start, records_of
from hfcn.pipeline.study.layout import Study
from hfcn.pipeline.tracking.journal import Journal


def report(scratch: Path) -> None:
    """People are two simulated scans' densities under noise. With no signal an SVM is at its slowest."""
    study = Study.open(simulate(scratch / "study", subjects=2, preprocessed=True))
    records, random, examples = records_of(study, study.read_cohort()), np.random.default_rng(0), []
    TrainSettings("vbm").new_method().prepare(records, Executor())
    (kept,) = records[0].cache.glob("grey*")
    print("\nLinear methods, one fold")
    for people in (400, 1500):
        for number in range(len(examples), people):
            (cache := scratch / str(number)).mkdir()
            density = np.load(kept)
            np.save(cache / kept.name, density + random.normal(0, 0.05, density.shape).astype(np.float32))
            volumes = pd.Series(random.normal(size=90), [f"mri/{region} volume" for region in range(90)])
            examples.append(Example(replace(records[0], cache=cache, features=volumes), number % 2))
        for method in ("roi", "vbm"):
            seconds, gigabytes = run_alone(_fit, method, examples, scratch)
            print(f"  {method}, {people} people: {seconds:.1f} s, peak {gigabytes:.1f} GB", flush=True)


def _fit(method: str, examples: list[Example], folder: Path) -> float:
    start, context = (
        time.perf_counter(),
        Context(0, folder, 0, {}, Journal(folder), examples[0].record.template, Start()),
    )
    TrainSettings(method).new_method().fit(examples, [], context)
    return time.perf_counter() - start
