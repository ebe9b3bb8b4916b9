"""Bring a cohort up to date with label tables."""

from pathlib import Path

import numpy as np
import pandas as pd

from hfcn.pipeline.cohort.downloads.assembly import Assembly
from hfcn.pipeline.cohort.downloads.records import Scan, Tables, person_key
from hfcn.pipeline.cohort.settings import CohortRules
from hfcn.pipeline.cohort.table import read_sides
from hfcn.pipeline.errors import InputError
from hfcn.pipeline.study.layout import SCAN_KEY

_OF_THE_SCAN = ["diagnosis", "diagnosis_source", "age", "sex", "site", "phase", "split", "field_strength"]
"""Where a person has a scan, `hfcn cohort` decided these, with its date and the user's rules."""


def with_labels(
    cohort: pd.DataFrame, labels: Tables, rules: CohortRules, source: Path
) -> tuple[pd.DataFrame, list[str]]:
    """Give the new cohort, and say what changed.

    Only someone without a scan loses a value: by an empty cell in a table of the user's own, or their diagnosis if the
    tables now exclude them.
    """
    people = cohort.set_index(SCAN_KEY)
    listed = people[people.index.get_level_values(0).map(person_key).isin(labels.people.keys())]
    if listed.empty:
        raise _nobody_in_common(labels, source)
    stated = [labels.people[person_key(person)].columns for person, _ in listed.index]
    given, excluded = _given(listed.index, labels, rules, source)
    touched = set().union(*stated, ["diagnosis", "diagnosis_source"] if excluded.any() else [])
    columns = people.columns[people.columns.isin(touched)].union(given.columns, sort=False)
    new = given.reindex(columns=columns, fill_value="")
    people = people.reindex(columns=people.columns.union(columns, sort=False), fill_value="")
    old = people.loc[new.index, columns]

    scanned = (listed["t1"] != "").to_numpy()[:, None]
    unlabels = excluded[:, None] & columns.isin(["diagnosis", "diagnosis_source"])
    clears = (np.array([columns.isin(own) for own in stated]) | unlabels) & ~scanned
    stays = ((new == "") & ~clears) | ((old != "") & scanned & columns.isin(_OF_THE_SCAN))
    merged = new.mask(stays, old)
    people.loc[new.index, columns] = merged
    notes = _diagnosis_notes(old["diagnosis"], new["diagnosis"], merged["diagnosis"]) if "diagnosis" in columns else []
    return people.reset_index(), notes


def _given(scans: pd.Index, labels: Tables, rules: CohortRules, source: Path) -> tuple[pd.DataFrame, np.ndarray]:
    """Give what the label tables say of each scan, without the columns that they leave empty, and whom they exclude."""
    assembly = Assembly(labels, rules, all_sessions=True)
    assembly.add(Scan(person, source, "", session=session) for person, session in scans)
    rows = pd.DataFrame(assembly.rows, dtype=str) if assembly.rows else pd.DataFrame(columns=SCAN_KEY)
    given = rows.set_index(SCAN_KEY).drop(columns=["t1", "t1_version"], errors="ignore")
    excluded = ~scans.get_level_values(0).isin(rows["participant_id"])
    given = given.reindex(scans).fillna("").astype(str)
    if "split" in given:
        given["split"] = read_sides(given["split"], source, blank_allowed=True)
    return given.loc[:, (given != "").any()], excluded


def _nobody_in_common(labels: Tables, source: Path) -> InputError:
    first = next(iter(labels.people.values()), None)
    if first is None:
        return InputError(f"{source} is empty. The tables have no person in common.")
    return InputError(
        f'{first.table}: participant_id is "{first.participant_id}" in its first row, and no id there is among the '
        "people at hand. The tables have no person in common."
    )


def _diagnosis_notes(old: pd.Series, given: pd.Series, merged: pd.Series) -> list[str]:
    notes = []
    if changed := ((old != "") & (merged != old)).sum():
        notes.append(f"Diagnoses changed or cleared: {changed}.")
    if kept := ((given != "") & (merged != given)).sum():
        notes.append(f"{kept} scans keep a diagnosis that these tables do not give them.")
    return notes
