"""Measure hfcn beside its baselines. Run it on a quiet machine."""

import argparse
import os
import platform
import tempfile
from pathlib import Path

from hfcn.pipeline.execution.machine import available_cores

if __name__ == "__main__":
    # Spawned workers import this module again, and must not load torch or ANTs before limiting their threads.
    from benchmarks import (
        cohort,
        fast_preset,
        features,
        landmarks,
        linear_methods,
        methods,
        plus_preset,
        prediction,
        preprocessing,
        scale,
        stages,
        training,
    )

    reports = {
        "cohort": lambda data, scratch: cohort.report(scratch),
        "scale": lambda data, scratch: scale.report(scratch),
        "training": lambda data, scratch: training.report(),
        "stages": lambda data, scratch: stages.report(scratch),
        "methods": lambda data, scratch: methods.report(scratch),
        "landmarks": lambda data, scratch: landmarks.report(scratch),
        "preprocessing": preprocessing.report,
        "features": features.report,
        "linear": lambda data, scratch: linear_methods.report(scratch),
        "predict": prediction.report,
        "plus": plus_preset.report,
        "fast": lambda data, scratch: fast_preset.report(scratch),
    }
    parser = argparse.ArgumentParser(prog="make bench ARGS=", description=__doc__)
    parser.add_argument("--only", choices=reports)
    parser.add_argument("--data", type=Path, default=os.environ.get("HFCN_REAL_DATA", "../shared/data"))
    options = parser.parse_args()
    print(f"{platform.machine()}, {available_cores()} cores", flush=True)
    for name in [options.only] if options.only else reports:
        with tempfile.TemporaryDirectory() as scratch:
            reports[name](options.data.resolve(), Path(scratch))
