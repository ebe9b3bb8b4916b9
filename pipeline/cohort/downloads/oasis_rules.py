"""Who is left out of OASIS, by the whole cohort's ages."""

from pathlib import Path

import pandas as pd

from hfcn.pipeline.cohort.downloads.assembly import Assembly
from hfcn.pipeline.cohort.downloads.records import Unused
from hfcn.pipeline.io.tables import to_numbers


def apply_oasis_rules(assembly: Assembly) -> None:
    """Young adults have no CDR, and a model would tell young controls from patients by age alone."""
    table = pd.DataFrame(assembly.rows, columns=["diagnosis", "age"], dtype=str).fillna("")
    ages = to_numbers(table["age"])
    youngest = ages[table["diagnosis"].isin(["AD", "MCI"])].min() if assembly.rules.match_ages else 0
    rows, assembly.rows = assembly.rows, []
    for row, age in zip(rows, ages, strict=True):
        reason = "" if row["diagnosis"] else "no CDR"
        if row["diagnosis"] == "NC" and age < youngest:
            reason = f"a control younger than every patient: {age:g} against {youngest:g}; see --cohort.match_ages"
        if reason:
            assembly.unused.append(Unused(row["participant_id"], row["session_id"], Path(row["t1"]), reason))
        else:
            assembly.rows.append(row)
