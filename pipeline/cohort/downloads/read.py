"""Turn whatever a user points at into a cohort, and account for all that it holds."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pandas as pd

from hfcn.pipeline.cohort.downloads.adni_layout import adni_scans, is_adni
from hfcn.pipeline.cohort.downloads.assembly import Assembly
from hfcn.pipeline.cohort.downloads.bids_layout import bids_scans, caps_scans, is_bids, is_caps
from hfcn.pipeline.cohort.downloads.files import ARCHIVES, Listing, files_ending, list_files, without_bids_extras
from hfcn.pipeline.cohort.downloads.label_files import labels_sentence, read_labels
from hfcn.pipeline.cohort.downloads.leftovers import other_files
from hfcn.pipeline.cohort.downloads.oasis_layout import is_oasis, oasis_scans
from hfcn.pipeline.cohort.downloads.oasis_rules import apply_oasis_rules
from hfcn.pipeline.cohort.downloads.plain_layout import plain_scans
from hfcn.pipeline.cohort.downloads.records import Scan, Tables, Unused
from hfcn.pipeline.cohort.downloads.tables import SUFFIXES
from hfcn.pipeline.cohort.settings import CohortRules
from hfcn.pipeline.cohort.table import check_people, read_cohort_table, read_sides
from hfcn.pipeline.errors import InputError
from hfcn.pipeline.io.tables import Header, read_first_match
from hfcn.pipeline.study.layout import SCAN_KEY

Reader = Callable[[Listing, Tables], Iterator[Scan | Unused]]
_LAYOUTS: dict[str, tuple[Callable[[Listing], bool], Reader]] = {
    "ADNI": (is_adni, adni_scans),
    "OASIS": (is_oasis, oasis_scans),
    "BIDS": (is_bids, bids_scans),
    "CAPS": (is_caps, caps_scans),
}
_PLAIN = "a plain folder"
_FIRST_COLUMNS = [*SCAN_KEY, "t1", "diagnosis", "age", "sex", "site", "mmse", "field_strength", "pet", "pet_version"]


@dataclass(frozen=True)
class Download:
    """The cohort that one call found.

    Attributes:
        source: The table or folder that was read.
        unused: The rows of `excluded.tsv`.
        notes: What was recognised.
    """

    source: Path
    cohort: pd.DataFrame
    unused: pd.DataFrame
    notes: list[str]


def read_download(
    data: Path, labels: Sequence[Path], study: Path, rules: CohortRules, *, all_sessions: bool
) -> Download:
    """Read a cohort table, or a folder in any known layout. `study` is not looked into."""
    if not data.is_dir():
        return _from_table(data, labels, rules)
    data = data.resolve()
    if named := [path for suffix in SUFFIXES if (path := data / f"cohort{suffix}").exists()]:
        if len(named) > 1:
            raise InputError(f"{data} holds {' and '.join(path.name for path in named)}. Name the table.")
        if _lists_scans(named[0]):
            return _from_table(named[0], labels, rules)
    listing = list_files(data, [study])
    raw = without_bids_extras(data, listing)
    layouts = [name for name, (recognise, _) in _LAYOUTS.items() if recognise(raw)]
    if len(layouts) > 1:
        raise InputError(f"{data} holds scans laid out as {' and as '.join(layouts)}. Name the folder of one.")
    layout = layouts[0] if layouts else _PLAIN
    found = files_ending(raw, SUFFIXES)
    if layout == _PLAIN and (lists := list(filter(_lists_scans, found))):
        if len(lists) > 1:
            raise InputError(f"{data} holds several tables of scans: {lists[0]}, {lists[1]}. Name one.")
        return _from_table(lists[0], labels, rules)

    tables, kinds = read_labels(found, labels, any_table=layout == _PLAIN)
    reader = partial(plain_scans, data) if layout == _PLAIN else _LAYOUTS[layout][1]
    items = list(reader(raw, tables))
    scans = [item for item in items if isinstance(item, Scan)]
    if not any(not scan.is_pet for scan in scans):
        raise InputError(_nothing_found(data, layout, listing, bool(kinds)))
    assembly = Assembly(tables, rules, all_sessions, unused=[item for item in items if isinstance(item, Unused)])
    assembly.add(scans)
    if "OASIS" in kinds.values():
        apply_oasis_rules(assembly)
    unused = [*assembly.unused, *other_files(listing, scans, assembly.unused, kinds)]
    notes = [f"Read {data} as {layout}.", labels_sentence(kinds)]
    if layout == "OASIS" and any(scan.person.startswith("OAS2") for scan in scans):
        notes.append("OASIS-2's axes are taken to be OASIS-1's where a header does not give sagittal slices.")
    return Download(data, _cohort(assembly.rows, data), _table(unused), notes)


def _lists_scans(path: Path) -> bool:
    return read_first_match(path, [Header(["participant_id", "t1"])]) is not None


def _from_table(path: Path, labels: Sequence[Path], rules: CohortRules) -> Download:
    """All of a table's rows are taken. `--labels` fills the cells that it leaves empty."""
    cohort = read_cohort_table(path)
    if not labels:
        return Download(path.resolve(), cohort, _table([]), [])
    tables, kinds = read_labels([], labels, any_table=False)
    assembly = Assembly(tables, rules, all_sessions=True)
    listed = cohort[[*SCAN_KEY, "t1"]].itertuples(index=False)
    assembly.add(Scan(person, Path(t1), "", session=session) for person, session, t1 in listed)
    labelled = _cohort(assembly.rows, path).drop(columns=["t1", "t1_version"], errors="ignore").set_index(SCAN_KEY)
    own = cohort.set_index(SCAN_KEY)
    if "diagnosis" in own:
        own.loc[own["diagnosis"] == "", "diagnosis_source"] = ""
    own = own[own.index.isin(labelled.index) | (own.get("diagnosis", "") != "")]
    unused = [item for item in assembly.unused if (item.participant_id, item.session_id) not in own.index]
    merged = own.mask(own == "").combine_first(labelled).fillna("").astype(str)
    merged = merged.loc[own.index, list(dict.fromkeys([*own.columns, *labelled.columns]))].reset_index()
    return Download(path.resolve(), merged, _table(unused), [labels_sentence(kinds)])


def _cohort(rows: list[dict[str, str]], source: Path) -> pd.DataFrame:
    cohort = pd.DataFrame(
        rows, columns=list(dict.fromkeys([*_FIRST_COLUMNS, *(name for row in rows for name in row)])), dtype=str
    )
    cohort = cohort.fillna("").sort_values(SCAN_KEY, ignore_index=True)
    if "split" in cohort:
        cohort["split"] = read_sides(cohort["split"], source, blank_allowed=True)
    check_people(cohort)
    return cohort


def _table(unused: list[Unused]) -> pd.DataFrame:
    rows = sorted((person, session, str(path), reason) for person, session, path, reason in unused)
    return pd.DataFrame(rows, columns=Unused._fields, dtype=str)


def _nothing_found(data: Path, layout: str, listing: Listing, has_table: bool) -> str:
    if layout != _PLAIN:
        return f"{data} is laid out as {layout}, but holds no T1-weighted scan."
    if files_ending(listing, ARCHIVES):
        return f"{data} holds archives, but no scans. Unpack them first."
    if has_table:
        return f"no scan in {data} has the id of one of the table's people in its path. Give the table a column t1."
    return f"{data} is not laid out as ADNI, OASIS, BIDS or CAPS, and holds no table with a participant_id column."
