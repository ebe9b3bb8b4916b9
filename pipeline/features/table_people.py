"""Match the rows of feature tables to people."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

import pandas as pd

from hfcn.pipeline.cohort.downloads.assembly import Assembly
from hfcn.pipeline.cohort.downloads.records import NO_T1, Scan, Tables, Unused, person_key
from hfcn.pipeline.cohort.downloads.sessions import key_of
from hfcn.pipeline.cohort.settings import CohortRules
from hfcn.pipeline.cohort.visits import first_visit
from hfcn.pipeline.errors import InputError
from hfcn.pipeline.features.table_reader import FeatureTable
from hfcn.pipeline.study.layout import SCAN_KEY, ScanKey


@dataclass
class Roster:
    """Collects the people of feature tables.

    Attributes:
        baselines: By `person_key`, each person's first row in the cohort. It grows as tables name new people.
        unused: The rows of tables that are nobody's baseline.
    """

    labels: Tables
    rules: CohortRules
    baselines: dict[str, ScanKey]
    unused: list[Unused] = field(default_factory=list)

    def admit(self, tables: Sequence[FeatureTable]) -> None:
        """Find each new person's baseline among the visits that any of the tables names."""
        scans: dict[tuple[str, str], Scan] = {}
        known = {*self.labels.people, *self.baselines}
        for table in tables:
            _require_same_zeros(table, known)
            known.update(map(person_key, table.ids["participant_id"]))
            for person, session in table.ids.itertuples(index=False):
                if session and (key := person_key(person)) not in self.baselines:
                    scan = Scan(self._as_labelled(key, person)[0], table.path, "", session=session)
                    scans.setdefault((key, key_of(scan)), scan)
        assembly = Assembly(self.labels, self.rules, all_sessions=False)
        assembly.add(scans.values())
        for row in assembly.rows:
            self.baselines[person_key(row["participant_id"])] = row["participant_id"], row["session_id"]

    def baseline_values(self, table: FeatureTable) -> pd.DataFrame:
        """Give each person's baseline row, under the cohort's ids. A row that names no visit is taken to be it."""
        assembly = Assembly(self.labels, self.rules, all_sessions=False)
        scans = []
        for row, person, session in table.ids.itertuples():
            own_id, own_session = self.baselines.get(key := person_key(person)) or self._as_labelled(key, person)
            scan = Scan(own_id, table.path / f"row {row}", "", session=session or own_session)
            if key in self.baselines and own_session and key_of(scan) != key_of(replace(scan, session=own_session)):
                assembly.unused.append(Unused(own_id, session, scan.path, "not a baseline scan"))
            else:
                scans.append(scan)
        assembly.add(scans)
        for item in (item for item in assembly.unused if item.reason != NO_T1):
            reason = "not the baseline visit" if item.reason.startswith("not a baseline") else item.reason
            self.unused.append(item._replace(path=table.path, reason=f"{reason} ({item.path.name})"))
        keys = [
            self.baselines.setdefault(person_key(row["participant_id"]), (row["participant_id"], row["session_id"]))
            for row in assembly.rows
        ]
        rows = [int(Path(row["t1"]).name.removeprefix("row ")) for row in assembly.rows]
        if not rows:
            raise InputError(f"no row of {table.path} can be used. The last is left out as: {self.unused[-1].reason}.")
        return table.values.loc[rows].set_axis(pd.MultiIndex.from_tuples(keys, names=SCAN_KEY))

    def _as_labelled(self, key: str, person: str) -> ScanKey:
        if (known := self.labels.people.get(key)) is None:
            return person, ""
        with suppress(InputError, ValueError):
            return known.participant_id, first_visit(person, list(known.session_ids.values()))
        return known.participant_id, ""


def _require_same_zeros(table: FeatureTable, known: set[str]) -> None:
    """A spreadsheet turns 007 into 7, and the people whose ids have no such zeros would still match."""
    unpadded = {key.lstrip("0"): key for key in known if key.isdecimal()}
    for row, person in table.ids["participant_id"].items():
        if (key := person_key(person)) not in known and key.lstrip("0") in unpadded:
            raise InputError(
                f'{table.place(row, table.id_title)} is "{person}", and another table has '
                f'"{unpadded[key.lstrip("0")]}". Spell them alike: a spreadsheet may have dropped the zeros.'
            )
