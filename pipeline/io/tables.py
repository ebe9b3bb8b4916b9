"""Tables as people save them: CSV, TSV or XLSX. Every cell is read as text, so that `007` stays `007`."""

import csv
import io
import re
import zipfile
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from hfcn.pipeline.errors import InputError, unknown
from hfcn.pipeline.io.files import write_text

MAX_TABLE_BYTES = 200_000_000
_HEADER_WITHIN_ROWS = 50
_END = "\n \n \n"  # Empty rows, unless an open quote has swallowed them with the rest of the file.
NOT_AVAILABLE = {"n/a", "na", "nan", "null", "#n/a"}
# A spreadsheet runs a cell that starts like a formula. Such text is stored behind an apostrophe.
_FORMULA = re.compile(r"'*(?!-[\d.]+(e[-+]?\d+)?$)[-=+@]")

Rows = list[list[str]]


@lru_cache(maxsize=4096)
def column_key(name: str) -> str:
    """Reduce a column's name to what identifies it: `Participant ID` is `participant_id`."""
    return re.sub(r"[\s_.-]+", "_", name.strip().casefold())


class Header(NamedTuple):
    """The columns by which a table is known. `rest` keeps those that are neither required nor optional."""

    required: Sequence[str]
    optional: Sequence[str] = ()
    rest: bool = False

    def fits(self, keys: set[str]) -> bool:
        return keys.issuperset(map(column_key, self.required))


def read_table(path: Path, required: Sequence[str], optional: Sequence[str] = ()) -> pd.DataFrame:
    """Read the table whose header holds the required columns, wherever it starts and whatever separates it.

    Returns:
        Trimmed text, indexed by the row's number in the file. Required and optional columns are spelled as given
        here, and others as in the file.
    """
    seen: Rows = [[]]
    if match := read_first_match(path, [Header(required, optional, rest=True)], seen):
        return match[1]

    def absent(row: list[str]) -> list[str]:
        return [name for name in required if column_key(name) not in map(column_key, row)]

    likeliest = min(seen, key=lambda row: (len(absent(row)), -len(row)))
    raise InputError(
        f"{path} needs the column {' and '.join(absent(likeliest))}. "
        f"Columns found: {', '.join(likeliest)[:300] or '(none)'}."
    )


def read_first_match(
    path: Path, headers: Sequence[Header], seen: Rows | None = None, *, separators: str = "\t,;|"
) -> tuple[int, pd.DataFrame] | None:
    """Read a table as `read_table` does, by the first of several headers that it has. Give that header's index too.

    Rows that were no such header are added to `seen`. Without it, a table that plainly has none is not read at all.
    """
    try:
        if seen is None and not _might_hold(path, headers):
            return None
        if path.stat().st_size > MAX_TABLE_BYTES:
            raise InputError(f"{path} is larger than the limit of {MAX_TABLE_BYTES // 10**6} MB for a table.")
        if path.suffix.lower() != ".xlsx":
            return next(_matches(path, _splittings(path, separators), headers, seen), None)
        first = next(sheets := _matches(path, _sheets(path), headers, seen), None)
        if first and any(index == first[0] and len(table) for index, table in sheets):
            columns = " and ".join(headers[first[0]].required)
            raise InputError(f"several sheets of {path} have the column {columns}. Join them, or save each as a file.")
        return first
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise InputError(f'{path} is not UTF-8 text. Save the table as "CSV UTF-8" or as XLSX.') from error
    except (csv.Error, zipfile.BadZipFile, KeyError) as error:
        raise InputError(f"{path} is not a readable table: {error}.") from error


