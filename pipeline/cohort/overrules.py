"""A user's verdicts on single scans, which win over the quality gate's."""

from pathlib import Path

import pandas as pd

from hfcn.pipeline.errors import InputError, unknown
from hfcn.pipeline.io.tables import read_table
from hfcn.pipeline.study.layout import SCAN_KEY, ScanKey

_VERDICTS = {"pass": "pass", "passed": "pass", "ok": "pass", "fail": "fail", "failed": "fail"}


def read_overrules(path: Path, cohort: pd.DataFrame, *, strict: bool = True) -> pd.DataFrame:
    """Read and check `participant_id`, `qc` (pass or fail), and optionally `session_id` and `note`.

    Args:
        path: The table.
        cohort: The study's.
        strict: Refuse a scan that is not in the study, in place of skipping it.
    """
    table = read_table(path, ["participant_id", "qc"], ["session_id", "note"])
    table = table.reindex(columns=[*SCAN_KEY, "qc", "note"], fill_value="")
    sessions = cohort.groupby("participant_id")["session_id"].agg(list).to_dict()
    rows: dict[ScanKey, tuple[str, str]] = {}
    for row, person, session, verdict, note in table[table["qc"] != ""].itertuples():
        own = sessions.get(person, [])
        session = own[0] if len(own) == 1 and not session else session
        if verdict.casefold() not in _VERDICTS:
            raise unknown("verdict", verdict, ["pass", "fail"], where=f"{path}, row {row}")
        if (person, session) in rows:
            raise InputError(f'{path}, row {row}: this scan of "{person}" is listed twice.')
        if session in own:
            rows[person, session] = _VERDICTS[verdict.casefold()], note
        elif strict and own:
            raise unknown(f"session of {person} named", session, own, where=f"{path}, row {row}")
        elif strict:
            raise InputError(f'{path}, row {row}: "{person}" is not in the study.')
    return pd.DataFrame([(*key, *values) for key, values in rows.items()], columns=table.columns, dtype=str)
