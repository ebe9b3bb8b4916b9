"""A batch's `predictions.tsv`, and the metrics of its labelled people."""

from typing import Any

import numpy as np
import pandas as pd

from hfcn.pipeline.cohort.table import is_simulated
from hfcn.pipeline.evaluation.summary import summarise
from hfcn.pipeline.execution.progress import say
from hfcn.pipeline.prediction.ensemble import Ensemble
from hfcn.pipeline.prediction.verdict import Prediction
from hfcn.pipeline.study.layout import SCAN_KEY

_OTHER_SCANS = (
    "A model holds no ids, so other scans of its training people would count here, and flatter the figures. "
    "hfcn evaluate checks ids."
)


def prediction_table(
    ensemble: Ensemble, people: pd.DataFrame, answers: list[Prediction | str], shares: np.ndarray
) -> pd.DataFrame:
    """Give a row for each scan. An answer that is text says why the scan has no prediction."""
    table = pd.DataFrame(
        [_row(ensemble, person, answer) for person, answer in zip(people.to_dict("records"), answers, strict=True)]
    )
    if ensemble.description.simulated or is_simulated(people):
        table["simulated"] = "true"
    seen = table.loc[table["split"] == "train", "participant_id"]
    table = table.assign(split=table["split"].mask(table["participant_id"].isin(seen), "train"))
    return table.assign(model=ensemble.description.identity, prevalence=shares[-1])


def labelled_metrics(table: pd.DataFrame, baselines: pd.DataFrame, notes: list[str]) -> dict[str, Any] | None:
    """Score each labelled person's first scan, unless it failed or the model has seen any of theirs."""
    labelled = table.merge(baselines)
    seen = labelled["split"] == "train"
    failed, outside = labelled["reason"] != "", (table["label"] != "") & (table["diagnosis"] == "")
    counts = {
        "as the model was trained or validated on them": seen.sum(),
        "as they have no probability": (failed & ~seen).sum(),
        "as they have no label": (table["label"] == "").sum() * (table["label"] != "").any(),
        "as their label is in no class": outside.sum(),
        "as they are not a person's first scan": (table["diagnosis"] != "").sum() - len(labelled),
    }
    left_out = [f"Left out of the metrics, {why}: {count}." for why, count in counts.items() if count]
    scored = labelled[~seen & ~failed]
    own_notes = [*left_out, _OTHER_SCANS] if len(scored) else left_out
    for note in own_notes:
        say(note)
    return summarise(scored, notes + own_notes) if len(scored) else None


def _row(ensemble: Ensemble, person: dict[Any, str], answer: Prediction | str) -> dict[str, Any]:
    row: dict[str, Any] = {name: person[name] for name in SCAN_KEY}
    row |= {"fold": "", "split": "test", "diagnosis": person["diagnosis"], "predicted": ""}
    row |= {f"p_{name}": np.nan for name in ensemble.classes}
    row |= {"reason": "", "cautions": "", "label": person["label"], "t1": person["t1"]}
    if isinstance(answer, str):
        return row | {"reason": answer}
    row |= {f"p_{name}": value for name, value in answer.probabilities.items()}
    return row | {
        "split": "train" if answer.seen else "test",
        "predicted": answer.predicted,
        "cautions": " ".join(answer.cautions),
    }
