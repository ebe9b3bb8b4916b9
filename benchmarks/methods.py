"""A whole run of each method on a small and a large cohort, by command and from Python, and its report alone."""

import os
from contextlib import redirect_stderr
from functools import partial
from pathlib import Path

from benchmarks.timing import command_cost, seconds_of
from benchmarks.tiny_cohort import write_tiny_cohort
from hfcn.pipeline.api import features, train
from hfcn.pipeline.cli.experiment import settings_of
from tests.feature_tables import saved, simulated_tables

_ON_TABLES, _ON_SCANS = ("mpfr", "sae", "mksvm"), ("nhfcn", "whfcn", "lbm", "dmil")


def report(scratch: Path) -> None:
    """`roi` and `vbm` need whole brains: see `linear_methods.py`."""
    print("\nWhole runs under cpu, on one split: by command; from Python, imports done; results and report alone")
    for people in (100, 2000):
        (folder := scratch / f"tables-{people}").mkdir()
        study = features(folder / "study", **saved(folder, simulated_tables(people))).study.root
        for method in _ON_TABLES:
            _time(study, method, f"{people} rows")
    for people in (30, 300):
        study = scratch / f"scans-{people}/study"
        command_cost("preprocess", *write_tiny_cohort(study.with_name("raw"), people), "--study", study)
        for method in _ON_SCANS:
            _time(study, method, f"{people} tiny scans")
        runs = [study / "runs" / method for method in _ON_SCANS]
        print(f"  compare of those four: {command_cost('compare', *runs, '--out', study.with_name('compared'))}")


def _time(study: Path, method: str, size: str) -> None:
    options = ["--config", method, "--config", "cpu"]
    cost = command_cost("train", "--study", study, "--name", method, *options)
    call = partial(train, study, settings_of(options), name=f"{method}-python")
    with Path(os.devnull).open("w") as quiet, redirect_stderr(quiet):
        (whole,) = seconds_of(call)
        (study / f"runs/{method}-python/metrics.json").unlink()
        (results,) = seconds_of(call)
    print(f"  {method}, {size}: {cost}; {whole:.1f} s; {results:.1f} s", flush=True)
