"""The loader, each stage of the full-size network, and the paper's recipe against `fast`, summed from timed epochs."""

from itertools import pairwise
from pathlib import Path

import pandas as pd
import torch

from benchmarks.alone import run_alone
from benchmarks.timing import command_cost, seconds_of, spread
from hfcn.lightning_modules.patch_data import PatchStacks
from hfcn.pipeline.api import simulate
from hfcn.pipeline.cli.train import parse
from hfcn.pipeline.execution.allocator import keep_freed_memory
from hfcn.pipeline.io.tables import write_table
from hfcn.pipeline.locations.grid import grid_locations
from hfcn.pipeline.methods.interface import records_of
from hfcn.pipeline.methods.prepared import scan_of
from hfcn.pipeline.study.layout import Study
from hfcn.pipeline.tracking.journal import Journal
from hfcn.transforms.chains import augmented_stack

_SIDES = ["train"] * 15 + ["val"] * 2
_TIMED = {"initial": 2, "patch": 2, "region": 6, "subject": 6, "joint": 2, "heat": 2}
"""Epochs to run. The last stands for all later ones, so it must come after `fast` has made its views."""


def report(scratch: Path) -> None:
    """Validation and batch-norm statistics take 2 people each: as many for 15 as 50 are for the paper's 385."""
    study = Study.open(simulate(scratch / "study", subjects=len(_SIDES), preprocessed=True))
    write_table(study.splits / "timed.tsv", study.read_cohort()[["participant_id"]].assign(split=_SIDES))
    milliseconds, _ = run_alone(_loader_milliseconds, study)
    print(f"\nLoader, one thread: {spread(milliseconds)} ms for a person's 120 augmented patches", flush=True)
    totals = {preset: _recipe(study, preset) for preset in ("nhfcn", "fast")}
    whole, without_heat = (
        totals["nhfcn"][parts].sum() / totals["fast"][parts].sum() for parts in (slice(None), slice(-1))
    )
    print(f"  fast is {whole:.1f} times as fast, and {without_heat:.1f} times without heat maps")


def _recipe(study: Study, preset: str) -> pd.Series:
    """Give the seconds of a whole run, by stage, after those that it spends outside its epochs."""
    options = ["--config", "nhfcn", "--config", preset, "--split", "timed", "--test", "false"]
    short = [f"--model.stages.{stage}.epochs={epochs}" for stage, epochs in _TIMED.items()]
    cost = command_cost(
        "train", "--study", study.root, "--name", preset, *options, *short, "--data.statistics_people=2"
    )
    events = [event for event in Journal(study.runs / preset / "work/fold-0").read_new() if "metrics" in event]
    last = {after["stage"]: after["time"] - before["time"] for before, after in pairwise(events)}
    stages = parse(options)["model"]["stages"]
    rest = {stage: last[stage] * (stages[stage]["epochs"] - epochs) for stage, epochs in _TIMED.items()}
    seconds = pd.Series({"timed": cost.seconds, **rest})
    print(f"{preset}, 15 people: the shortened run took {cost}; the whole would take {seconds.sum() / 60:.1f} minutes")
    print("  Seconds for a later epoch: " + ", ".join(f"{stage} {last[stage]:.2f}" for stage in _TIMED), flush=True)
    return seconds


def _loader_milliseconds(study: Study) -> list[float]:
    keep_freed_memory()
    torch.set_num_threads(1)
    scans = list(map(scan_of, records_of(study, study.read_cohort())))
    locations_mm = torch.from_numpy(grid_locations(study.template, None)[0])
    stacks = PatchStacks(scans, locations_mm, augmented_stack(25, shift=2, scale=0.02, mirror=0.5))
    passes = seconds_of(lambda: [len(stacks[index, 0]) for index in range(len(scans))], 6)
    return [1000 * seconds / len(scans) for seconds in passes[1:]]
