"""The rows of a run's tables, as text."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from hfcn.pipeline.cohort.demographics import demographics
from hfcn.pipeline.locations.maps import same_places
from hfcn.pipeline.locations.table import AXES
from hfcn.pipeline.reports.wording import (
    LEVEL_METRICS,
    METRIC_TITLES,
    NETWORK_TITLES,
    SIDE_TITLES,
    Table,
    counts_text,
    estimate_text,
    metric_title,
)

_PLACES_LISTED = 12
_ALL_SIDES = {"train": "Training", "val": SIDE_TITLES["val"], "test": SIDE_TITLES["test"]}


def metrics_table(summary: Mapping[str, Any]) -> Table:
    sides = [side for side in SIDE_TITLES if side in summary]
    header = [f"{SIDE_TITLES[side]} ({sum(summary['about']['people'][side].values())} people)" for side in sides]
    rows = [[title, *(estimate_text(summary[side][name]) for side in sides)] for name, title in METRIC_TITLES.items()]
    return [["", *header], *rows]


def class_table(by_class: Mapping[str, Mapping[str, Any]]) -> Table:
    rows = [[name, *map(estimate_text, metrics.values())] for name, metrics in by_class.items()]
    return [["Class", "Precision", "Sensitivity", "Specificity"], *rows]


def folds_table(spreads: Mapping[str, Mapping[str, Any]]) -> Table | None:
    rows = [
        [
            metric_title(name),
            "{mean:.3f} ± {sd:.3f}".format(**each),
            str(each["folds"]),
        ]
        for name, each in spreads.items()
    ]
    return [["", "Mean ± SD", "Folds"], *rows] if rows else None


def tuning_table(tuning: pd.DataFrame) -> Table:
    return [["Fold", "Features", "C, times that number"], *tuning.to_numpy().tolist()]


def search_table(search: pd.DataFrame) -> Table:
    chosen = search[search["chosen"] == "True"].drop(columns=["chosen", "auc"])
    return [[name.partition(".")[2] or name.capitalize() for name in chosen.columns], *chosen.to_numpy().tolist()]


def baselines_table(summary: Mapping[str, Any], side: str) -> Table:
    names = ("auc", "balanced_accuracy")
    rows = [["The model", *(estimate_text(summary[side][name]) for name in names)]]
    for key, title in (("age_sex", "Age and sex"), ("site", "Site")):
        if baseline := summary["baselines"].get(key):
            used = " and ".join(baseline["columns"]).capitalize()
            rows.append([f"{used} alone", *(estimate_text(baseline[name]) for name in names)])
        else:
            rows.append([f"{title} alone", "not in the cohort, or alike in all", ""])
    return [["From", *(METRIC_TITLES[name] for name in names)], *rows]


def fields_table(by_field: Mapping[str, Mapping[str, Any]]) -> Table:
    names = ("auc", "balanced_accuracy")
    rows = [
        [field, str(metrics["people"]), *(estimate_text(metrics[name]) for name in names)]
        for field, metrics in by_field.items()
    ]
    return [["Field (T)", "People", *(METRIC_TITLES[name] for name in names)], *rows]


def levels_table(levels: Mapping[str, Mapping[str, Any]]) -> Table:
    rows = [
        [title, level.capitalize(), *(estimate_text(metrics[name]) for name in LEVEL_METRICS)]
        for network, title in NETWORK_TITLES.items()
        for level, metrics in levels.get(network, {}).items()
    ]
    return [["Network", "Level", *(METRIC_TITLES[name] for name in LEVEL_METRICS)], *rows]


def people_table(people: pd.DataFrame, classes: Sequence[str]) -> Table:
    """Describe each class on each side. Over several folds, a person counts once on every side that they were on."""
    once = people.drop_duplicates(["participant_id", "split"])
    known = demographics(once)
    titles = {"sex": "Sex", "site": "Site"} | ({"field_strength": "Field (T)"} if known["field_strength"].any() else {})
    rows = []
    for side, title in _ALL_SIDES.items():
        for name in classes:
            group = known[(once["split"] == side) & (once["diagnosis"] == name)]
            rows.append(
                [title, name, str(len(group)), _ages(group["age"]), *(counts_text(group[column]) for column in titles)]
            )
    return [["Side", "Class", "People", "Age: mean ± SD (range)", *titles.values()], *rows]


def _ages(ages: pd.Series) -> str:
    if not ages.count():
        return "–"
    spread = f" ± {ages.std():.1f} ({ages.min():.0f} to {ages.max():.0f})" if ages.count() > 1 else ""
    return f"{ages.mean():.1f}{spread}" + (f", {ages.isna().sum()} unknown" if ages.hasnans else "")


def places_table(locations: pd.DataFrame, level: str, *, pruned: bool) -> Table:
    """List the places kept most often, or without pruning the most important.

    One that several folds kept is listed once, as the best of them found it.
    """
    kept = locations[locations["kept"] & (locations["level"] == level)]
    left = kept.sort_values(["folds_kept", "loss"], ascending=[False, True])
    places: list[tuple[pd.Series, pd.Series]] = []
    while len(left) and (len(places) < _PLACES_LISTED or not pruned):
        best = left.iloc[0]
        same = [best.name, *same_places(best, kept).index]
        places.append((best, kept.loc[same, ["importance", "effect"]].mean().dropna()))
        left = left.drop(same, errors="ignore")
    if not pruned:
        places.sort(key=lambda place: (-place[0]["folds_kept"], -place[1]["importance"]))
    rows = [
        [
            ", ".join(f"{mm:.0f}" for mm in best[AXES]),
            best["anatomy"],
            f"{best['folds_kept']} of {locations['fold'].nunique()}",
            *(f"{mean:.3f}" for mean in means),
        ]
        for best, means in places[:_PLACES_LISTED]
    ]
    header = ["Centre (RAS mm)", "Anatomy (AAL)", "Kept in folds" if pruned else "In folds", "Importance"]
    return [[*header, "Effect"] if level == "patch" else header, *rows]