def _matches(
    path: Path, readings: Iterable[Iterator[list[str]]], headers: Sequence[Header], seen: Rows | None
) -> Iterator[tuple[int, pd.DataFrame]]:
    for rows in readings:
        for number, row in enumerate(islice(rows, _HEADER_WITHIN_ROWS), start=1):
            keys = set(map(column_key, row))
            if fitting := [index for index, header in enumerate(headers) if header.fits(keys)]:
                yield fitting[0], _parse(path, headers[fitting[0]], row, enumerate(rows, start=number + 1))
            elif seen is not None:
                seen.append([cell.strip() for cell in row if cell.strip()])


def _might_hold(path: Path, headers: Sequence[Header]) -> bool:
    """Look at the ASCII of a table's first lines, so that an unrelated file stops nothing by its size or encoding."""
    if path.suffix.lower() == ".xlsx":
        return True
    with path.open("rb") as file:
        lines = file.read(1 << 20).decode("ascii", "ignore").replace("\0", "").splitlines()[: 2 * _HEADER_WITHIN_ROWS]
    names = (set(map(column_key, re.split(r'[\t,;|"]', line))) for line in lines)
    return any(header.fits(keys) for keys in names for header in headers)


def _parse(path: Path, header: Header, titles: list[str], rows: Iterable[tuple[int, list[str]]]) -> pd.DataFrame:
    known = {column_key(name): name for name in (*header.optional, *header.required)}
    titles = [_unescaped(title.strip()) for title in titles]
    names = {at: name for at, title in enumerate(titles) if (name := known.get(column_key(title), title * header.rest))}
    if repeated := [key for key, count in Counter(map(column_key, names.values())).items() if count > 1]:
        raise InputError(f'{path}: the column "{repeated[0]}" appears twice.')
    records = {}
    for number, row in rows:
        if row and row[-1].endswith(_END):
            raise InputError(f"{path}, row {number}: a quote is never closed.")
        if any(map(str.strip, row[len(titles) :])):
            raise InputError(f"{path}, row {number}: {len(row)} cells under {len(titles)} columns. Is a quote missing?")
        if any(map(str.strip, row)):
            row += [""] * (len(titles) - len(row))
            records[number] = [_unescaped(row[at].strip()) for at in names]
    cells = np.array(list(records.values()), dtype=object).reshape(len(records), len(names))
    return pd.DataFrame(cells, index=list(records), columns=list(names.values()), dtype=str)


def _splittings(path: Path, separators: str) -> Iterator[Iterator[list[str]]]:
    text = path.read_text(encoding="utf-8-sig") + _END
    for separator in separators:
        yield csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)


def _sheets(path: Path) -> Iterator[Iterator[list[str]]]:
    import openpyxl  # Slow to import, and seldom needed.

    for sheet in openpyxl.load_workbook(io.BytesIO(path.read_bytes()), read_only=True, data_only=True):
        sheet.reset_dimensions()  # Some programs state a wrong size, which would cut rows off.
        yield (["" if cell is None else str(cell) for cell in row] for row in sheet.iter_rows(values_only=True))


def find_column(table: pd.DataFrame, name: str, where: str) -> str:
    """Give a table's own spelling of a column that the user named."""
    for column in table.columns:
        if column_key(column) == column_key(name):
            return str(column)
    raise unknown("column", name, table.columns, where=where)


def blank_if_missing(cells: pd.Series) -> pd.Series:
    return cells.mask(cells.str.casefold().isin(NOT_AVAILABLE), "")


def to_numbers(cells: pd.Series) -> pd.Series:
    """Parse small quantities, in which a comma can only be the decimal mark. Anything else becomes NaN."""
    return pd.to_numeric(cells.str.replace(",", "."), errors="coerce").astype(float)


def write_table(path: Path, table: pd.DataFrame) -> None:
    escaped = table.copy()
    for column in table.select_dtypes(exclude=["number", "bool"]).columns:
        escaped[column] = table[column].map(_escaped)
    write_text(path, escaped.rename(columns=_escaped).to_csv(sep=_separator(path), index=False))


def _separator(path: Path) -> str:
    return "," if path.suffix == ".csv" else "\t"


def _escaped(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def _unescaped(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell
