"""The people that a task can use."""

from dataclasses import dataclass

import pandas as pd

from hfcn.pipeline.cohort.classes import Classes
from hfcn.pipeline.cohort.identity import require_no_twins, twins_error
from hfcn.pipeline.cohort.visits import baseline_scans
from hfcn.pipeline.errors import InputError
from hfcn.pipeline.io.tables import blank_if_missing, find_column, read_table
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
    people = baseline[
        [*SCAN_KEY, *baseline.columns.intersection(["age", "sex", "site", "field_strength", "simulated"])]
    ]
    people = people.assign(label=labels, diagnosis=labels.map(classes.of))
    if not study.scans.exists():
        raise InputError(f"the scans of {study.root} are not preprocessed yet. Run: hfcn preprocess")
    scans = study.read_scans()
    people = people.merge(scans[[*SCAN_KEY, "status", "overruled", "registration"]], on=SCAN_KEY, how="left")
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
    notes += _rescans(study, people[people["label"] != ""])
    if len(overruled := people[~outside & (people["overruled"] != "")]):
        verdicts = "; ".join(f"{scan.participant_id} {scan.overruled}" for scan in overruled.itertuples())
        notes.append(f"The quality check was overruled: {verdicts}.")
    return Selection(used, target, notes)


def _rescans(study: Study, labelled: pd.DataFrame) -> list[str]:
    """Refuse one image under two ids, and name likely rescans. Any label counts: another task may go on from this."""
    pairs = read_table(study.duplicates, ["participant_id", "other_participant_id", "kind"])
    pairs = pairs[pairs[["participant_id", "other_participant_id"]].isin(set(labelled["participant_id"])).all(axis=1)]
    for pair in pairs[pairs["kind"] == "same image"].itertuples():
        raise twins_error(pair.participant_id, pair.other_participant_id)
    names = "; ".join(
        dict.fromkeys(f"{pair.participant_id} and {pair.other_participant_id}" for pair in pairs.itertuples())
    )
    return [f"Likely one person under two ids, which would flatter the scores: {names}."] if names else []


def once_each(people: pd.DataFrame, side: str) -> pd.DataFrame:
    """Give the rows of one side. Someone whom a user's split puts there in several folds counts in the first."""
    return people[people["split"] == side].drop_duplicates("participant_id")


def _counted(labels: pd.Series) -> str:
    return ", ".join(f"{count} {label or 'unlabelled'}" for label, count in labels.value_counts().items())
