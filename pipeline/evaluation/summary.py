"""The content of `metrics.json`."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from hfcn.pipeline.cohort.table import is_simulated
from hfcn.pipeline.evaluation.metrics import as_json, class_metrics, estimate_metrics
from hfcn.pipeline.evaluation.predictions import as_arrays, class_names


def summarise(predictions: pd.DataFrame, notes: Sequence[str] = (), *, simulated: bool = False) -> dict[str, Any]:
    """Score each side of a predictions table, pooling its folds. `about` says what the figures rest on."""
    classes = class_names(predictions)
    labelled = predictions[predictions["diagnosis"] != ""]
    sides = labelled.drop_duplicates(["participant_id", "split"]).groupby("split")
    summary: dict[str, Any] = {side: _overall(rows) for side, rows in sides}
    summary["by_class"] = {side: _by_class(rows) for side, rows in sides}
    summary["over_folds"] = {
        side: _over_folds(rows) for side, rows in sides if "fold" in rows and rows["fold"].nunique() > 1
    }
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


def _overall(rows: pd.DataFrame) -> dict[str, Any]:
    return as_json(estimate_metrics(*as_arrays(rows)))


def _by_class(rows: pd.DataFrame) -> dict[str, Any]:
    truth, predicted, _ = as_arrays(rows)
    return {name: as_json(class_metrics(truth, predicted, index)) for index, name in enumerate(class_names(rows))}


def _over_folds(rows: pd.DataFrame) -> dict[str, Any]:
    """Give each metric's mean and standard deviation over the folds in which it is defined (MPFR Tables 1 and 2)."""
    folds = []
    for _, own in rows.groupby("fold"):
        precisions = {f"precision_{name}": each["precision"] for name, each in _by_class(own).items()}
        folds.append({name: estimate["value"] for name, estimate in (_overall(own) | precisions).items()})
    return {
        name: {"mean": values.mean(), "sd": values.std(), "folds": int(values.count())}
        for name, values in pd.DataFrame(folds, dtype=float).items()
        if values.count() > 1
    }
