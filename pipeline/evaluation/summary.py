"""The content of `metrics.json`."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from hfcn.pipeline.cohort.table import is_simulated
from hfcn.pipeline.evaluation.metrics import as_json, estimate_metrics
from hfcn.pipeline.evaluation.predictions import class_names


def summarise(predictions: pd.DataFrame, notes: Sequence[str] = (), *, simulated: bool = False) -> dict[str, Any]:
    """Score each side of a predictions table, pooling its folds. `about` says what the figures rest on."""
    classes = class_names(predictions)
    index = {name: position for position, name in enumerate(classes)}
    labelled = predictions[predictions["diagnosis"] != ""]
    sides = labelled.drop_duplicates(["participant_id", "split"]).groupby("split")
    summary: dict[str, Any] = {}
    for side, rows in sides:
        metrics = estimate_metrics(
            rows["diagnosis"].map(index).to_numpy(),
            rows["predicted"].map(index).to_numpy(),
            rows[[f"p_{name}" for name in classes]].to_numpy(float),
        )
        summary[side] = as_json(metrics)
    folds = labelled["fold"].nunique() if "fold" in labelled else 1
    unlabelled = len(predictions) - len(labelled)
    summary["about"] = {
        "classes": classes,
        "people": {side: {name: int((rows["diagnosis"] == name).sum()) for name in classes} for side, rows in sides},
        "intervals": "95%" if folds <= 1 else f"95%, approximate: pooled over {folds} folds",
        "simulated": simulated or is_simulated(predictions),
        "notes": [*notes, *([f"Left out, without a diagnosis: {unlabelled}."] if unlabelled else [])],
    }
    return summary
