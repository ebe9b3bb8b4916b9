"""`hfcn cohort`: who is in, who is out and why. No image is processed."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from hfcn.pipeline.cohort.downloads.read import Download, read_download
from hfcn.pipeline.cohort.downloads.records import NO_T1, person_key
from hfcn.pipeline.cohort.exclusions import read_exclusions, write_exclusions
from hfcn.pipeline.cohort.merge import add_to_cohort
from hfcn.pipeline.cohort.overrules import read_overrules
from hfcn.pipeline.cohort.phases import write_phase_splits
from hfcn.pipeline.cohort.settings import CohortRules
from hfcn.pipeline.cohort.visits import Sessions
from hfcn.pipeline.errors import InputError
from hfcn.pipeline.execution.progress import say
from hfcn.pipeline.io.files import exclusive
from hfcn.pipeline.io.tables import write_table
from hfcn.pipeline.study.layout import SCAN_KEY, Study

_CONFLICTS_SHOWN = 10


@dataclass(frozen=True)
class Cohort:
    """A study, the rows of its `cohort.tsv`, and those of them that this call listed."""

    study: Study
    scans: pd.DataFrame
    listed: pd.DataFrame


def cohort(
    data: Path | str,
    study: Path | str,
    *,
    labels: Sequence[Path | str] = (),
    sessions: Sessions = "baseline",
    rules: CohortRules | None = None,
) -> Cohort:
    """Add a download, or a cohort table, to a study's cohort.

    Args:
        data: A download's folder, a folder of scans with a table, or a cohort table.
        study: The study's folder, made if it is new.
        labels: Tables, or folders of them, beside those in `data`.
        sessions: Which of a download's scans to take. A cohort table's are all taken.
        rules: How diagnoses over time become labels.
    """
    with updated_cohort(data, study, labels, sessions, rules) as result:
        return result


@contextmanager
def updated_cohort(
    data: Path | str, study: Path | str, labels: Sequence[Path | str], sessions: Sessions, rules: CohortRules | None
) -> Iterator[Cohort]:
    """Do as `cohort` does, and keep the study locked."""
    tables, root = [Path(path).expanduser() for path in labels], Path(study).expanduser().resolve()
    download = read_download(
        Path(data).expanduser(), tables, root, rules or CohortRules(), all_sessions=sessions == "all"
    )
    opened = Study.open_or_create(study)
    if download.source == opened.cohort:
        raise InputError(
            f"{download.source} is written by this command. Keep your table outside the study, and name that."
        )
    with exclusive(opened.root):
        earlier = opened.read_cohort() if opened.cohort.exists() else download.cohort[:0]
        scans, changes = add_to_cohort(earlier, download.cohort, download.unused["path"])
        _require_same_ids(opened, earlier, scans)
        conflicts = download.unused[download.unused["reason"].str.startswith("conflicting")].drop_duplicates(
            "participant_id"
        )
        shown = [
            f"{row.participant_id} is left out for {row.reason}." for row in conflicts[:_CONFLICTS_SHOWN].itertuples()
        ]
        say("\n".join([*download.notes, *shown, *changes]))
        _forget_changed_scans(opened, earlier, scans)
        _forget_passes(opened, earlier, scans)
        write_table(opened.cohort, scans)
        write_exclusions(opened, "cohort", _exclusions(opened, download, earlier, scans))
        if splits := write_phase_splits(opened, scans):
            say(f"Splits by entry phase, for --split: {', '.join(splits)}.")
        yield Cohort(opened, scans, download.cohort)


def _require_same_ids(study: Study, earlier: pd.DataFrame, now: pd.DataFrame) -> None:
    """Under a new id someone would be dealt again, and could move from testing to training."""
    gone = earlier[~earlier["participant_id"].isin(now["participant_id"]) & (earlier["t1"] != "")]
    if any(study.splits.glob("*.tsv")):
        for scan in gone.merge(now, on="t1", suffixes=("", "_now")).itertuples():
            raise InputError(
                f'{scan.t1} is now "{scan.participant_id_now}", and the study\'s splits know it as '
                f'"{scan.participant_id}". Spell it so, or delete {study.splits} to split anew; '
                "earlier runs will then not be comparable."
            )


def _forget_changed_scans(study: Study, earlier: pd.DataFrame, now: pd.DataFrame) -> None:
    """A row that now names another file must not be trained on with the old file's results."""
    if study.scans.exists():
        unchanged = earlier[[*SCAN_KEY, "t1"]].merge(now[[*SCAN_KEY, "t1"]])[SCAN_KEY]
        write_table(study.scans, study.read_scans().merge(unchanged))


def _forget_passes(study: Study, earlier: pd.DataFrame, now: pd.DataFrame) -> None:
    """A pass by `--overrule` was given to one file. If the old path is gone, that file has only moved."""
    if study.overrules.exists():
        both = earlier.merge(now[[*SCAN_KEY, "t1"]], on=SCAN_KEY, suffixes=("", "_now")).query("t1 != t1_now")
        replaced = both.loc[[bool(path) and Path(path).exists() for path in both["t1"]], SCAN_KEY]
        verdicts = read_overrules(study.overrules, earlier, strict=False).merge(replaced, how="left", indicator=True)
        if (stale := (verdicts.pop("_merge") == "both") & (verdicts["qc"] == "pass")).any():
            say(f"Passed by --overrule, and checked again as they are other files now: {stale.sum()}.")
            write_table(study.overrules, verdicts[~stale])


def _exclusions(study: Study, download: Download, before: pd.DataFrame, scans: pd.DataFrame) -> pd.DataFrame:
    """Keep what earlier calls left out of other downloads, unless it is in the study now."""
    earlier = read_exclusions(study).query("step == 'cohort'")
    read_again = earlier["path"].str.startswith(f"{download.source}/") | earlier["path"].isin(scans["t1"])
    gone = before[~before["t1"].isin([*scans["t1"], *download.unused["path"]])].rename(columns={"t1": "path"})
    gone = gone.loc[[Path(path).exists() for path in gone["path"]], [*SCAN_KEY, "path"]]  # Else it has only moved.
    replaced = gone.assign(reason=f"replaced by another file: from {download.source}")
    rows = pd.concat([earlier[~read_again], replaced, download.unused]).drop_duplicates(
        [*SCAN_KEY, "path"], keep="last"
    )
    with_t1 = rows["participant_id"].map(person_key).isin(set(map(person_key, scans["participant_id"])))
    return rows[~((rows["reason"] == NO_T1) & with_t1)]
