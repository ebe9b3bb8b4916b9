"""`hfcn compare`: finished runs side by side, on the same people."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import yaml

from hfcn.pipeline.cohort.people import once_each
from hfcn.pipeline.errors import InputError
from hfcn.pipeline.evaluation.comparison import Comparison
from hfcn.pipeline.evaluation.predictions import class_names, with_scores
from hfcn.pipeline.io.files import read_json, require_own_folder, write_json
from hfcn.pipeline.io.tables import read_table, write_table
from hfcn.pipeline.reports.comparison import write_comparison
from hfcn.pipeline.study.layout import SCAN_KEY
from hfcn.pipeline.study.run import Run

MAX_RUNS = 20


@dataclass(frozen=True)
class Compared:
    """The page, and the rows of `runs.tsv` and `pairs.tsv`."""

    page: Path
    runs: pd.DataFrame
    pairs: pd.DataFrame
    simulated: bool


def compare(runs: Sequence[Path | str], out: Path | str) -> Compared:
    """Write a page and tables that set runs side by side, and test every pair of them.

    Args:
        runs: The folders of finished runs that scored the same people.
        out: A new folder, or that of an earlier comparison, which is replaced.
    """
    opened, folder = _named(runs), Path(out).expanduser().resolve()
    summaries = {name: read_json(run.metrics) for name, run in opened.items()}
    side = _common_side(summaries)
    people = read_table(next(iter(opened.values())).people, SCAN_KEY)
    comparison = Comparison(_predictions(opened, side), people)
    methods = [yaml.safe_load(run.config.read_bytes())["method"] for run in opened.values()]
    costs = pd.DataFrame(summary["cost"] for summary in summaries.values())
    table = comparison.metrics().join(costs)
    table.insert(1, "method", methods)
    pairs, groups = comparison.pairs(), comparison.groups()
    simulated = any(summary["about"]["simulated"] for summary in summaries.values())

    marker = folder / "comparison.json"
    require_own_folder(marker, "--out")
    write_json(marker, {"runs": {name: str(run.root) for name, run in opened.items()}, "side": side})
    for name, rows in (("runs", table), ("pairs", pairs), ("groups", groups)):
        write_table(folder / f"{name}.tsv", rows.assign(simulated="true") if simulated else rows)
    page = write_comparison(folder, comparison, side, table, pairs, groups, simulated=simulated)
    return Compared(page, table, pairs, simulated)


def _named(paths: Sequence[Path | str]) -> dict[str, Run]:
    """Runs of one name in several studies take their study's name too."""
    runs = list(dict.fromkeys(map(Run.open_finished, paths)))
    if not 2 <= len(runs) <= MAX_RUNS:
        raise InputError(f"a comparison takes 2 to {MAX_RUNS} different runs, not {len(runs)}.")
    for names in (
        [run.root.name for run in runs],
        [f"{run.root.parent.parent.name}/{run.root.name}" for run in runs],
    ):
        if len(set(names)) == len(runs):
            return dict(zip(names, runs, strict=True))
    return {str(run.root): run for run in runs}


def _common_side(summaries: dict[str, dict]) -> str:
    untested = [name for name, summary in summaries.items() if "test" not in summary]
    if untested and len(untested) < len(summaries):
        raise InputError(f"{untested[0]} ran with --test false and others did not, so they have no scores in common.")
    if untested and not all("val" in summary for summary in summaries.values()):
        raise InputError("these runs have scored nobody: they ran with --test false, and had no validation people.")
    return "val" if untested else "test"


def _predictions(runs: dict[str, Run], side: str) -> dict[str, pd.DataFrame]:
    """Classes that differ only in case take the first run's spelling."""
    tables: dict[str, pd.DataFrame] = {}
    for name, run in runs.items():
        rows = once_each(with_scores(read_table(run.predictions, SCAN_KEY)), side).set_index("participant_id")
        spellings = {each.casefold(): each for table in tables.values() for each in class_names(table)}
        same = {each: spellings.get(each.casefold(), each) for each in class_names(rows)}
        rows = rows.replace({"diagnosis": same, "predicted": same})
        tables[name] = rows.rename(columns={f"p_{old}": f"p_{new}" for old, new in same.items()}).sort_index()
    return tables
