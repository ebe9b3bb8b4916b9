"""Complete a run's `model/`, so that it works wherever it is copied."""

import shutil
from collections.abc import Mapping
from dataclasses import replace
from importlib.metadata import version
from typing import Any

import numpy as np
import pandas as pd
from mlflow.models import Model
from mlflow.pyfunc import add_to_model

from hfcn.models.calibration import under_shares
from hfcn.pipeline.cohort.people import once_each
from hfcn.pipeline.cohort.table import is_simulated
from hfcn.pipeline.features.recipe import chosen_recipe
from hfcn.pipeline.features.settings import Measurement
from hfcn.pipeline.io.files import atomic, write_text
from hfcn.pipeline.io.tables import write_table
from hfcn.pipeline.methods.fold_files import load_calibration
from hfcn.pipeline.prediction.ensemble import Ensemble
from hfcn.pipeline.prediction.folder import ATLAS, CARD, FOR_MLFLOW, TEMPLATE, Description, short_hashes
from hfcn.pipeline.prediction.unlike import training_ranges
from hfcn.pipeline.reports.model_card import model_card
from hfcn.pipeline.study.layout import SCAN_KEY
from hfcn.pipeline.workflows.run_plan import RunPlan


def export_model(plan: RunPlan, predictions: pd.DataFrame, summary: Mapping[str, Any]) -> Ensemble:
    study, folder, settings, uses_scans = plan.study, plan.run.model, plan.settings.to_dict(), plan.inputs.uses_scans
    if uses_scans and study.own_template.exists():
        shutil.copyfile(study.own_template, folder / TEMPLATE)
    for atlas in {about.atlas for about in plan.inputs.modalities.values()} - {""}:
        shutil.copyfile(study.features / atlas, folder / ATLAS)
        names = chosen_recipe(study, Measurement()).atlas.names
        write_table(folder / "atlas.tsv", pd.DataFrame(names.items(), columns=["index", "name"]))
    trained = plan.people[plan.people["split"] == "train"].drop_duplicates("participant_id")
    scans = trained[SCAN_KEY].merge(study.read_scans()) if uses_scans else pd.DataFrame()
    Description(
        hfcn=version("hfcn"),
        settings={key: settings[key] for key in ("method", "classes", "target", "modalities")},
        folds=plan.folds,
        template={"name": study.template.name, "identity": study.template.identity} if uses_scans else None,
        registration=sorted(set(plan.people["registration"])),
        modalities={name: about.settings for name, about in plan.inputs.modalities.items()},
        simulated=is_simulated(plan.people),
        validation=_validation(plan, predictions),
        ranges=training_ranges(scans) | training_ranges(trained),
        seen=sorted(short_hashes(" ".join(plan.run.fitted_people()["content"]))),
    ).write(folder)
    ensemble = Ensemble.load(folder)
    if plan.inputs.features is not None:  # Only the folds together tell which features are in use.
        fitted = pd.MultiIndex.from_frame(plan.everyone.query("split != 'test'")[SCAN_KEY].drop_duplicates())
        hashes = short_hashes(" ".join(ensemble.feature_hashes(plan.inputs.features.loc[fitted])))
        replace(ensemble.description, seen=sorted(hashes.union(ensemble.description.seen))).write(folder)
        ensemble = Ensemble.load(folder)
    write_text(folder / CARD, model_card(ensemble.card(), plan.people, summary))
    # No environment is listed, or MLflow would fetch whatever bears this package's name on an index.
    for_mlflow = Model()
    add_to_model(for_mlflow, loader_module="hfcn.pipeline.workflows.mlflow_model")
    with atomic(folder / FOR_MLFLOW) as partial:
        for_mlflow.save(str(partial))
    return ensemble


def _validation(plan: RunPlan, predictions: pd.DataFrame) -> dict[str, list[list[float]]]:
    """Sorted, so that their order does not tell whose they are."""
    classes, val = plan.settings.class_names, once_each(predictions, "val")
    shares = {str(fold): load_calibration(plan.run.fold_model(fold)).shares for fold in plan.folds}
    assumed = np.array([shares[fold] for fold in val["fold"]]).reshape(len(val), len(classes))
    even = under_shares(val[[f"p_{name}" for name in classes]].to_numpy(float), 1 / assumed)
    return {name: sorted(even[val["diagnosis"] == name].round(6).tolist()) for name in classes}
