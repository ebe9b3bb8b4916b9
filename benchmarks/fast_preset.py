"""The AUC of `fast` beside the paper's recipe, with a narrow network on a simulated cohort. It takes about an hour."""

from pathlib import Path

import numpy as np
import pandas as pd
import yaml
from scipy.special import expit

from benchmarks.timing import command_cost
from hfcn.pipeline.api import simulate
from hfcn.pipeline.io.files import read_json
from hfcn.pipeline.io.tables import write_table
from hfcn.pipeline.study.layout import Study

_SIDES = ["train"] * 80 + ["val"] * 20 + ["test"] * 200
_NARROW = {
    "target": "group",
    "classes": "low,high",
    "split": "hard",
    "model": {"width": 0.125, "patches": 24, "heat_maps": False, "pruning": {"patches": 8, "regions": 4}},
    "trainer": {"accelerator": "cpu"},
}


def report(scratch: Path) -> None:
    study = Study.open(simulate(scratch / "study", subjects=len(_SIDES), seed=11, classes="NC,pMCI", preprocessed=True))
    compare(study, scratch)


def compare(study: Study, scratch: Path) -> None:
    """Groups are drawn by chance from the true atrophy, so that they overlap."""
    cohort = study.read_cohort()
    chance = expit(5 * (pd.to_numeric(cohort["atrophy"]) - 0.35))
    groups = np.where(np.random.default_rng(0).random(len(cohort)) < chance, "high", "low")
    write_table(study.cohort, cohort.assign(group=groups))
    write_table(study.splits / "hard.tsv", cohort[["participant_id"]].assign(split=_SIDES))
    (config := scratch / "narrow.yaml").write_text(yaml.safe_dump(_NARROW))
    print("\nSimulated, a narrow network", flush=True)
    for seed in range(3):
        for preset in ("whfcn", "fast"):
            name = f"{preset}-{seed}"
            cost = command_cost(
                "train", "--study", study.root, "-c", config, "-c", preset, "--seed", seed, "--name", name
            )
            auc = read_json(study.runs / name / "metrics.json")["test"]["auc"]["value"]
            print(f"  {preset}, seed {seed}: AUC {auc:.3f}; {cost}", flush=True)
