"""`hfcn preprocess`: a download, or a cohort table, to a study."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from hfcn.pipeline.cohort.overrules import read_overrules
from hfcn.pipeline.cohort.settings import CohortRules
from hfcn.pipeline.cohort.visits import Sessions
from hfcn.pipeline.errors import InputError
from hfcn.pipeline.execution.attempts import attempt
from hfcn.pipeline.execution.executor import Executor
from hfcn.pipeline.execution.machine import default_jobs
from hfcn.pipeline.execution.settings import Slurm
from hfcn.pipeline.io.scans import image_files, why_unreadable
from hfcn.pipeline.io.tables import write_table
from hfcn.pipeline.preprocess.outcome import Outcome, Recipe, settings_text, still_holds, stored_outcome
from hfcn.pipeline.preprocess.own_template import adopt_template, read_template, require_whole_brain
from hfcn.pipeline.preprocess.settings import Registration
from hfcn.pipeline.study.layout import SCAN_KEY, ScanKey, Study
from hfcn.pipeline.workflows.cohort import updated_cohort
from hfcn.pipeline.workflows.scans_table import Overrules, write_scans


@dataclass(frozen=True)
class Preprocessed:
    """A study, the rows of its `scans.tsv`, and how many of them this call had to work on."""

    study: Study
    scans: pd.DataFrame
    processed: int


def preprocess(
    data: Path | str,
    study: Path | str,
    *,
    labels: Sequence[Path | str] = (),
    sessions: Sessions = "baseline",
    rules: CohortRules | None = None,
    overrule: Path | str | None = None,
    jobs: int | None = None,
    slurm: Slurm | None = None,
    registration: Registration | None = None,
    template: Path | str | None = None,
    aligned: bool = False,
) -> Preprocessed:
    """Add a download's or a cohort table's scans to a study, and process those that are new or have changed.

    Args:
        data, study, labels, sessions, rules: As for `cohort`.
        overrule: A table of scans to pass or fail whatever the quality check says. The study keeps it.
        jobs: How many scans to work on at once; by default one a core, as far as memory allows.
        slurm: Work in Slurm jobs with these settings.
        registration: Applies to the whole study: scans registered otherwise are done again.
        template: A skull-stripped image to align to, which the study then keeps. By default Colin27.
        aligned: The scans are already stripped and affinely aligned to the template. Applies to the whole study.
    """
    executor = Executor(Path(study).expanduser().resolve(), jobs, slurm)
    brain = None if template is None else read_template(Path(template).expanduser())
    with updated_cohort(data, study, labels, sessions, rules) as found:
        opened = found.study
        if not aligned:
            require_whole_brain(brain or opened.template.brain)
        executor.wait_for_earlier_jobs()
        if brain:
            adopt_template(opened, brain)
        recipe = Recipe(opened.template, registration or Registration(), aligned)
        overrules = _overrules(opened, found.scans, overrule)
        outcomes, tasks = _plan(opened, found.scans, _keys(found.listed), recipe, overrules)
        if len(tasks) > 1 and not (jobs or slurm):
            executor = replace(executor, jobs=default_jobs(gpu=recipe.registration.engine == "torch"))
        with attempt(opened.attempt("preprocess")):
            # From here on scans.tsv lists only what is current, so that a killed call leaves nothing stale to train on.
            scans = write_scans(opened, found.scans, outcomes, overrules)
            try:
                _process(tasks, executor, outcomes)
            finally:
                scans = write_scans(opened, found.scans, outcomes, overrules) if tasks else scans
    return Preprocessed(opened, scans, len(tasks))


def _overrules(study: Study, cohort: pd.DataFrame, given: Path | str | None) -> Overrules:
    if given is not None:
        write_table(study.overrules, read_overrules(Path(given).expanduser(), cohort))
    if not study.overrules.exists():
        return {}
    return read_overrules(study.overrules, cohort, strict=False).set_index(SCAN_KEY).to_dict("index")


def _plan(
    study: Study, cohort: pd.DataFrame, listed: set[ScanKey], recipe: Recipe, overrules: Overrules
) -> tuple[dict[ScanKey, Outcome], dict[ScanKey, tuple]]:
    """Sort scans into those whose outcome is known and those to process. `listed` are those of this call's table."""
    outcomes, tasks = {}, {}
    passed = _keys(study.read_scans().query("status == 'ok'")) if study.scans.exists() else set()
    for person, session, t1 in cohort[[*SCAN_KEY, "t1"]].itertuples(index=False):
        key, files = (person, session), study.scan_files(person, session)
        stored, overruled = stored_outcome(files), key in overrules and overrules[key]["qc"] == "pass"
        if not (t1 or stored or key in listed):  # Someone known from a table of features alone.
            continue
        if problem := _unreadable(t1):
            # Raw files of earlier tables may have been archived since, and a simulated study never had any.
            archived = stored if key in passed and key not in listed else None
            if archived and t1 and archived.settings != recipe.settings:
                raise InputError(
                    f'"{person}" was preprocessed with {settings_text(archived.settings)}, and cannot be done anew: '
                    f"{problem}. Give those options, bring the file back, or delete its row from {study.cohort}."
                )
            outcomes[key] = archived or Outcome(problem)
        elif stored and still_holds(stored, Path(t1), recipe, overruled):
            outcomes[key] = stored
        else:
            tasks[key] = (Path(t1), files, recipe, overruled)
    return outcomes, tasks


def _keys(table: pd.DataFrame) -> set[ScanKey]:
    return set(table[SCAN_KEY].itertuples(index=False, name=None))


def _unreadable(t1: str) -> str:
    return why_unreadable(image_files(Path(t1))) if t1 else "the table gives no t1"


def _process(tasks: dict[ScanKey, tuple], executor: Executor, outcomes: dict[ScanKey, Outcome]) -> None:
    with closing(executor.run("Preprocessing", "hfcn.pipeline.preprocess.scan:preprocess_scan", tasks)) as results:
        for key, result in results:
            # A crash is not stored beside the scan, so the next call tries again.
            outcomes[key] = result if isinstance(result, Outcome) else Outcome(str(result))
