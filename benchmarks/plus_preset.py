"""`hfcn-plus` beside `whfcn` on real scans, under `cpu` with 5 folds. It takes about 90 minutes on one core."""

import os
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks import robustness
from benchmarks.timing import command_cost
from hfcn.pipeline.api import preprocess
from hfcn.pipeline.cohort.table import read_cohort_table
from hfcn.pipeline.evaluation.metrics import estimate_metrics
from hfcn.pipeline.evaluation.paired import delong
from hfcn.pipeline.evaluation.predictions import as_arrays, with_scores
from hfcn.pipeline.io.tables import read_table, write_table
from hfcn.pipeline.study.layout import SCAN_KEY, Study
from hfcn.pipeline.study.run import Run

_METHODS = ("hfcn-plus", "whfcn")


def report(data: Path, scratch: Path) -> None:
    if not data.exists():
        print(f"\nhfcn-plus is left out: there are no real scans in {data}.")
        return
    source = data / "oasis-slabs"
    slabs = preprocess(
        source / "cohort.csv", scratch / "slabs", template=source / "template.nii.gz", aligned=True
    ).study
    compare([_train(slabs, method, method) for method in _METHODS], even_too=True)
    add_shuffled_labels(slabs)
    compare([_train(slabs, "hfcn-plus", "shuffled", "--target", "shuffled")])

    source = data / "ixi-heads/cohort.csv"
    heads = preprocess(source, scratch / "heads", registration=robustness.REGISTRATION).study
    compare(runs := [_train(heads, method, method, "--classes", "younger,older") for method in _METHODS])
    fresh = read_cohort_table(source)[2::5]  # The preset was chosen on the changes of [::5].
    changed = robustness.changed_study(fresh, data / "labelled-brains", scratch / "changed")
    robustness.report(runs, changed)


def add_shuffled_labels(study: Study) -> None:
    cohort = study.read_cohort()
    write_table(study.cohort, cohort.assign(shuffled=np.random.default_rng(0).permutation(cohort["diagnosis"])))


def _train(study: Study, method: str, name: str, *options: str) -> Run:
    before = sum(os.times()[2:4])
    command_cost("train", "--study", study.root, "--name", name, "-c", method, "-c", "cpu", "--folds", 5, *options)
    print(f"\n{study.root.name}, {name}: {(sum(os.times()[2:4]) - before) / 60:.1f} CPU minutes", flush=True)
    return Run(study.runs / name)


def compare(runs: list[Run], *, even_too: bool = False) -> None:
    """Give pooled AUCs, and the first less the second. People with odd numbers helped to choose the preset."""
    tested = [with_scores(read_table(run.predictions, SCAN_KEY)).query("split == 'test'") for run in runs]
    tested = [rows.sort_values("participant_id", ignore_index=True) for rows in tested]
    ids = tested[0]["participant_id"]
    groups = {"all": pd.Series(True, ids.index)} | ({"even": ids.str.contains("[02468]$")} if even_too else {})
    for group, chosen in groups.items():
        arrays = [as_arrays(rows[chosen]) for rows in tested]
        for run, own in zip(runs, arrays, strict=True):
            metrics = estimate_metrics(*own)
            figures = (f"{name} {np.round(metrics[name], 3)}" for name in ("auc", "balanced_accuracy"))
            print(f"  {group} {chosen.sum()}, {run.root.name}:", *figures)
        if len(runs) == 2:
            print(f"  Difference, interval and p: {np.round(delong(arrays[0][0], arrays[0][2], arrays[1][2]), 3)}")
