"""Gather the folds' tables into the run's, and paint its maps from them."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from hfcn.pipeline.evaluation.predictions import with_scores
from hfcn.pipeline.features.importance import effect_map, over_folds
from hfcn.pipeline.io.images import read_volume, write_volume
from hfcn.pipeline.io.tables import read_table, write_table
from hfcn.pipeline.locations.maps import folds_kept, place_maps
from hfcn.pipeline.locations.table import read_locations
from hfcn.pipeline.workflows.job import Job
from hfcn.pipeline.workflows.run_plan import RunPlan


def write_tables(plan: RunPlan, jobs: Sequence[Job]) -> dict[str, pd.DataFrame]:
    """Give the tables by name. Their cells are text, but for the numbers that maps and pictures are made from."""
    parts: dict[str, list[pd.DataFrame]] = {}
    for path in (path for job in jobs for path in sorted(job.tables.glob("[!.]*.tsv"))):
        table = read_locations(path) if path.stem == "locations" else with_scores(read_table(path, ["fold"]))
        parts.setdefault(path.stem, []).append(table)
    tables = {name: pd.concat(own, ignore_index=True) for name, own in parts.items()}
    if "locations" in tables:
        _map_locations(plan, tables["locations"])
    if "features" in tables:
        features = tables["features"].astype({"effect": float, "direction": int})
        tables["features"] = features.assign(selected=features["selected"] == "True")
        _map_features(plan, tables["features"])
    if own := [
        plan.run.map(f"reliance_fold-{job.fold}") for job in jobs if plan.run.map(f"reliance_fold-{job.fold}").exists()
    ]:
        mean = sum(read_volume(path).data for path in own) / len(own)
        write_volume(plan.run.map("reliance"), plan.study.template.mask.with_data(np.asarray(mean)))
    for name, table in tables.items():
        write_table(plan.run.table(name), table)
    return tables


def _map_locations(plan: RunPlan, locations: pd.DataFrame) -> None:
    locations.insert(locations.columns.get_loc("kept") + 1, "folds_kept", folds_kept(locations))
    for name, image in place_maps(locations, plan.study.template).items():
        write_volume(plan.run.map(name), image)


def _map_features(plan: RunPlan, features: pd.DataFrame) -> None:
    for name, effects in over_folds(features).groupby("modality"):
        if image := effect_map(plan.study, plan.inputs.modalities[name], effects):
            write_volume(plan.run.map(f"{name}_effect"), image)
