"""How metrics are named and written, on pages and in the terminal alike."""

from collections.abc import Mapping
from typing import Any

METRIC_TITLES = {
    "auc": "AUC",
    "balanced_accuracy": "Balanced accuracy",
    "accuracy": "Accuracy",
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
}
SIDE_TITLES = {"test": "Test", "val": "Validation"}
LEVEL_METRICS = ("accuracy", "sensitivity", "specificity", "auc")
NETWORK_TITLES = {"initial": "Unpruned", "pruned": "Pruned", "heat": "Heat maps"}


def estimate_text(estimate: Mapping[str, Any]) -> str:
    if estimate["value"] is None:
        return "undefined: a class has nobody"
    return "{value:.3f} ({low:.3f} to {high:.3f})".format(**estimate)
