"""Add a table to a study's cohort."""

from collections.abc import Collection

import pandas as pd

from hfcn.pipeline.cohort.table import check_people
from hfcn.pipeline.io.tables import column_key
from hfcn.pipeline.study.layout import SCAN_KEY

_NAMES_SHOWN = 5
_ADDED_LATER = ["age", "sex", "site", "mmse", "field_strength"]
"""A download has these columns even if it knows nothing of them, and `features --labels` may have filled them."""


def add_to_cohort(
    cohort: pd.DataFrame, table: pd.DataFrame, left_out: Collection[str] = ()
) -> tuple[pd.DataFrame, list[str]]:
    """Give the cohort, with the table's scans last, and sentences that say what changed.

    A scan that is listed again takes the table's values, and keeps those of columns that the table lacks. A file that
    is listed under another id loses its old row, and so does one that is now `left_out`.
    """
    spelling = {column_key(name): name for name in cohort.columns}
    new = table.rename(columns=lambda name: spelling.get(column_key(name), name)).set_index(SCAN_KEY)
    old = cohort.set_index(SCAN_KEY)
    new = new.drop(columns=[name for name in _ADDED_LATER if name in old and name in new and (new[name] == "").all()])
    unlisted = old[~old.index.isin(new.index)]
    renamed = unlisted["t1"].isin(new["t1"]) & (unlisted["t1"] != "")
    dropped = unlisted["t1"].isin(left_out) & ~renamed
    updated = new.join(old[old.columns.difference(new.columns, sort=False)])
    merged = pd.concat([unlisted[~renamed & ~dropped], updated]).fillna("").reset_index()
    check_people(merged)

    again = new[new.index.isin(old.index)].drop(columns="diagnosis_source", errors="ignore")
    changed = again[(again != old.reindex(index=again.index, columns=again.columns).fillna("")).any(axis=1)]
    notes = [f"{len(new)} scans listed, {len(new) - len(again)} of them new; the study has {len(merged)}."]
    for rows, what in (
        (changed, "Rows changed"),
        (changed[changed["t1"] != old["t1"].reindex(changed.index)], "Of those, with another file than before"),
        (unlisted[renamed], "Rows replaced, as their files now have other ids"),
        (unlisted[dropped], "Rows removed, as they are now left out"),
        (unlisted[~renamed & ~dropped], "Not listed now, and staying in the study until deleted from its cohort.tsv"),
    ):
        if len(rows):
            names = ", ".join(" ".join(key).strip() for key in rows.index[:_NAMES_SHOWN])
            notes.append(f"{what}: {len(rows)} ({names}{', …' if len(rows) > _NAMES_SHOWN else ''}).")
    return merged, notes
