"""`hfcn preprocess` under each engine, against the stock chain and FireANTs on the same scans, one scan at a time."""

import os
import subprocess
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks import fireants_peer, warps
from benchmarks.overlap import in_template, mean_dice
from benchmarks.timed_scan import Timed
from benchmarks.timing import HFCN
from hfcn.pipeline.cohort.table import read_cohort_table
from hfcn.pipeline.execution.pool import side_by_side
from hfcn.pipeline.workflows.simulate import simulate

TUNED_ON = {"1000", "1001", "1002", "1116"}
ENGINES = ("ants", "torch")
Chains = dict[str, list[Timed]]


def report(data: Path, scratch: Path) -> None:
    if not (peer := find_spec("fireants") is not None):
        print(f"\nFireANTs is left out. To measure it: {fireants_peer.INSTALL}.")
    if data.exists():
        brains = read_cohort_table(data / "labelled-brains/cohort.csv")
        chains = _race(f"{len(brains)} stripped brains", brains, scratch / "brains", stripped=True, peer=peer)
        _report_accuracy(brains, data / "labelled-brains", chains)
        full_size = pd.DataFrame([{"participant_id": "full", "session_id": "", "t1": str(data / "head-1mm.nii.gz")}])
        heads = pd.concat([full_size, read_cohort_table(data / "ixi-heads/cohort.csv").iloc[[0, 1, -2, -1]]])
    else:
        print(f"\nThe heads are simulated and Dice is not measured: there are no real scans in {data}.")
        heads = read_cohort_table(simulate(scratch / "simulated", subjects=5, voxel_mm=1))
    _race("5 whole heads", heads, scratch / "heads", stripped=False, peer=False)
    _report_known_warp(scratch, peer)


def _race(title: str, cohort: pd.DataFrame, folder: Path, *, stripped: bool, peer: bool) -> Chains:
    chains = _chains(cohort["t1"], folder, stripped=stripped, peer=peer)
    stock = chains["stock"]
    print(f"\nPreprocessing {title}: CPU seconds a scan, as mean (least to most)\n  Each step, without imports")
    for name, scans in chains.items():
        steps = "  ".join(f"{step} {s:.2f}" for step, s in pd.DataFrame(t.seconds for t in scans).mean().items())
        print(f"    {name:<17}{_spread([t.total for t in scans]):<24}{scans[-1].peak_gb:.1f} GB  {steps}")
    print("  Registration alone: pose, affine and warp")
    means = {name: np.mean([t.registration for t in scans]) for name, scans in chains.items()}
    for name, scans in chains.items():
        ratios = (
            f"{means['stock'] / means[name]:.1f} times stock; torch is {means[name] / means['torch']:.2f} times this"
        )
        print(f"    {name:<17}{_spread([t.registration for t in scans]):<24}{ratios}")
    print("  The whole command, with start-up and QC", flush=True)
    cohort[["participant_id", "session_id", "t1"]].to_csv(folder / "cohort.csv", index=False)
    for engine in ENGINES:
        seconds = _command_seconds(folder / "cohort.csv", folder / f"study-{engine}", engine)
        ratio = sum(t.total for t in stock) / seconds
        print(f"    {engine:<17}{seconds / len(cohort):<24.1f}{ratio:.1f} times stock", flush=True)
    return chains


def _chains(scans: Sequence[str], folder: Path, *, stripped: bool, peer: bool) -> Chains:
    """Run each chain in a process of its own."""
    calls: dict[str, tuple[str, object]] = {"stock": ("stock_chain:stock_chain", stripped)}
    calls |= {engine: ("own_chain:own_chain", engine) for engine in ENGINES}
    calls |= {name: ("fireants_peer:fireants_chain", name) for name in fireants_peer.SETTINGS if peer}
    chains = {}
    for number, (name, (function, option)) in enumerate(calls.items()):
        tasks = {row: (t1, option, folder / f"{number}-{row}") for row, t1 in enumerate(scans)}
        results = dict(side_by_side(f"benchmarks.{function}", tasks, 1))
        for result in results.values():
            if isinstance(result, Exception):
                raise result
        chains[name] = [results[row] for row in tasks]
    return chains


def _command_seconds(table: Path, study: Path, engine: str) -> float:
    options = ["--study", study, "--jobs", "1", "--registration.engine", engine]
    command = [HFCN, "preprocess", table, *options]
    before = os.times()
    subprocess.run(command, check=True, capture_output=True)
    after = os.times()
    return after.children_user + after.children_system - before.children_user - before.children_system


def _spread(seconds: Sequence[float]) -> str:
    return f"{np.mean(seconds):.1f} ({min(seconds):.1f} to {max(seconds):.1f})"


def _report_accuracy(brains: pd.DataFrame, folder: Path, chains: Chains) -> None:
    print("\nDice of the label maps in the template, and the warps")
    untuned = [name.partition("_")[0] not in TUNED_ON for name in brains["labels"]]
    for name, scans in chains.items():
        maps = [
            (brain.participant_id, in_template(str(folder / brain.labels), scan.transforms))
            for brain, scan in zip(brains.itertuples(), scans, strict=True)
        ]
        for title, chosen in (
            ("all", maps),
            ("not tuned on", [m for m, new in zip(maps, untuned, strict=True) if new]),
        ):
            figures = "  ".join(f"{structure} {value:.3f}" for structure, value in mean_dice(chosen).items())
            print(f"  {name:<17}{title:<14}{figures}")
        print(f"  {name:<17}{warps.field_figures(scans)}", flush=True)


def _report_known_warp(scratch: Path, peer: bool) -> None:
    truth_mm = warps.simulated_patient(scratch / "patient.nii")
    print(f"\nMean error against a known warp, in mm\n  {'no registration':<17}{warps.mean_error_mm([], truth_mm):.2f}")
    for name, (scan,) in _chains([str(scratch / "patient.nii")], scratch / "known", stripped=True, peer=peer).items():
        print(f"  {name:<17}{warps.mean_error_mm(scan.transforms, truth_mm):.2f}", flush=True)
