"""Read the cells of label tables."""

import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import pandas as pd

from hfcn.pipeline.cohort.demographics import sex_of
from hfcn.pipeline.errors import InputError, unknown
from hfcn.pipeline.io.dates import read_dates
from hfcn.pipeline.io.tables import NOT_AVAILABLE

_MISSING = {*NOT_AVAILABLE, "-4", "-1", "-4.0", "-1.0", "-4,0", "-1,0"}
_GREATEST = {"mmse": 30, "mms": 30, "mmscore": 30, "age": 125, "age_bl": 125}
_STATES = {
    **dict.fromkeys(["cn", "nl", "nc", "normal", "cognitively normal"], "NC"),
    **dict.fromkeys(["mci", "lmci", "mild cognitive impairment"], "MCI"),
    **dict.fromkeys(["ad", "dementia"], "AD"),
    **{name.casefold(): name for name in ("SMC", "EMCI")},
}


class Row:
    """A row whose missing cells, and absent columns, are ""."""

    def __init__(self, path: Path, index: int, cells: Mapping[str, str], day: int | None) -> None:
        self.path, self.index, self.cells, self.day = path, index, cells, day

    def __getitem__(self, column: str) -> str:
        text = unicodedata.normalize("NFKC", self.cells.get(column, "")).rstrip(".")
        return "" if text.casefold() in _MISSING else text

    @property
    def where(self) -> str:
        return f"{self.path}, row {self.index}"

    def source(self, column: str) -> str:
        return f"{self.path.name}, row {self.index}, {column}"

    def first(self, columns: Sequence[str]) -> str:
        """Name the first of these columns that is filled, or else the first of them."""
        return next((column for column in columns if self[column]), columns[0])

    def number(self, column: str) -> str:
        """Give a small quantity in one spelling. BIDS caps ages as 89+."""
        if not (text := self[column]):
            return ""
        if not re.fullmatch(r"\+?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?\+?", text, re.IGNORECASE):
            raise InputError(f'{self.where}: {column} is "{text}", not a number.')
        value = float(text.strip("+").replace(",", "."))
        if value > (most := _GREATEST.get(column.casefold(), value)):
            raise InputError(f'{self.where}: {column} is "{text}", above {most}. Leave a missing value empty.')
        return f"{value:.10g}"

    def whole_number(self, column: str) -> str:
        """Give a count or an id, in which a mark before three digits can only separate thousands."""
        if re.fullmatch(r"\d{1,3}([,.'\s]\d{3})+([.,]00?)?", text := self[column]):
            return str(int(re.sub(r"[.,]00?$|\D", "", text)))
        return self.number(column)

    def code(self, column: str, meanings: Mapping[str, str]) -> str:
        """Give the meaning of a number, or of the word that R exports have in its place."""
        text = self[column]
        # At one of ADNI's visits, "MCI to Dementia" is what it has become.
        key = self.number(column) if text[:1].isdigit() else state_of(re.split("(?i) to ", text)[-1])
        if text and key not in meanings and key not in meanings.values():
            raise unknown(f"{column} code", text, [*meanings, *dict.fromkeys(meanings.values())], where=self.where)
        return meanings.get(key, key)

    def sex(self, column: str) -> str:
        return sex_of(self[column])


def rows_of(path: Path, table: pd.DataFrame, dates: Sequence[str] = ()) -> Iterator[Row]:
    """Yield a table's rows, each with the day of the first of these date columns that it fills."""
    columns = table.columns.tolist()
    cells = [dict(zip(columns, row, strict=True)) for row in table.to_numpy().tolist()]
    rows = [Row(path, index, row, None) for index, row in zip(table.index.tolist(), cells, strict=True)]
    days: dict[int, int] = {}
    for column in reversed(dates):
        days |= read_dates({row.index: row[column] for row in rows}, str(path), column)
    for row in rows:
        row.day = days.get(row.index)
        yield row


def state_of(text: str) -> str:
    """Spell the usual diagnoses alike, and leave others as they are."""
    return _STATES.get(text.casefold(), text)


def tesla(text: str) -> str:
    """Give the nominal field strength in a text such as "1.5 Tesla MRI". A 3 T scanner may state 2.89."""
    found = re.search(r"\d+([.,]\d+)?", text)
    value = float(found[0].replace(",", ".")) if found else 0
    value = value / 10_000 if value > 100 else value  # Some headers give gauss.
    return f"{round(value * 2) / 2 if value > 0.9 else round(value, 2):g}" if value else ""
