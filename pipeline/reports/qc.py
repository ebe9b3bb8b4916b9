"""The page on which a user checks every alignment."""

import pandas as pd

from hfcn.pipeline.cohort.table import is_simulated
from hfcn.pipeline.preprocess.gate import Limit, limits_of
from hfcn.pipeline.preprocess.outcome import settings_from_text
from hfcn.pipeline.reports.pages import data_uri, write_page
from hfcn.pipeline.study.layout import SCAN_KEY, Study

MAX_PICTURES = 1000
"""About 45 MB of page. The scans after these, which are the best, get their figures only."""
_GROUPS = {"diagnosis": "class", "site": "site", "field_strength": "field strength (T)"}


def failures_by_group(cohort: pd.DataFrame, scans: pd.DataFrame) -> list[str]:
    """Say who failed, in a sentence for each grouping. Failures that gather in one group bias what is left."""
    table = cohort[[*SCAN_KEY, *cohort.columns.intersection(_GROUPS)]].merge(scans[[*SCAN_KEY, "status"]])
    failed, sentences = table["status"] == "failed", []
    for column, title in _GROUPS.items():
        if failed.any() and column in table and (table[column] != "").any():
            counts = failed.groupby(table[column].replace("", "unknown")).agg(["sum", "size"])
            listed = counts if column == "diagnosis" else counts[counts["sum"] > 0]
            parts = [f"{name}: {failures} of {size}" for name, failures, size in listed.itertuples()]
            sentences.append(f"Failed, by {title}: {'; '.join(parts)}{'; others none' * (len(listed) < len(counts))}.")
    return sentences


def duplicate_sentences(duplicates: pd.DataFrame) -> list[str]:
    return [
        f"{pair.participant_id} and {pair.other_participant_id}: {pair.kind} (similarity {float(pair.similarity):.2f})."
        for pair in duplicates.itertuples()
    ]


def _limits(scans: pd.DataFrame) -> tuple[Limit, ...]:
    """A study's scans share their settings."""
    settings = settings_from_text(max(scans["registration"], default=""))
    return limits_of(settings.get("engine", ""), float(settings.get("spacing_mm", 0)))


def write_qc_page(study: Study, cohort: pd.DataFrame, scans: pd.DataFrame, duplicates: pd.DataFrame) -> None:
    """List failed scans first, then the rest by how near their weakest figure is to its limit."""
    limits = _limits(scans)
    used = pd.concat([limit.share_used(scans) for limit in limits], axis=1).max(axis=1)
    ordered = scans.assign(margin=-used, passed=scans["status"] == "ok")
    rows = []
    for rank, scan in enumerate(ordered.sort_values(["passed", "margin"], na_position="first").to_dict("records")):
        picture = study.scan_files(scan["participant_id"], scan["session_id"]).picture
        # A scan that failed before alignment may still have the picture of an earlier input.
        shown = rank < MAX_PICTURES and pd.notna(scan["outline_dice"]) and picture.exists()
        known = {column: value for column, value in scan.items() if pd.notna(value)}
        rows.append({**known, "picture": data_uri(picture.read_bytes(), "image/jpeg") if shown else ""})
    write_page(
        study.qc_page,
        "qc.html",
        title=f"Quality check of {study.root.name}",
        simulated=is_simulated(cohort),
        scans=rows,
        failed=int((~ordered["passed"]).sum()),
        failures=failures_by_group(cohort, scans),
        duplicates=duplicate_sentences(duplicates),
        limits=limits,
        max_pictures=MAX_PICTURES,
    )
