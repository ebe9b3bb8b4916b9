"""One fold of a run, from its job file to its model and predictions."""

from pathlib import Path

import numpy as np
import pandas as pd
from filelock import FileLock
from safetensors.numpy import save

from hfcn.lightning_modules.seeds import derive_seed
from hfcn.pipeline.cohort.people import once_each
from hfcn.pipeline.evaluation.predictions import predictions_table
from hfcn.pipeline.io.files import atomic, read_json
from hfcn.pipeline.io.images import write_volume
from hfcn.pipeline.io.tables import read_table, write_table
from hfcn.pipeline.locations.table import AXES
from hfcn.pipeline.methods.interface import Context, Example, Method, Start, records_of
from hfcn.pipeline.methods.settings import TrainSettings
from hfcn.pipeline.study.layout import SCAN_KEY, Study
from hfcn.pipeline.study.run import Run
from hfcn.pipeline.tracking.journal import Journal
from hfcn.pipeline.workflows.heat_maps import write_heat_maps
from hfcn.pipeline.workflows.job import Job


def work(job_file: Path) -> None:
    """Fit the job's method, then score its validation and test people."""
    content = read_json(job_file)
    job = Job(Run(Path(content["run"])), content["fold"])
    with FileLock(job.folder / ".lock"):  # The worker of a killed coordinator may still be at it.
        if not job.predictions.exists():
            study, settings = Study.open(content["study"]), TrainSettings(**content["settings"])
            _fit_and_predict(job, study, settings, Start(**content["start"]))


def _fit_and_predict(job: Job, study: Study, settings: TrainSettings, start: Start) -> None:
    everyone = read_table(job.run.people, SCAN_KEY)
    people = everyone[everyone["fold"] == str(job.fold)]
    classes = settings.class_names

    def examples(side: str) -> list[Example]:
        rows = people[people["split"] == side]
        return list(map(Example, records_of(study, rows), map(classes.index, rows["diagnosis"])))

    method, seed = settings.new_method(), derive_seed(settings.seed, job.fold)
    context = Context(job.fold, job.folder, seed, settings.trainer, Journal(job.folder), study.template, start)
    method.fit(examples("train"), examples("val"), context)
    method.save(job.run.fold_model(job.fold))
    if explanation := method.explain():
        write_table(job.locations, explanation.locations)
        for name, image in explanation.maps.items():
            write_volume(job.run.map(f"{name}_fold-{job.fold}"), image)

    scored = people[people["split"].isin(["val", settings.reported_side])]
    probabilities = method.predict(records_of(study, scored)) if len(scored) else np.empty((0, len(classes)))
    if not np.isfinite(probabilities).all():
        raise FloatingPointError("the model's scores are not numbers")
    reported = once_each(everyone, settings.reported_side)
    _write_evidence(job, study, method, reported[reported["fold"] == str(job.fold)], classes)
    write_table(job.predictions, predictions_table(scored, probabilities, classes))


def _write_evidence(job: Job, study: Study, method: Method, people: pd.DataFrame, classes: tuple[str, ...]) -> None:
    columns = [*AXES, *(f"p_{name}" for name in classes)]
    parts, tables = [], []
    for record, key in zip(records_of(study, people), people[[*SCAN_KEY, "fold"]].to_dict("records"), strict=True):
        if evidence := method.evidence(record):
            parts.append(evidence.parts)
            values = np.hstack([evidence.centres_mm.round(1), evidence.patch_probabilities])
            tables.append(pd.DataFrame({**key, "patch": evidence.patches, **dict(zip(columns, values.T, strict=True))}))
            if evidence.heat:
                write_heat_maps(job.run, record, evidence.heat)
    if parts:
        write_table(job.evidence, pd.concat(tables))
        with atomic(job.parts) as partial:
            partial.write_bytes(save({name: np.stack([person[name] for person in parts]) for name in parts[0]}))
