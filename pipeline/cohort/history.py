"""From a person's diagnoses over time to their label at one visit (H-FCN §3.1)."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from hfcn.pipeline.cohort.settings import CohortRules


class Excluded(Exception):
    """A person or a scan is left out. The text before a colon is what reasons are counted by."""


class Diagnosis(NamedTuple):
    """One visit's.

    Attributes:
        month: Since baseline; infinite if unknown.
        state: NC, MCI, AD for any dementia, or a label of the user's own.
        source: The table, row, column and visit.
        other_cause: The dementia is not Alzheimer's.
    """

    month: float
    state: str
    source: str
    other_cause: bool = False


def label(now: Diagnosis, later: Sequence[Diagnosis], rules: CohortRules) -> tuple[str, str]:
    """Give the label at one visit, and what it rests on. `later` is in order of time."""
    if now.state in ("MCI", "AD") and rules.other_dementia == "exclude":
        for visit in (visit for visit in (now, *later) if visit.other_cause):
            raise Excluded(f"dementia of another cause: {visit.source}")
    if now.state != "MCI":
        return now.state, now.source
    name, why = _course(now, later, rules)
    return name, f"{now.source}; {why}"


def _course(now: Diagnosis, later: Sequence[Diagnosis], rules: CohortRules) -> tuple[str, str]:
    for visit in (visit for visit in later if visit.state not in ("NC", "MCI", "AD")):
        return "MCI", f'later "{visit.state}", which is none of NC, MCI and AD: {visit.source}'
    conversion = next((index for index, visit in enumerate(later) if visit.state == "AD"), len(later))
    better = [
        visit
        for index, visit in enumerate(later)
        if visit.state == "NC" or (visit.state == "MCI" and index > conversion)
    ]
    if better and rules.reverters != "ignore":
        if rules.reverters == "exclude":
            raise Excluded(f"reverted: {better[0].source}")
        return "MCI", f"reverted to {better[0].state}: {better[0].source}"
    if conversion < len(later):
        months = later[conversion].month - now.month
        when = f"after {months:.1f} months" if math.isfinite(months) else "at an unknown time"
        name = "pMCI" if months <= rules.horizon_months + rules.tolerance_months else "MCI"
        return name, f"dementia {when}: {later[conversion].source}"
    if not (timed := [visit for visit in later if math.isfinite(visit.month)]):
        return "MCI", "no later visit of known time"
    months = timed[-1].month - now.month
    name = "sMCI" if months >= rules.min_follow_up_months - rules.tolerance_months else "MCI"
    return name, f"no dementia up to the last visit, after {months:.1f} months: {timed[-1].source}"
