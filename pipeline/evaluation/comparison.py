"""Several runs on the same people: their metrics, their differences, and their metrics in subgroups."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from hfcn.pipeline.cohort.demographics import demographics
from hfcn.pipeline.errors import InputError
from hfcn.pipeline.evaluation.metrics import estimate_metrics, mean_auc
from hfcn.pipeline.evaluation.paired import Difference, corrected_t, delong, holm, mcnemar
from hfcn.pipeline.evaluation.predictions import as_arrays, class_names

_AGE_EDGES, _AGE_BANDS = [0, 65, 75, 85, np.inf], ["under 65", "65 to 74", "75 to 84", "85 and over"]


@dataclass(frozen=True)
class Comparison:
    """Raises `InputError` unless the runs scored the same people, with the same labels, in the same folds.

    Attributes:
        runs: By name, the predictions of one side, indexed by participant and sorted.
        people: The first run's rows of `people.tsv`.
    """

    runs: Mapping[str, pd.DataFrame]
    people: pd.DataFrame

    def __post_init__(self) -> None:
        (name, first), *others = self.runs.items()
        for other, theirs in others:
            if fault := _how_they_differ(first, theirs):
                raise InputError(f"{name} and {other} cannot be compared: {fault}.")

    @property
    def _first(self) -> pd.DataFrame:
        return next(iter(self.runs.values()))

    @property
    def classes(self) -> list[str]:
        return class_names(self._first)

    @property
    def folds(self) -> int:
        return int(self._first["fold"].nunique())

    @property
    def whole_folds(self) -> list[np.ndarray]:
        """The rows of each fold that holds every class."""
        labels, folds = self._first["diagnosis"], self._first.groupby("fold").indices.values()
        return [np.asarray(rows) for rows in folds if labels.iloc[rows].nunique() == len(self.classes)]

    def _scored(self, rows: pd.DataFrame) -> dict[str, Any]:
        row: dict[str, Any] = {"people": len(rows)}
        for name, estimate in estimate_metrics(*as_arrays(rows)).items():
            row |= dict(zip((name, f"{name}_low", f"{name}_high"), estimate or [np.nan] * 3, strict=True))
        return row

    def metrics(self) -> pd.DataFrame:
        return pd.DataFrame({"run": name, **self._scored(rows)} for name, rows in self.runs.items())

    def groups(self) -> pd.DataFrame:
        """Score each sex, age band and site apart. A grouping in which everyone is alike is left out."""
        known = demographics(self.people.drop_duplicates("participant_id").set_index("participant_id"))
        known = known.loc[self._first.index].replace("", np.nan)
        known["age"] = pd.cut(known["age"], _AGE_EDGES, right=False, labels=_AGE_BANDS)
        return pd.DataFrame(
            {"by": by, "group": group, "run": name, **self._scored(rows.loc[members.index])}
            for by in ("sex", "age", "site")
            if known[by].nunique() > 1
            for group, members in known.groupby(by, observed=True)
            for name, rows in self.runs.items()
        )

    def pairs(self) -> pd.DataFrame:
        """Test every pair of runs, and correct each metric's p-values for the number of pairs."""
        table = pd.DataFrame(
            {"first": first, "second": second, "metric": metric, **difference._asdict()}
            for first, second in combinations(self.runs, 2)
            for metric, difference in self._differences(self.runs[first], self.runs[second]).items()
        )
        return table.assign(p_holm=table.groupby("metric")["p"].transform(lambda p: holm(p.to_numpy())))

    def _differences(self, first: pd.DataFrame, second: pd.DataFrame) -> dict[str, Difference]:
        (truth, decided, scores), (_, others, other_scores) = as_arrays(first), as_arrays(second)
        if self.folds == 1:
            enough = np.bincount(truth, minlength=len(self.classes)).min() > 1
            auc = delong(truth, scores, other_scores) if enough else Difference(*[np.nan] * 4)
            return {"auc": auc, "accuracy": mcnemar(decided == truth, others == truth)}
        folds = list(first.groupby("fold").indices.values())
        whole = self.whole_folds
        aucs = [mean_auc(truth[rows], scores[rows]) - mean_auc(truth[rows], other_scores[rows]) for rows in whole]
        accuracies = [np.mean(decided[rows] == truth[rows]) - np.mean(others[rows] == truth[rows]) for rows in folds]
        ratio = len(truth) / ((self.people["split"] == "train") & (self.people["diagnosis"] != "")).sum()
        return {"auc": corrected_t(np.round(aucs, 6).tolist(), ratio), "accuracy": corrected_t(accuracies, ratio)}


def _how_they_differ(first: pd.DataFrame, second: pd.DataFrame) -> str:
    ours, theirs = class_names(first), class_names(second)
    if [name.casefold() for name in ours] != [name.casefold() for name in theirs]:
        return f"their classes are {','.join(ours)} and {','.join(theirs)}"
    if not first.index.equals(second.index):
        only = [one.index.difference(other.index) for one, other in ((first, second), (second, first))]
        return (
            f"they scored different people: {len(only[0])} in the first only and {len(only[1])} in the second only, "
            f'such as "{only[0].append(only[1])[0]}". Give both one split, of people who have all that both need'
        )
    for column, what in (("diagnosis", "labels"), ("session_id", "visits"), ("fold", "folds")):
        if len(differing := first.index[first[column].str.casefold() != second[column].str.casefold()]):
            cells = " and ".join(f'"{rows.at[differing[0], column]}"' for rows in (first, second))
            return f'{len(differing)} people have other {what}, such as "{differing[0]}" with {cells}'
    return ""
