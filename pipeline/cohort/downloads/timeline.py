"""One person's visits, from all tables, on one clock: months since their baseline."""

import math

from hfcn.pipeline.cohort.downloads.adni_tables import SCREEN_FAILURE
from hfcn.pipeline.cohort.downloads.records import DAYS_PER_MONTH, Person, Visit
from hfcn.pipeline.cohort.history import Diagnosis, Excluded, label
from hfcn.pipeline.cohort.settings import CohortRules

_AT_ENTRY = {"SMC": "NC", "EMCI": "MCI"}


class Timeline:
    """Raises `Excluded` if two rows give one visit different diagnoses.

    Args:
        person: From the tables.
        first_session: The name of the session that is the baseline, in layouts that name them.
    """

    def __init__(self, person: Person, rules: CohortRules, first_session: str = "") -> None:
        self.person, self.rules = person, rules
        self._first = {"bl", first_session} - {""}
        baseline, screening = ([v for v in person.visits if v.name in names] for names in (self._first, {"sc"}))
        self._at_baseline = sorted(baseline, key=lambda visit: visit.name != first_session) + screening
        self.baseline_day = next((visit.day for visit in self._at_baseline if visit.day), None)
        self._later = sorted((v for v in person.visits if v.name not in self._first | {"sc"}), key=self.month_of)
        self._require_agreement()
        if person.visits and all(visit.name == SCREEN_FAILURE for visit in person.visits):
            raise Excluded(f"failed screening: {person.visits[0].source}")

    def followed_up_by(self, day: float) -> bool:
        return any(visit.day and visit.day <= day for visit in self._later)

    def month_of(self, visit: Visit) -> float:
        """Go by the date, unless that puts a follow-up such as m24 before the baseline: then it is mistyped."""
        if visit.day and self.baseline_day and (visit.day > self.baseline_day or not visit.month):
            return (visit.day - self.baseline_day) / DAYS_PER_MONTH
        return math.inf if visit.month is None else visit.month

    def _require_agreement(self) -> None:
        seen: dict[str | int, Visit] = {}
        for visit in (visit for visit in self.person.visits if visit.state):
            key = "bl" if visit.name in self._first else visit.name or visit.day
            if key and (earlier := seen.setdefault(key, visit)).state.casefold() != visit.state.casefold():
                raise Excluded(
                    f"conflicting diagnoses for one visit: {earlier.state} in {earlier.source}, "
                    f"and {visit.state} in {visit.source}"
                )

    def visits_at(self, month: float | None, session: str = "") -> list[Visit]:
        """Give the visits that describe a scan, nearest first. A `month` of 0 is the baseline."""
        if month == 0:
            return self._at_baseline
        named = [visit for visit in self._later if session and visit.name == session]
        if named or month is None:
            return named
        near = [
            visit
            for visit in (*self._later, *self._at_baseline)
            if abs(self.month_of(visit) - month) <= self.rules.tolerance_months
        ]
        return sorted(near, key=lambda visit: abs(self.month_of(visit) - month))

    def label_at(self, month: float | None, session: str = "") -> tuple[str, str]:
        """Label a scan as of its own visit. Without a diagnosis there, the label is ""."""
        stated = [visit for visit in self.visits_at(month, session) if visit.state]
        if month == 0 and self.person.entry:
            stated.append(self.person.entry)
        if not stated:
            return "", ""
        visit = stated[0]
        start = 0.0 if month == 0 or visit.name in self._first | {"sc"} else self.month_of(visit)
        other_cause = any(each.other_cause for each in stated if each.state == visit.state)
        now = Diagnosis(start, _AT_ENTRY.get(visit.state, visit.state), visit.source, other_cause)
        diagnoses = [
            Diagnosis(self.month_of(each), each.state, each.source, each.other_cause)
            for each in self._later
            if each.state and not (each.name and each.name == visit.name)  # Two tables may date one visit differently.
        ]
        name, source = label(now, [diagnosis for diagnosis in diagnoses if diagnosis.month > start], self.rules)
        earlier = [*self._at_baseline, *(each for each in self._later if self.month_of(each) < start)]
        if start and name in ("sMCI", "pMCI") and (demented := [each for each in earlier if each.state == "AD"]):
            name, source = "MCI", f"{now.source}; after dementia: {demented[0].source}"
        return self._with_subgroup(name, source, now.state, self.person.entry)

    def _with_subgroup(self, name: str, source: str, state: str, entry: Visit | None) -> tuple[str, str]:
        if entry is None or _AT_ENTRY.get(entry.state) != state:
            return name, source
        choice = self.rules.smc if entry.state == "SMC" else self.rules.emci
        if choice == "exclude":
            raise Excluded(f"{entry.state}, by --cohort.{entry.state.lower()}: {entry.source}")
        return (choice, entry.source) if choice == entry.state else (name, source)

    def values_at(self, month: float | None, session: str = "") -> dict[str, str]:
        values: dict[str, str] = {}
        for visit in reversed(self.visits_at(month, session)):
            values |= visit.values
        return values
