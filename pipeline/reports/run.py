"""A run's `report.html`, and its `figures/`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from hfcn.pipeline.io.images import read_volume
from hfcn.pipeline.reports import charts, tables
from hfcn.pipeline.reports.brain import Layer, slices_figure
from hfcn.pipeline.reports.figures import Figures
from hfcn.pipeline.reports.methods_text import methods_paragraph
from hfcn.pipeline.reports.pages import write_page
from hfcn.pipeline.reports.patients import choose_patients, patients_figure
from hfcn.pipeline.reports.wording import SIDE_TITLES
from hfcn.pipeline.study.layout import Study
from hfcn.pipeline.study.run import Run
from hfcn.pipeline.tracking.journal import Event


@dataclass(frozen=True)
class RunResults:
    """What a report is made from, beside the maps in the run's folder.

    Attributes:
        summary: The content of `metrics.json`.
        side: Whom the report is about, `test` or `val`.
        predictions: That side's.
        method_text: The method's own part of the methods paragraph.
    """

    study: Study
    run: Run
    summary: Mapping[str, Any]
    people: pd.DataFrame
    side: str
    predictions: pd.DataFrame
    locations: pd.DataFrame | None
    evidence: pd.DataFrame | None
    events: Mapping[int, Sequence[Event]]
    method_text: str


def write_run_report(results: RunResults) -> None:
    summary, locations = results.summary, results.locations
    about = summary["about"]
    figures = Figures(results.run.figures, about["simulated"])
    paragraph, references = methods_paragraph(results.people, summary, results.study.template, results.method_text)
    levels = [] if locations is None else locations["level"].unique()
    write_page(
        results.run.report,
        "run.html",
        title=f"Run {results.run.root.name}",
        simulated=about["simulated"],
        about=about,
        side=SIDE_TITLES[results.side].lower(),
        folds=len(results.events),
        has_atlas=bool(results.study.template.label_names),
        transferred=list(summary["levels"].keys() - {"heat"}) == ["pruned"],
        has_heat=results.run.heat_maps.exists(),
        metrics=tables.metrics_table(summary),
        baselines=tables.baselines_table(summary, results.side) if results.side in summary else None,
        fields=tables.fields_table(summary["fields"]) if summary["fields"] else None,
        people=tables.people_table(results.people, about["classes"]),
        levels=tables.levels_table(summary["levels"]) if summary["levels"] else None,
        places={level: tables.places_table(locations, level) for level in levels},
        figures=_charts(results, figures) | _pictures(results, figures),
        paragraph=paragraph,
        references=references,
    )


def _charts(results: RunResults, figures: Figures) -> dict[str, str]:
    summary, saved = results.summary, {}
    scored = results.predictions, summary["about"]["classes"], f"{SIDE_TITLES[results.side]} people"
    if results.side in summary:
        saved["confusion"] = figures.save("confusion", charts.confusion_chart, *scored)
        if summary[results.side]["auc"]["value"] is not None:
            saved["roc"] = figures.save("roc", charts.roc_chart, *scored)
    if summary["levels"]:
        saved["levels"] = figures.save("levels", charts.levels_chart, summary["levels"])
    if len(epochs := charts.epochs_of(results.events)):
        saved["learning"] = figures.save("learning", charts.learning_chart, epochs)
    return saved


def _pictures(results: RunResults, figures: Figures) -> dict[str, str]:
    study, run, classes = results.study, results.run, results.summary["about"]["classes"]
    if results.locations is None:
        return {}
    layers = {"locations": [_importance(run, level) for level in results.locations["level"].unique()]}
    if p_maps := [read_volume(path) for path in sorted(run.maps.glob("landmark_p_fold-*.nii.gz"))]:
        mean = p_maps[0].with_data(-np.log10([p_map.data for p_map in p_maps]).mean(0))
        layers["landmarks"] = [Layer("Group difference", mean.resample(study.template.grid), "–log₁₀ p")]
    if run.map("heat").exists():
        layers["heat"] = [Layer(f"{classes[-1]} minus {classes[0]}", read_volume(run.map("heat")), "Heat (log-odds)")]
    saved = {name: figures.save(name, slices_figure, study.template, rows) for name, rows in layers.items()}
    if results.evidence is not None and len(patients := choose_patients(results.predictions, classes[-1])):
        sources = study, run, patients, results.evidence, results.locations
        saved["patients"] = figures.save("patients", patients_figure, *sources)
    return saved


def _importance(run: Run, level: str) -> Layer:
    importance, kept = (read_volume(run.map(f"{level}_{name}")) for name in ("importance", "kept"))
    return Layer(f"{level.capitalize()} level", importance, "Importance", kept.data > 0.499)
