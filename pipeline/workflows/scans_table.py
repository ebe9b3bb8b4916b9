"""A study's tables and QC page, written from what became of each scan."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from hfcn.pipeline.cohort.exclusions import write_exclusions
from hfcn.pipeline.io.files import digest, file_stamp
from hfcn.pipeline.io.tables import read_table, write_table
from hfcn.pipeline.preprocess.fingerprint import SAME_IMAGE, alike_pairs
from hfcn.pipeline.preprocess.gate import FIGURES
from hfcn.pipeline.preprocess.outcome import Outcome, settings_text
from hfcn.pipeline.reports.qc import write_qc_page
from hfcn.pipeline.study.layout import SCAN_KEY, ScanKey, Study
from hfcn.pipeline.study.scan_files import PATH_COLUMNS

Overrules = Mapping[ScanKey, Mapping[str, str]]
_COLUMNS = [*SCAN_KEY, "status", "reason", "overruled", *FIGURES, *PATH_COLUMNS, "series", "content", "registration"]
_PAIR_COLUMNS = [*SCAN_KEY, "other_participant_id", "other_session_id", "kind", "similarity"]


def write_scans(
    study: Study, cohort: pd.DataFrame, outcomes: Mapping[ScanKey, Outcome], overrules: Overrules
) -> pd.DataFrame:
    """Write `scans.tsv`, `duplicates.tsv`, `excluded.tsv` and `qc.html`. A scan without an outcome yet has no row."""
    keys = [key for key in cohort[SCAN_KEY].itertuples(index=False, name=None) if key in outcomes]
    scans = pd.DataFrame([_row(study, key, outcomes[key], overrules.get(key)) for key in keys], columns=_COLUMNS)
    scans = scans.astype(dict.fromkeys(FIGURES, float)).round(4)
    write_table(study.scans, scans)
    duplicates = _duplicates(study, scans[scans["status"] == "ok"])
    write_table(study.duplicates, duplicates)
    failed = cohort[[*SCAN_KEY, "t1"]].merge(scans.loc[scans["status"] == "failed", [*SCAN_KEY, "reason"]])
    write_exclusions(study, "preprocess", failed.rename(columns={"t1": "path"}))
    write_qc_page(study, cohort, scans, duplicates)
    return scans


def _row(study: Study, key: ScanKey, outcome: Outcome, overrule: Mapping[str, str] | None) -> dict[str, object]:
    reason, overruled = " ".join(outcome.reason.split()), ""
    note = f": {overrule['note']}" if overrule and overrule["note"] else ""
    if overrule and overrule["qc"] == "fail" and not reason:
        reason = overruled = f"failed by the user{note}"
    elif overrule and overrule["qc"] == "pass" and reason and outcome.has_results:
        reason, overruled = "", f"passed by the user{note}, although {reason}"
    elif overrule and overrule["qc"] == "pass" and reason:
        overruled = "could not be passed, as no aligned image can be made of it"
    paths = {} if reason else study.scan_files(*key).results()
    return {
        **dict(zip(SCAN_KEY, key, strict=True)),
        "status": "failed" if reason else "ok",
        "reason": reason,
        "overruled": overruled,
        **outcome.figures,
        **{column: path.relative_to(study.root).as_posix() for column, path in paths.items()},
        "series": outcome.series,
        "content": outcome.content,
        "registration": settings_text(outcome.settings),
    }


def _duplicates(study: Study, passed: pd.DataFrame) -> pd.DataFrame:
    """List the pairs of scans under two ids that show one brain."""
    keys = list(passed[SCAN_KEY].itertuples(index=False, name=None))
    stamps = [file_stamp(study.scan_files(*key).fingerprint) for key in keys]
    kept = study.cache / f"duplicates-{digest(keys, stamps)}.tsv"  # The time to find them grows with the square.
    if not kept.exists():
        for stale in study.cache.glob("duplicates-*.tsv"):
            stale.unlink()
        write_table(kept, _find_duplicates(study, keys))
    return read_table(kept, ["kind"])


def _find_duplicates(study: Study, keys: list[ScanKey]) -> pd.DataFrame:
    fingerprints = np.array([np.load(study.scan_files(*key).fingerprint) for key in keys])
    pairs = [
        (*keys[one], *keys[other], "same image" if similarity >= SAME_IMAGE else "likely rescan", round(similarity, 3))
        for one, other, similarity in alike_pairs(fingerprints)
        if keys[one][0] != keys[other][0]
    ]
    return pd.DataFrame(pairs, columns=_PAIR_COLUMNS)
