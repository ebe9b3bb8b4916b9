"""A run's `report.html`, and its `figures/`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from hfcn.pipeline.features.importance import template_of
from hfcn.pipeline.features.store import About
from hfcn.pipeline.io.images import read_volume
from hfcn.pipeline.io.template import Template
from hfcn.pipeline.prediction.card import Card
from hfcn.pipeline.reports import charts, features, tables
from hfcn.pipeline.reports.brain import Layer, slices_figure
from hfcn.pipeline.reports.figures import Figures
from hfcn.pipeline.reports.methods_text import methods_paragraph
from hfcn.pipeline.reports.pages import write_page
from hfcn.pipeline.reports.patients import choose_patients, patients_figure
from hfcn.pipeline.reports.wording import SIDE_TITLES, estimate_text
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
        tables: The method's, such as `locations`, `evidence` and `features`.
        method_text: The method's own part of the methods paragraph.
    """

    study: Study
    run: Run
    summary: Mapping[str, Any]
    people: pd.DataFrame
    side: str
    predictions: pd.DataFrame
    card: Card
    tables: Mapping[str, pd.DataFrame]
    modalities: Mapping[str, About]
    events: Mapping[int, Sequence[Event]]
    method_text: str

    @property
    def pruned(self) -> bool:
        """A run that scored nobody has no levels, but its locations still tell."""
        locations = self.tables.get("locations")
        return "pruned" in self.summary["levels"] or (locations is not None and not locations["kept"].all())


def write_run_report(results: RunResults) -> None:
    summary, locations = results.summary, results.tables.get("locations")
    about = summary["about"]
    figures = Figures(results.run.figures, about["simulated"])
    paragraph, references = methods_paragraph(
        results.people, summary, results.study.template, results.modalities, results.method_text
    )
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
        pruned=results.pruned,
        has_vote=any("vote" in network for network in summary["levels"].values()),
        has_heat=results.run.heat_maps.exists(),
        metrics=tables.metrics_table(summary),
        card=results.card,
        tuning=tables.tuning_table(results.tables["tuning"]) if "tuning" in results.tables else None,
        briers=[
            estimate_text(each)
            for each in (summary["calibration"]["brier_before"], summary.get(results.side, {}).get("brier"))
            if each
        ],
        by_class=tables.class_table(summary["by_class"][results.side]) if results.side in summary else None,
        over_folds=tables.folds_table(summary["over_folds"].get(results.side, {})),
        search=tables.search_table(results.tables["search"]) if "search" in results.tables else None,
        **_feature_parts(results),
        baselines=tables.baselines_table(summary, results.side) if results.side in summary else None,
        fields=tables.fields_table(summary["fields"]) if summary["fields"] else None,
        people=tables.people_table(results.people, about["classes"]),
        levels=tables.levels_table(summary["levels"]) if summary["levels"] else None,
        places={level: tables.places_table(locations, level, pruned=results.pruned) for level in levels},
        figures=_charts(results, figures) | _pictures(results, figures) | _regions(results, figures),
        paragraph=paragraph,
        references=references,
    )


def _charts(results: RunResults, figures: Figures) -> dict[str, str]:
    summary, saved = results.summary, {}
    scored = results.predictions, summary["about"]["classes"], f"{SIDE_TITLES[results.side]} people"
    if results.side in summary:
        saved["confusion"] = figures.save("confusion", charts.confusion_chart, *scored)
        saved["reliability"] = figures.save("reliability", charts.reliability_chart, *scored)
        if summary[results.side]["auc"]["value"] is not None:
            saved["roc"] = figures.save("roc", charts.roc_chart, *scored)
    if summary["levels"]:
        saved["levels"] = figures.save("levels", charts.levels_chart, summary["levels"])
    if len(epochs := charts.epochs_of(results.events)):
        saved["learning"] = figures.save("learning", charts.learning_chart, epochs)
    if "hidden" in results.tables:
        saved["hidden"] = figures.save("hidden", features.hidden_chart, results.tables["hidden"], scored[1])
    return saved


def _feature_parts(results: RunResults) -> dict[str, Any]:
    own, summary = results.tables, results.summary
    return {
        "features": features.features_table(own["features"], summary["about"]["classes"][-1])
        if "features" in own
        else None,
        "biomarkers": features.biomarkers_table(summary["biomarkers"]) if summary.get("biomarkers") else None,
        "kernels": features.kernels_table(own["kernels"]) if "kernels" in own else None,
        "by_name": [name for name, about in results.modalities.items() if about.regions and not about.settings],
    }


def _regions(results: RunResults, figures: Figures) -> dict[str, str]:
    """Modalities share a figure if they share a template, as they do unless the study has its own."""
    layers: dict[Template, list[Layer]] = {}
    for name, about in results.modalities.items():
        if (path := results.run.map(f"{name}_effect")).exists():
            layers.setdefault(template_of(results.study, about), []).append(Layer(name, read_volume(path), "Effect"))
    names = ("regions", "more_regions")
    return {name: figures.save(name, slices_figure, *each) for name, each in zip(names, layers.items(), strict=False)}


def _pictures(results: RunResults, figures: Figures) -> dict[str, str]:
    study, run, classes = results.study, results.run, results.summary["about"]["classes"]
    layers = {}
    if (locations := results.tables.get("locations")) is not None:
        layers["locations"] = [_importance(run, level, results.pruned) for level in locations["level"].unique()]
    if run.map("reliance").exists():
        layers["reliance"] = [Layer("Reliance", read_volume(run.map("reliance")), "Log-odds")]
    if p_maps := [read_volume(path) for path in sorted(run.maps.glob("landmark_p_fold-*.nii.gz"))]:
        mean = p_maps[0].with_data(-np.log10([p_map.data for p_map in p_maps]).mean(0))
        layers["landmarks"] = [Layer("Group difference", mean.resample(study.template.grid), "–log₁₀ p")]
    if run.map("heat").exists():
        layers["heat"] = [Layer(f"{classes[-1]} minus {classes[0]}", read_volume(run.map("heat")), "Heat (log-odds)")]
    saved = {name: figures.save(name, slices_figure, study.template, rows) for name, rows in layers.items()}
    if "evidence" in results.tables and len(patients := choose_patients(results.predictions, classes[-1])):
        sources = study, run, patients, results.tables["evidence"], locations
        saved["patients"] = figures.save("patients", patients_figure, *sources)
    return saved


def _importance(run: Run, level: str, pruned: bool) -> Layer:
    importance, kept = (read_volume(run.map(f"{level}_{name}")) for name in ("importance", "kept"))
    return Layer(f"{level.capitalize()} level", importance, "Importance", kept.data > 0.499 if pruned else None)
