"""A study's scans to its modalities `mri` and `pet`."""

from collections.abc import Collection
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from hfcn.pipeline.cohort.exclusions import read_exclusions, write_exclusions
from hfcn.pipeline.execution.attempts import attempt
from hfcn.pipeline.execution.executor import Executor
from hfcn.pipeline.execution.settings import Slurm
from hfcn.pipeline.features import store
from hfcn.pipeline.features.description import describe, read_features
from hfcn.pipeline.features.recipe import FeatureRecipe, chosen_recipe, keep_recipe
from hfcn.pipeline.features.record import Record, Step
from hfcn.pipeline.features.settings import Measurement
from hfcn.pipeline.features.store import MEASURED
from hfcn.pipeline.io.files import exclusive
from hfcn.pipeline.io.scans import pet_files, why_unreadable
from hfcn.pipeline.reports.pet_qc import pet_page, write_pet_page
from hfcn.pipeline.study.layout import SCAN_KEY, ScanKey, Study

Steps = dict[str, dict[ScanKey, Step]]
Records = dict[str, dict[ScanKey, Record]]
_FAILED_COLUMNS = [*SCAN_KEY, "modality", "reason"]
_PREFIXES = {"mri": "no MRI features, as ", "pet": "no PET features, as "}


@dataclass(frozen=True)
class Measured:
    """What became of a study's scans.

    Attributes:
        failed: A row for each scan and modality without features: participant_id, session_id, modality and reason.
        processed: How many scans this call had to work on.
        page: The quality check of the PET, if there is any.
    """

    failed: pd.DataFrame
    processed: int
    page: Path | None


def measure_scans(
    study: Study,
    measurement: Measurement | None = None,
    *,
    jobs: int | None = None,
    slurm: Slurm | None = None,
    modalities: Collection[str] = MEASURED,
) -> Measured:
    """Measure the scans that passed preprocessing and are new or have changed, and write the study's modalities.

    Args:
        study: Preprocessed. Rows of its cohort without a scan are skipped.
        measurement: Applies to the whole study, which keeps it: scans measured otherwise are done again.
        jobs: How many scans to work on at once; by default one a core, as far as memory allows.
        slurm: Work in Slurm jobs with these settings.
        modalities: Those wanted. The other is not worked on, and is removed if it is out of date.
    """
    executor = Executor(study.root, jobs, slurm)
    wanted = [name for name in MEASURED if name in modalities]
    with exclusive(study.root):
        executor.wait_for_earlier_jobs()
        scans = _passed_scans(study)
        if scans.empty:
            pet_page(study).unlink(missing_ok=True)
            for name in MEASURED:
                store.remove_modality(study, name)
            return Measured(_list_failures(study, scans, {name: {} for name in MEASURED}), 0, None)
        recipe = chosen_recipe(study, measurement or Measurement())
        steps = _steps(study, scans, recipe)
        if "pet" in wanted and steps["pet"]:
            recipe.reference_labels()
        records = {name: _known(steps[name]) for name in MEASURED}
        # From here on only what is current is listed, so that a killed call leaves nothing stale to train on.
        _publish(study, recipe, steps, records, MEASURED)
        pet_page(study).unlink(missing_ok=True)
        keep_recipe(study, recipe)
        with attempt(study.attempt("features")):
            processed = _process(steps, records, wanted, executor)
            _publish(study, recipe, steps, records, wanted if processed else ())
        failed = _list_failures(study, scans, records)
        page = _page(study, scans, steps, records)
    return Measured(failed[failed["modality"].isin(wanted)].reset_index(drop=True), processed, page)


def _passed_scans(study: Study) -> pd.DataFrame:
    if not study.scans.exists():
        return pd.DataFrame(columns=[*SCAN_KEY, "t1", "pet"], dtype=str)
    scans = study.read_cohort().merge(study.read_scans().query("status == 'ok'")[SCAN_KEY])
    return scans.assign(**{column: "" for column in ("t1", "pet") if column not in scans})


def _steps(study: Study, scans: pd.DataFrame, recipe: FeatureRecipe) -> Steps:
    steps: Steps = {name: {} for name in MEASURED}
    for person, session, pet in scans[[*SCAN_KEY, "pet"]].itertuples(index=False):
        files = study.scan_files(person, session)
        steps["mri"][person, session] = Step("mri", files, recipe)
        if pet:  # A simulated study's paths are relative to it.
            steps["pet"][person, session] = Step("pet", files, recipe, study.root / pet)
    return steps


def _known(steps: dict[ScanKey, Step]) -> dict[ScanKey, Record]:
    """Find the scans that need no work: those with a current record, and those whose PET cannot be opened."""
    records = {}
    for key, step in steps.items():
        if record := step.current():
            records[key] = record
        elif step.pet and (problem := why_unreadable(pet_files(step.pet))):
            records[key] = Record(reason=problem)
    return records


def _process(steps: Steps, records: Records, wanted: list[str], executor: Executor) -> int:
    tasks = {
        key: (step.files, step.recipe, steps["pet"].get(key, step).pet, names)
        for key, step in steps["mri"].items()
        if (names := [name for name in wanted if key in steps[name] and key not in records[name]])
    }
    with closing(executor.run("Measuring", "hfcn.pipeline.features.scan:measure_scan", tasks)) as results:
        for key, result in results:
            for name in tasks[key][-1]:
                # A crash spares what was finished before it. It is not stored, so the next call tries again.
                crashed = isinstance(result, Exception)
                record = steps[name][key].current() if crashed else result[name]
                records[name][key] = record or Record(reason=str(result))
    return len(tasks)


def _publish(study: Study, recipe: FeatureRecipe, steps: Steps, records: Records, names: Collection[str]) -> None:
    """Write each modality whose scans are all done, and remove the others."""
    for name in names:
        passed = [key for key in steps[name] if key in records[name] and not records[name][key].reason]
        if not passed or len(records[name]) < len(steps[name]):
            store.remove_modality(study, name)
            continue
        rows = [read_features(steps[name][key].result, name) for key in passed]
        values = pd.DataFrame(rows, index=pd.MultiIndex.from_tuples(passed, names=SCAN_KEY))
        about = describe(name, recipe, study.features)
        # Another run may be reading it.
        kept = name in store.modality_names(study) and store.read_about(study, name) == about
        if not (kept and store.read_modality(study, name).equals(values)):
            store.write_modality(study, name, values, about)


def _page(study: Study, scans: pd.DataFrame, steps: Steps, records: Records) -> Path | None:
    if not steps["pet"] or len(records["pet"]) < len(steps["pet"]):
        return None
    write_pet_page(study, scans, records["pet"])
    return pet_page(study)


def _list_failures(study: Study, scans: pd.DataFrame, records: Records) -> pd.DataFrame:
    rows = [
        (*key, name, " ".join(record.reason.split()))
        for name in records
        for key, record in sorted(records[name].items())
        if record.reason
    ]
    failed = pd.DataFrame(rows, columns=_FAILED_COLUMNS, dtype=str)
    if rows or (read_exclusions(study)["step"] == "features").any():
        listed = failed.merge(scans[[*SCAN_KEY, "t1", "pet"]])
        listed["path"] = listed["pet"].where(listed["modality"] == "pet", listed["t1"])
        listed["reason"] = listed["modality"].replace(_PREFIXES) + listed["reason"]
        write_exclusions(study, "features", listed)
    return failed
