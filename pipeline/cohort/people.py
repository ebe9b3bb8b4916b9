"""The people that a task can use."""

from dataclasses import dataclass

import pandas as pd

from hfcn.pipeline.cohort.classes import Classes
from hfcn.pipeline.cohort.identity import require_no_twins
from hfcn.pipeline.cohort.visits import baseline_scans
from hfcn.pipeline.errors import InputError
from hfcn.pipeline.io.tables import blank_if_missing, find_column
from hfcn.pipeline.study.layout import SCAN_KEY, Study


@dataclass(frozen=True)
class Selection:
    """One scan for each usable person, and a sentence for each group that was left out.

    Attributes:
        people: `label` is the target column's text and `diagnosis` its class; `content` identifies their images.
        target: The cohort's own spelling of the target column.
    """

    people: pd.DataFrame
    target: str
    notes: list[str]


def select_people(study: Study, target: str, classes: Classes, *, every_class: bool = True) -> Selection:
    """Take each person's baseline scan, if it passed preprocessing and its label is in a class."""
    cohort = study.read_cohort()
    target = find_column(cohort, target, str(study.cohort))
    baseline = baseline_scans(cohort)
    labels = blank_if_missing(baseline[target])
    if every_class:
        classes.require_in(labels, target)
    people = baseline[[*SCAN_KEY, *baseline.columns.intersection(["age", "sex", "site", "simulated"])]]
    people = people.assign(label=labels, diagnosis=labels.map(classes.of))
    scans = study.read_scans()
    people = people.merge(scans[[*SCAN_KEY, "status", "registration"]], on=SCAN_KEY, how="left")
    people["content"] = people["participant_id"].map(scans.groupby("participant_id")["content"].agg(" ".join))
    if waiting := people["status"].isna().sum():
        raise InputError(f"{waiting} scans of {study.root} are not preprocessed yet. Repeat the preprocess command.")

    outside = people["diagnosis"] == ""
    failed = ~outside & (people["status"] != "ok")
    notes = [
        f"Left out, {why}: {_counted(people.loc[rows, 'label'])}."
        for why, rows in (("in no class", outside), ("as their scan failed preprocessing", failed))
        if rows.any()
    ]
    if later := len(cohort) - len(baseline):
        notes.append(f"Scans left out, as they are not a person's first: {later}.")
    used = people[~outside & ~failed].drop(columns="status").reset_index(drop=True)
    if used.empty:
        raise InputError(" ".join([f"nobody in {study.root} is in {' or '.join(classes.names)}.", *notes]))
    require_no_twins(used)
    return Selection(used, target, notes)


def once_each(people: pd.DataFrame, side: str) -> pd.DataFrame:
    """Give the rows of one side. Someone whom a user's split puts there in several folds counts in the first."""
    return people[people["split"] == side].drop_duplicates("participant_id")


def _counted(labels: pd.Series) -> str:
    return ", ".join(f"{count} {label or 'unlabelled'}" for label, count in labels.value_counts().items())
