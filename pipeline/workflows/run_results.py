"""Gather the folds of a run into its files."""

from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Any

import pandas as pd
from safetensors.numpy import load_file

from hfcn.pipeline.cohort.demographics import demographics
from hfcn.pipeline.cohort.people import once_each
from hfcn.pipeline.cohort.table import is_simulated
from hfcn.pipeline.evaluation.baselines import score_baselines
from hfcn.pipeline.evaluation.estimates import score_estimates
from hfcn.pipeline.evaluation.metrics import as_json, average_metrics, brier_score
from hfcn.pipeline.evaluation.predictions import UNCALIBRATED
from hfcn.pipeline.evaluation.summary import summarise
from hfcn.pipeline.io.files import write_json
from hfcn.pipeline.io.images import write_volume
from hfcn.pipeline.io.tables import read_table, write_table
from hfcn.pipeline.methods.fold_files import fold_settings
from hfcn.pipeline.methods.interface import Fitted, can_choose
from hfcn.pipeline.prediction.card import Card
from hfcn.pipeline.reports.run import RunResults, write_run_report
from hfcn.pipeline.study.layout import SCAN_KEY
from hfcn.pipeline.study.run import Run
from hfcn.pipeline.tracking.journal import Journal
from hfcn.pipeline.workflows.heat_maps import class_difference
from hfcn.pipeline.workflows.job import Job
from hfcn.pipeline.workflows.model_export import export_model
from hfcn.pipeline.workflows.run_plan import RunPlan
from hfcn.pipeline.workflows.run_tables import write_tables


def write_results(plan: RunPlan, jobs: Sequence[Job]) -> None:
    run, settings = plan.run, plan.settings
    predictions = pd.concat([job.read_predictions() for job in jobs], ignore_index=True)
    write_table(run.predictions, predictions)
    reported = once_each(predictions, settings.reported_side)
    tables = write_tables(plan, jobs)
    if heat := class_difference(run, plan.study, reported, settings.class_names):
        write_volume(run.map("heat"), heat)

    events = {job.fold: Journal(job.folder).read_new() for job in jobs}
    folds_notes = (event["note"] for own in events.values() for event in own if "note" in event)
    notes = list(dict.fromkeys([*plan.notes, *folds_notes]))
    if settings.test:
        notes.append(f"Runs of this study that have scored these test people, this one included: {_looks(plan)}.")
    summary = summarise(predictions, notes, simulated=is_simulated(plan.people))
    summary["levels"] = _level_metrics(plan, jobs)
    summary["baselines"] = score_baselines(plan.people, settings.class_names, settings.reported_side)
    summary["fields"] = _field_metrics(plan, reported)
    if "biomarkers" in tables:
        summary["biomarkers"] = score_estimates(tables["biomarkers"], plan.people)
    card = export_model(plan, predictions, summary).card()
    summary["calibration"] = _calibration(card, reported)
    summary["cost"] = _cost(run)
    results = RunResults(
        study=plan.study,
        run=run,
        summary=summary,
        people=plan.people,
        side=settings.reported_side,
        predictions=reported,
        card=card,
        tables=tables,
        modalities=plan.inputs.modalities,
        events=events,
        method_text=_method_text(plan, tables),
    )
    write_run_report(results)
    write_json(run.metrics, summary)


def _calibration(card: Card, reported: pd.DataFrame) -> dict[str, Any]:
    classes = list(card.shares)
    scores = reported[[f"{UNCALIBRATED}{name}" for name in classes]].to_numpy(float)
    before = (
        brier_score(reported["diagnosis"].map(classes.index).to_numpy(), scores)._asdict() if len(reported) else None
    )
    return {"fitted": card.calibrated, "shares": card.shares, "threshold": card.threshold, "brier_before": before}


def _cost(run: Run) -> dict[str, float]:
    """Add up the time of every fold and trial. Preprocessing and measured features belong to the study."""
    journals = [Journal(path.parent) for path in run.work.rglob(Journal(run.work).path.name)]
    seconds = sum(event.get("seconds", 0) for journal in journals for event in journal.read_new())
    size = sum(path.stat().st_size for path in run.model.rglob("*") if path.is_file())
    return {"seconds": round(seconds, 1), "model_mb": round(size / 1e6, 2)}


def _looks(plan: RunPlan) -> int:
    """Count the runs that have tested any of this one's test people: the best of many looks better than it is."""
    tested = plan.people.loc[plan.people["split"] == "test", "participant_id"]
    tables = (
        read_table(Run(folder).predictions, SCAN_KEY)
        for folder in plan.study.runs.iterdir()
        if Run(folder).predictions.exists()
    )
    return sum(bool(table.loc[table["split"] == "test", "participant_id"].isin(tested).any()) for table in tables)


def _level_metrics(plan: RunPlan, jobs: Sequence[Job]) -> dict[str, Any]:
    """Give the metrics by network and level."""
    people = once_each(plan.people, plan.settings.reported_side)
    folds = [(_labels(plan, people, job.fold), load_file(job.parts)) for job in jobs if job.parts.exists()]
    levels: dict[str, Any] = {}
    for name in sorted(folds[0][1]) if folds else ():
        network, level = name.split("/")
        metrics = average_metrics([(labels.to_numpy(), parts[name]) for labels, parts in folds])
        levels.setdefault(network, {})[level] = as_json(metrics)
    return levels


def _field_metrics(plan: RunPlan, reported: pd.DataFrame) -> dict[str, Any]:
    """Score the people of each field strength apart, if they have more than one."""
    people = plan.people.drop_duplicates("participant_id").set_index("participant_id")
    groups = reported.groupby(
        reported["participant_id"].map(demographics(people)["field_strength"]).replace("", "unknown")
    )
    side = plan.settings.reported_side
    return {field: {"people": len(rows), **summarise(rows)[side]} for field, rows in groups if len(groups) > 1}


def _method_text(plan: RunPlan, tables: Mapping[str, pd.DataFrame]) -> str:
    settings, val = plan.settings, plan.people[plan.people["split"] == "val"]
    choosing = fmean(can_choose(_labels(plan, val, fold).tolist(), len(settings.class_names)) for fold in plan.folds)
    start = plan.inheritance.starts[plan.folds[0]]
    fitted = Fitted(
        plan.study.template, start, settings.trainer, tables, choosing, plan.others["participant_id"].nunique()
    )
    text = fold_settings(plan.run.fold_model(plan.folds[0])).new_method().describe(fitted)
    if len(plan.later):
        text += (
            f" For training only, {len(plan.later)} later scans were added, from visits at which the person was still "
            "labelled as in their class; each augmented sample was cut from one of a person's scans, drawn at random."
        )
    return f"{text} {settings.search.describe(settings.dimensions(), plan.folds)}".strip()


def _labels(plan: RunPlan, people: pd.DataFrame, fold: int) -> pd.Series:
    return people.loc[people["fold"] == fold, "diagnosis"].map(plan.settings.class_names.index)
