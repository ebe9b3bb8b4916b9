"""`hfcn score`: the metrics of any predictions table."""

from pathlib import Path
from typing import Any

from hfcn.pipeline.evaluation.predictions import read_predictions
from hfcn.pipeline.evaluation.summary import summarise


def score(predictions: Path | str) -> dict[str, Any]:
    """Give what `metrics.json` would hold for this table."""
    table, failed = read_predictions(Path(predictions).expanduser())
    return summarise(table, [f"Left out, as they have no probability: {failed}."] if failed else [])
