"""Predictions tables: writing ours, and reading anyone's."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from hfcn.pipeline.cohort.classes import Classes
from hfcn.pipeline.cohort.table import read_sides
from hfcn.pipeline.errors import InputError, unknown
from hfcn.pipeline.io.tables import blank_if_missing, read_table, to_numbers

_COLUMNS = ["participant_id", "session_id", "fold", "split", "diagnosis"]
_ROUNDING = 0.02
UNCALIBRATED = "uncalibrated_"


def predictions_table(
    people: pd.DataFrame, probabilities: np.ndarray, decisions: np.ndarray, classes: Sequence[str]
) -> pd.DataFrame:
    """Put people, with their fold, split and diagnosis, beside their probabilities `(N, C)` and classes `(N,)`."""
    table = people[_COLUMNS].assign(predicted=np.array(classes)[decisions])
    table[[f"p_{name}" for name in classes]] = probabilities
    return table.assign(simulated=people["simulated"]) if "simulated" in people else table


def class_names(predictions: pd.DataFrame) -> list[str]:
    return [column[2:] for column in predictions.columns if column[:2].lower() == "p_"]


def with_scores(table: pd.DataFrame) -> pd.DataFrame:
    """Turn the probabilities of a table that this package wrote into numbers."""
    return table.astype({f"p_{name}": float for name in class_names(table)})


def as_arrays(rows: pd.DataFrame) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Give the true and the predicted classes' indices, `(N,)`, and the probabilities, `(N, C)`."""
    classes = class_names(rows)
    truth, predicted = (rows[column].map(classes.index).to_numpy() for column in ("diagnosis", "predicted"))
    return truth, predicted, rows[[f"p_{name}" for name in classes]].to_numpy(float)


def read_predictions(path: Path) -> tuple[pd.DataFrame, int]:
    """Read and check a table. Only `participant_id`, `diagnosis` and the `p_<class>` columns are required.

    Returns:
        The rows that have probabilities, and the number of those that have a `reason` instead.
    """
    table = listed = read_table(path, ["participant_id", "diagnosis"], [*_COLUMNS[1:4], "predicted", "simulated"])
    if "reason" in table and class_names(table):
        table = table[(table["reason"] == "") | (table.filter(regex="^[pP]_") != "").any(axis=1)]
    table["diagnosis"] = blank_if_missing(table["diagnosis"])
    if (table["diagnosis"] == "").all():
        raise InputError(f"{path} has no row with a diagnosis.")
    names = class_names(table)
    if len(names) < 2:
        raise InputError(f"{path} needs a column p_<class> for each class. Columns found: {', '.join(table.columns)}.")
    classes = Classes(tuple(names))
    classes.require_rising_severity(f"the p_ columns of {path}")
    table.columns = [f"p_{column[2:]}" if column[:2] == "P_" else column for column in table.columns]
    probabilities = _probabilities(table[[f"p_{name}" for name in names]], path)
    table[probabilities.columns] = probabilities
    if "predicted" not in table:
        table["predicted"] = np.array(names)[probabilities.to_numpy().argmax(1)]
    for column in ("diagnosis", "predicted"):
        matched = table[column].map(classes.of)
        for row in table.index[(matched == "") & (table["diagnosis"] != "")]:
            raise unknown("class", table.at[row, column], names, where=f"the p_ columns, for row {row} of {path}")
        table[column] = matched
    table["split"] = read_sides(table["split"], path) if "split" in table else "test"
    _require_one_side_each(table, path)
    return table, len(listed) - len(table)


def _require_one_side_each(table: pd.DataFrame, path: Path) -> None:
    for row in table.index[table["participant_id"] == ""]:
        raise InputError(f"{path}, row {row}: participant_id is empty.")
    twice = table.duplicated(["participant_id", "split"]) & (table["split"] == "test")
    in_fold = ["participant_id", *table.columns.intersection(["fold"])]
    on_two_sides = table.duplicated(in_fold) & ~table.duplicated([*in_fold, "split"])
    for rows, fault in ((twice, "is tested twice"), (on_two_sides, "is on two sides of one fold")):
        for row in table.index[rows]:
            raise InputError(f'{path}, row {row}: "{table.at[row, "participant_id"]}" {fault}.')


def _probabilities(cells: pd.DataFrame, path: Path) -> pd.DataFrame:
    numbers = cells.apply(to_numbers)
    for column in numbers:
        for row in numbers.index[~numbers[column].between(0, 1)]:
            raise InputError(f'{path}, row {row}: {column} is "{cells.at[row, column]}", not a number from 0 to 1.')
    sums = numbers.sum(axis=1)
    for row in sums.index[(sums - 1).abs() > _ROUNDING]:
        raise InputError(f"{path}, row {row}: the probabilities add up to {sums[row]:.3g}, not 1.")
    return numbers
