"""Cohort tables: one row a scan."""

import os
from pathlib import Path

import pandas as pd

from hfcn.pipeline.cohort.identity import require_one_spelling
from hfcn.pipeline.errors import InputError, unknown
from hfcn.pipeline.io.tables import blank_if_missing, read_table, to_numbers
from hfcn.pipeline.study.layout import SCAN_KEY

SIDES = ("train", "val", "test")
_REQUIRED = ("participant_id", "t1")
_OPTIONAL = ("session_id", "diagnosis", "pet", "mmse", "age", "sex", "site", "field_strength", "split", "simulated")
_SIDE_SPELLINGS = {"training": "train", "validation": "val", "valid": "val", "testing": "test"}


def read_cohort_table(path: Path) -> pd.DataFrame:
    """Read and check a user's table. Its paths become absolute."""
    table = read_table(path, _REQUIRED, _OPTIONAL)
    if table.empty:
        raise InputError(f"{path} lists no scans.")
    for column in table.columns.intersection(["t1", *_OPTIONAL]):
        table[column] = blank_if_missing(table[column])
    for column in table.columns.intersection(["t1", "pet"]):
        table[column] = [_absolute(cell, path.parent) for cell in table[column]]
    for column in table.columns.intersection(["age", "mmse", "field_strength"]):
        table[column] = table[column].mask(to_numbers(table[column]).notna(), table[column].str.replace(",", "."))
    if "session_id" not in table:
        table["session_id"] = ""
    if "split" in table:
        table["split"] = read_sides(table["split"], path, blank_allowed=True)
    if "diagnosis" in table:
        table["diagnosis_source"] = [f"{path.name}, row {row}" for row in table.index]
    if len(unnamed := table.index[table["participant_id"] == ""]):
        raise InputError(f"{path}, row {unnamed[0]}: participant_id is empty.")
    for (person, session), rows in table[table.duplicated(SCAN_KEY, keep=False)].groupby(SCAN_KEY).groups.items():
        raise InputError(
            f'{path}, rows {rows[0]} and {rows[1]}: "{person}" has two scans with the session_id "{session}". '
            "Give each its own session_id."
        )
    table = table[[*SCAN_KEY, *table.columns.drop(SCAN_KEY)]]
    check_people(table)
    return table


def read_sides(cells: pd.Series, path: Path, *, blank_allowed: bool = False) -> pd.Series:
    """Spell a `split` column as train, val and test."""
    sides = cells.str.casefold().replace(_SIDE_SPELLINGS)
    for row in sides.index[~sides.isin([*SIDES, ""] if blank_allowed else SIDES)]:
        raise unknown("split", cells[row], SIDES, where=f"{path}, row {row}")
    return sides


def _absolute(cell: str, folder: Path) -> str:
    # Path.expanduser raises on a name such as "~scan.nii", and resolving a link could lose its ending.
    path = os.path.expanduser(cell.replace("\\", "/"))  # noqa: PTH111
    return os.path.normpath(folder.resolve() / path) if cell else ""


def check_people(cohort: pd.DataFrame) -> None:
    """Refuse what could put one person on two sides."""
    require_one_spelling(zip(cohort["participant_id"], cohort["session_id"], strict=True))
    if "split" in cohort:
        sides = cohort[cohort["split"] != ""].groupby("participant_id")["split"].nunique()
        for person in sides.index[sides > 1]:
            raise InputError(f'the split column puts scans of "{person}" on different sides. People are split whole.')


def is_simulated(table: pd.DataFrame) -> bool:
    """Tell whether any row is marked as simulated."""
    return "simulated" in table and bool(table["simulated"].astype(str).str.casefold().eq("true").any())
