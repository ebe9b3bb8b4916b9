"""Group one person's scans into visits, and find the baseline among them."""

import math
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field

from hfcn.pipeline.cohort.downloads.adni_tables import visit_name
from hfcn.pipeline.cohort.downloads.other_tables import month_of
from hfcn.pipeline.cohort.downloads.records import DAYS_PER_MONTH, Person, Scan, Tables, Visit, person_key, session_key
from hfcn.pipeline.cohort.downloads.timeline import Timeline
from hfcn.pipeline.cohort.history import Excluded
from hfcn.pipeline.cohort.settings import CohortRules
from hfcn.pipeline.cohort.visits import first_visit
from hfcn.pipeline.errors import InputError
from hfcn.pipeline.io.dates import read_dates

_ONE_VISIT_DAYS = 30
_SCREENING_DAYS = 270
"""The longest that a screening scan may precede the baseline visit."""
_DATE = re.compile(r"(?:19|20)\d\d-?[01]\d-?[0-3]\d")
_LATER_CODE = re.compile(r"(4_)?(m\d+|y\d+|init|v\d\d)$|month|year|initial visit", re.IGNORECASE)


@dataclass
class Session:
    """The versions of one visit's T1.

    Attributes:
        month: Since baseline: exactly 0 for the baseline itself, and None if unknown.
    """

    name: str
    month: float | None
    scans: list[Scan] = field(default_factory=list)


def dated_sessions(
    scans: list[Scan], person: Person, tables: Tables, rules: CohortRules
) -> tuple[Timeline, list[Session]]:
    """Group scans that have a date but no visit's name. ADNI's baseline T1 is taken at screening, weeks earlier."""
    timeline, scans = Timeline(person, rules), sorted(scans, key=lambda scan: scan.day or 0)
    earliest = (timeline.baseline_day or -math.inf) - _SCREENING_DAYS
    too_early = [scan for scan in scans if (scan.day or 0) < earliest]
    scans = scans[len(too_early) :]
    first = (scans or too_early)[0]
    first_day = first.day or 0
    start = timeline.baseline_day or first_day
    if timeline.baseline_day:
        has_baseline = first_day - start <= rules.tolerance_months * DAYS_PER_MONTH
    else:
        # Without a baseline's date, a later visit's or the list of images may still show that this is none.
        code = tables.images[first.image_id].get("visit", "")
        has_baseline = not _is_later_code(code) and not timeline.followed_up_by(first_day + _ONE_VISIT_DAYS)
    sessions = {"": Session("", -math.inf, too_early)} if too_early else {}
    opened, name, month = -math.inf, "", None
    for scan in scans:
        day = scan.day or 0
        if has_baseline and day <= max(first_day, start) + _ONE_VISIT_DAYS:
            name, month = "bl", 0.0
        elif day > opened + _ONE_VISIT_DAYS:
            opened, month = day, (day - start) / DAYS_PER_MONTH if has_baseline or timeline.baseline_day else None
            near = [
                visit.name
                for visit in timeline.visits_at(month)
                if visit.month and month and abs(timeline.month_of(visit) - month) < 1.5
            ]
            name = near[0] if near else f"m{max(round((day - start) / DAYS_PER_MONTH), 1):02}"
        sessions.setdefault(name, Session(name, month)).scans.append(scan)
    return timeline, list(sessions.values())


def _is_later_code(code: str) -> bool:
    return visit_name(code)[1] != 0 and bool(_LATER_CODE.search(code))


def key_of(scan: Scan) -> str:
    """Name a scan's visit as tables do. ADNI's screening scan is that of its baseline."""
    key = session_key(scan.session)
    return "bl" if person_key(scan.person).startswith("ADNI ") and visit_name(key)[1] == 0 else key


def follow_up_names(people: Iterable[list[Scan]]) -> set[str]:
    """Collect the session names that come after another in someone. Whoever has only those has no baseline."""
    later: set[str] = set()
    for scans in people:
        names = {key_of(scan) for scan in scans}
        with suppress(InputError):
            later |= names - {first_visit("", sorted(names))}
    return {name for name in later if not _DATE.fullmatch(name)} - {"bl"}


def named_sessions(
    scans: list[Scan], person: Person, rules: CohortRules, follow_ups: set[str]
) -> tuple[Timeline, list[Session]]:
    """Group scans by their sessions' names. The baseline is the first session that a scan or a table has."""
    sessions: dict[str, Session] = {}
    for scan in scans:
        sessions.setdefault(key_of(scan), Session(scan.session, month_of(scan.session))).scans.append(scan)
    days = {name: read_dates({0: name}, scans[0].person, "session_id")[0] for name in filter(_DATE.fullmatch, sessions)}
    days |= {visit.name: visit.day for visit in person.visits if visit.day}
    names = sorted({*sessions, *person.session_ids})
    if is_dated := all(name in days for name in names):
        first = min(names, key=days.__getitem__)
    else:
        try:
            first = first_visit(scans[0].person, names)
        except InputError:
            raise Excluded(
                f"it is not clear which session came first: {', '.join(names)}. Give each an acq_time"
            ) from None

    is_late = (month_of(first) or 0) > rules.tolerance_months or bool(re.fullmatch(r"mr[2-9]|follow.*", first))
    if is_dated and "bl" in days:
        is_late |= days[first] - days["bl"] > rules.tolerance_months * DAYS_PER_MONTH
    elif person_key(scans[0].person).startswith("ADNI ") and month_of(first) is None:
        is_late |= _is_later_code(first)
    is_late |= first in follow_ups and not is_dated
    timeline = Timeline(person, rules, "" if is_late else first)
    months = {name: timeline.month_of(Visit(name, "", day)) for name, day in days.items()}
    months |= {visit.name: timeline.month_of(visit) for visit in person.visits}
    for key, session in sessions.items():
        month = months.get(key, math.inf)
        session.month = (
            0.0 if key == first and not is_late else (month if math.isfinite(month) else session.month) or None
        )
    return timeline, list(sessions.values())
