"""Which of a person's scans is the baseline."""

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import Literal

import pandas as pd

from hfcn.pipeline.cohort.demographics import ages_of
from hfcn.pipeline.errors import InputError

Sessions = Literal["baseline", "all"]
_FIRST_VISITS = ("", "bl", "baseline", "base", "sc", "scmri", "screen", "screening", "init", "pre")


def baseline_scans(cohort: pd.DataFrame) -> pd.DataFrame:
    """Keep each person's first scan, by age where all their scans have one, and then by session name."""
    ages = ages_of(cohort["age"]) if "age" in cohort else pd.Series(0.0, index=cohort.index)
    ages = ages.mask(ages.isna().groupby(cohort["participant_id"]).transform("any"), 0)
    youngest = cohort[ages == ages.groupby(cohort["participant_id"]).transform("min")]
    sessions = defaultdict(list)
    for person, session in youngest[["participant_id", "session_id"]].to_numpy().tolist():
        sessions[person].append(session)
    first = {person: first_visit(person, names) for person, names in sessions.items()}
    chosen = youngest[youngest["session_id"] == youngest["participant_id"].map(first)]
    return chosen.sort_values("participant_id", ignore_index=True)


def first_visit(person: str, sessions: Sequence[str]) -> str:
    names = {session.casefold().removeprefix("ses-"): session for session in sessions}
    for name in _FIRST_VISITS:
        if name in names:
            return names[name]
    # Numbers give the order only in names of one pattern, and in dates only if the year comes first.
    numbers = {name: re.findall(r"\d+", name) for name in names}
    one_pattern = len({re.sub(r"\d+", "0", name) for name in names}) == 1
    if len(names) > 1 and not (one_pattern and all(len(found) < 3 or len(found[0]) == 4 for found in numbers.values())):
        raise InputError(
            f'it is not clear which scan of "{person}" came first: {", ".join(sessions)}. Give each its own age, '
            'or name the sessions by number, by year-month-day, or with "bl" for the first.'
        )
    return names[min(names, key=lambda name: list(map(int, numbers[name])))]
