"""Take new scans through the very steps that a model's training scans went through."""

import math
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from hfcn.pipeline.errors import InputError
from hfcn.pipeline.execution.executor import Executor
from hfcn.pipeline.features.atlas import aal
from hfcn.pipeline.features.matrix import MOST_MISSING
from hfcn.pipeline.features.recipe import FeatureRecipe
from hfcn.pipeline.features.settings import Measurement
from hfcn.pipeline.features.store import modality_names, read_about, read_modality
from hfcn.pipeline.io.tables import to_numbers, write_table
from hfcn.pipeline.io.template import colin27
from hfcn.pipeline.methods.interface import records_of
from hfcn.pipeline.prediction.ensemble import Ensemble
from hfcn.pipeline.prediction.folder import ATLAS, TEMPLATE, Description
from hfcn.pipeline.prediction.verdict import Case
from hfcn.pipeline.preprocess.outcome import RECIPE, settings_from_text
from hfcn.pipeline.preprocess.settings import Registration
from hfcn.pipeline.study.layout import SCAN_KEY, Study
from hfcn.pipeline.workflows.preprocess import preprocess
from hfcn.pipeline.workflows.scan_features import measure_scans

_TRAITS = ["age", "voxel_mm", "contrast"]


def require_usable(ensemble: Ensemble, scans: pd.DataFrame, features: pd.DataFrame) -> None:
    """Refuse, before any work, input that cannot serve the model. The arguments are those of `make_cases`."""
    _require_same_steps(ensemble.description)
    given = (scans.reindex(columns=["t1", "pet"], fill_value="") != "").any()
    if ensemble.description.template and not given["t1"]:
        raise InputError("the model reads T1-weighted scans, and none was given.")
    if not ensemble.description.template and given["t1"]:
        raise InputError("the model reads no scans. Give its features as --table, and any diagnoses as --labels.")
    if "pet" in ensemble.description.scan_modalities and not given["pet"]:
        raise InputError("the model needs an FDG-PET beside each T1. Give a cohort table with the columns t1 and pet.")
    needed = [f"{name}/{column}" for name, columns in ensemble.table_columns.items() for column in columns]
    if lacking := [name for name in needed if name not in features]:
        raise InputError(f"the model needs {len(lacking)} more features, such as {', '.join(lacking[:3])}.")
    for name in features.columns[np.isinf(features.astype(float)).any()]:
        raise InputError(f"the feature {name} is infinite.")
    if needed:
        ensemble.require_same_units(records_of(Study(Path()), scans, _keyed(features, scans)))


def _require_same_steps(description: Description) -> None:
    """A model knows only scans that went through the steps of its own day."""
    standard = FeatureRecipe(colin27(), aal())
    versions = [(settings_from_text(text).get("recipe", str(RECIPE)), str(RECIPE)) for text in description.registration]
    for name in description.scan_modalities:
        versions += [
            (description.modalities[name][key], standard.settings(name)[key]) for key in ("recipe", "tissue_recipe")
        ]
    if description.template and description.template["name"] == colin27().name:
        versions.append((description.template["identity"], colin27().identity))
    if any(theirs != ours for theirs, ours in versions):
        raise InputError(
            f"this hfcn processes scans otherwise than {description.hfcn}, which made the model. Use that version."
        )


def _keyed(features: pd.DataFrame, scans: pd.DataFrame) -> pd.DataFrame:
    return features.set_axis(pd.MultiIndex.from_frame(scans[SCAN_KEY]))


def make_cases(ensemble: Ensemble, scans: pd.DataFrame, features: pd.DataFrame, executor: Executor) -> Iterator[Case]:
    """Preprocess and measure what the model needs in the executor's folder, which keeps it. Yield each row's case.

    Args:
        scans: A cohort table.
        features: For the same rows, those that come from tables, named `modality/feature`.
    """
    study, scans = Study(executor.folder), scans.assign(reason="", content="")
    if ensemble.description.template:
        study, scans = _preprocessed(ensemble, scans, executor)
    if ensemble.description.scan_modalities and (scans["reason"] == "").any():
        features, scans["reason"] = _measured(ensemble, study, scans, features, executor)
    for name in ensemble.description.modalities:
        lacking = ensemble.share_missing(name, features)
        reasons = lacking.map(f'{{:.0%}} of the features "{name}" are missing'.format)
        scans["reason"] = scans["reason"].mask((scans["reason"] == "") & (lacking > MOST_MISSING), reasons)
    scans["content"] += " " + ensemble.feature_hashes(features)
    traits = scans.reindex(columns=_TRAITS, fill_value="").apply(to_numbers).to_dict("records")
    records = records_of(study, scans, _keyed(features, scans))
    for record, own_traits, scan in zip(records, traits, scans.itertuples(), strict=True):
        known = {name: value for name, value in own_traits.items() if math.isfinite(value)}
        yield Case(record, scan.session_id, scan.reason, known, scan.content)


def _preprocessed(ensemble: Ensemble, scans: pd.DataFrame, executor: Executor) -> tuple[Study, pd.DataFrame]:
    settings, folder = settings_from_text(ensemble.description.registration[0]), executor.folder
    registration = Registration()  # Simulated scans came ready, and had none.
    if settings["engine"] != "simulated":
        registration = Registration(settings["engine"], float(settings["spacing_mm"]))
    table, template = folder / "given.tsv", ensemble.folder / TEMPLATE
    write_table(table, scans[[*SCAN_KEY, *scans.columns.intersection(["t1", "pet"])]])
    Study(folder).cohort.unlink(missing_ok=True)  # Only this call's scans count. Their results stay.
    done = preprocess(
        table,
        folder,
        jobs=executor.jobs,
        slurm=executor.slurm,
        registration=registration,
        template=template if template.exists() else None,
        aligned=settings.get("aligned") == "True",
    )
    found = done.study.read_scans()[[*SCAN_KEY, "reason", "content", *_TRAITS[1:]]]
    others = scans.drop(columns=found.columns.drop(SCAN_KEY), errors="ignore")
    return done.study, others.merge(found, on=SCAN_KEY, how="left").set_axis(scans.index)


def _measured(
    ensemble: Ensemble, study: Study, scans: pd.DataFrame, features: pd.DataFrame, executor: Executor
) -> tuple[pd.DataFrame, pd.Series]:
    names, atlas = ensemble.description.scan_modalities, ensemble.folder / ATLAS
    settings = {key: value for name in names for key, value in ensemble.description.modalities[name].items()}
    measurement = Measurement(
        str(atlas) if atlas.exists() else "AAL", None, settings.get("pet_reference"), settings["tissue_mm"]
    )
    failed = measure_scans(study, measurement, jobs=executor.jobs, slurm=executor.slurm, modalities=names).failed
    keys, reasons = pd.MultiIndex.from_frame(scans[SCAN_KEY]), scans["reason"]
    for name in names:
        why = failed[failed["modality"] == name].set_index(SCAN_KEY)["reason"].reindex(keys).fillna("")
        reasons = reasons.mask(reasons == "", why.to_numpy())
        if name in modality_names(study):
            ensemble.require_measured_alike(name, read_about(study, name).settings)
            own = read_modality(study, name).add_prefix(f"{name}/").reindex(keys)
            features = features.join(own.set_axis(features.index))
    if "pet" in names:
        reasons = reasons.mask(
            (reasons == "") & (scans["pet"] == ""), "the model needs a PET, and the table gives none"
        )
    return features, reasons
