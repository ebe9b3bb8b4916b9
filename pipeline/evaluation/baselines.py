"""How well the diagnosis follows from age, sex and site. A model that does no better may have learned only those."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression

from hfcn.pipeline.cohort.demographics import demographics
from hfcn.pipeline.cohort.people import once_each
from hfcn.pipeline.evaluation.metrics import as_json, estimate_metrics

BASELINES = {"age_sex": ["age", "sex"], "site": ["site"]}


def score_baselines(people: pd.DataFrame, classes: Sequence[str], side: str) -> dict[str, Any]:
    """Fit a logistic regression on each fold's training people, and score one side as the model is scored.

    A baseline uses those of its columns in which people differ, and is left out if there is none.
    """
    table = demographics(people).assign(label=people["diagnosis"].map(classes.index))
    scored = once_each(people, side)
    baselines = {}
    for name, wanted in BASELINES.items():
        columns = [column for column in wanted if table[column].replace("", np.nan).nunique() > 1]
        if columns and len(scored):
            probabilities = pd.DataFrame(0.0, scored.index, classes)
            for fold, rows in scored.groupby("fold"):
                train = table[(people["fold"] == fold) & (people["split"] == "train")]
                probabilities.loc[rows.index] = _fit_and_predict(train, table.loc[rows.index], columns)
            scores = probabilities.to_numpy()
            metrics = estimate_metrics(table.loc[scored.index, "label"].to_numpy(), scores.argmax(1), scores)
            baselines[name] = {"columns": columns, **as_json(metrics)}
    return baselines


def _fit_and_predict(train: pd.DataFrame, scored: pd.DataFrame, columns: list[str]) -> np.ndarray:
    features = pd.concat([train, scored])[columns]
    if "age" in columns:  # Standardised by the training people, whose mean stands in for an unknown age.
        features["age"] = ((features["age"] - train["age"].mean()) / (train["age"].std() or 1)).fillna(0)
    matrix = pd.get_dummies(features, dtype=float).to_numpy()
    model = LogisticRegression(class_weight="balanced", max_iter=1000).fit(matrix[: len(train)], train["label"])
    return model.predict_proba(matrix[len(train) :])
