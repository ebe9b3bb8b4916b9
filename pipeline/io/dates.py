"""Dates as tables spell them. The order of day and month is decided for a whole column, and never guessed."""

import datetime
import re
from collections.abc import Mapping

from dateutil import parser

from hfcn.pipeline.errors import InputError

_YEAR_FIRST = re.compile(r"(\d{4})([-/.]?)(\d{1,2})\2(\d{1,2})(?:[T ].*)?")
_YEAR_LAST = re.compile(r"(\d{1,2})([-/.]) ?(\d{1,2})\2 ?(\d{4}|\d{2})(?:,? .*)?")
_SPREADSHEET_DAY_0 = datetime.date(1899, 12, 30).toordinal()


def read_dates(cells: Mapping[int, str], where: str, column: str) -> dict[int, int]:
    """Give the day number of each row's date. Empty cells have none."""
    rows = {text: row for row, text in reversed(list(cells.items())) if text}
    numeric = [(text, found) for text in rows if (found := _YEAR_LAST.fullmatch(text))]
    day_first = any(int(found[1]) > 12 or found[2] == "." for _, found in numeric)
    if not day_first and not any(int(found[3]) > 12 for _, found in numeric):
        for text in (text for text, found in reversed(numeric) if int(found[1]) != int(found[3])):
            raise InputError(
                f'{where}, row {rows[text]}: {column} is "{text}", and no date in the column shows whether the day or '
                "the month comes first. Save the dates as YYYY-MM-DD."
            )
    days = {}
    for text, row in rows.items():
        try:
            days[text] = _day(text, day_first)
        except (ValueError, OverflowError):
            raise InputError(
                f'{where}, row {row}: {column} is "{text}", not a date like the others. Save the dates as YYYY-MM-DD.'
            ) from None
    return {row: days[text] for row, text in cells.items() if text}


def _day(text: str, day_first: bool) -> int:
    if re.fullmatch(r"\d{5}([.,]\d+)?", text):
        return _SPREADSHEET_DAY_0 + int(text[:5])
    if found := _YEAR_FIRST.fullmatch(text):
        return datetime.date(int(found[1]), int(found[3]), int(found[4])).toordinal()
    if found := _YEAR_LAST.fullmatch(text):
        day, month = (found[1], found[3]) if day_first else (found[3], found[1])
        pattern = "%d %m %Y" if len(found[4]) == 4 else "%d %m %y"
        return datetime.datetime.strptime(f"{day} {month} {found[4]}", pattern).toordinal()
    # A month by name. Whatever the text leaves out comes from the default, so two defaults must agree.
    first, second = (
        parser.parse(text, default=datetime.datetime(2000 + n, n, n), ignoretz=True).toordinal() for n in (1, 3)
    )
    if first != second or not re.search("[a-zA-Z]{3}", text):
        raise ValueError(text)
    return first
