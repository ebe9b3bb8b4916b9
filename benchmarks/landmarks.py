"""Describing scans, and finding one fold's landmarks from descriptors that are already kept."""

import shutil
import time
from dataclasses import replace
from pathlib import Path

from benchmarks.alone import run_alone
from hfcn.pipeline.execution.allocator import keep_freed_memory
from hfcn.pipeline.locations.landmarks import pick_landmarks
from hfcn.pipeline.methods.interface import Example, records_of
from hfcn.pipeline.methods.landmark_search import compare_groups
from hfcn.pipeline.study.layout import Study
from hfcn.pipeline.workflows.simulate import simulate

SIMULATED = 20


def report(scratch: Path) -> None:
    study = Study.open(simulate(scratch / "study", subjects=SIMULATED, preprocessed=True))
    records = records_of(study, study.read_cohort())
    seconds, gigabytes = run_alone(_search, [Example(record, number % 2) for number, record in enumerate(records)])
    print(f"\nLandmarks\n  Preparing and describing, once: {seconds / SIMULATED:.2f} s a scan, peak {gigabytes:.1f} GB")
    # The time does not depend on what descriptors hold, so larger cohorts are copies, each in a file of its own.
    examples: list[Example] = []
    for people in (400, 1600):
        for number in range(len(examples), people):
            record = records[number % SIMULATED]
            copy = shutil.copytree(record.cache, scratch / str(number), ignore=shutil.ignore_patterns("patches-*"))
            examples.append(Example(replace(record, cache=copy), number % 2))
        seconds, gigabytes = run_alone(_search, examples)
        print(f"  A fold of {people} people: {seconds:.1f} s, peak {gigabytes:.1f} GB", flush=True)


def _search(examples: list[Example]) -> float:
    keep_freed_memory()
    start = time.perf_counter()
    pick_landmarks(compare_groups(examples, 2, examples[0].record.template), 120, 25)
    return time.perf_counter() - start
