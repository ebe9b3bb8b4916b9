"""`hfcn evaluate`: a finished run, unchanged, on another study."""

from pathlib import Path
from typing import Any

import numpy as np

from hfcn.models.calibration import under_shares
from hfcn.pipeline.cohort.identity import require_no_overlap
from hfcn.pipeline.errors import InputError
from hfcn.pipeline.evaluation.predictions import predictions_table
from hfcn.pipeline.evaluation.summary import summarise
from hfcn.pipeline.execution.executor import Executor
from hfcn.pipeline.execution.progress import progress_bar, say
from hfcn.pipeline.io.files import write_json
from hfcn.pipeline.io.tables import write_table
from hfcn.pipeline.methods.interface import records_of
from hfcn.pipeline.prediction.ensemble import Ensemble
from hfcn.pipeline.prediction.folder import HASH_LENGTH
from hfcn.pipeline.study.layout import Study
from hfcn.pipeline.study.run import Run
from hfcn.pipeline.workflows.ancestors import require_same_template
from hfcn.pipeline.workflows.inputs import gather_inputs

_AT_ONCE = 50


def evaluate(run: Path | str, study: Path | str, out: Path | str) -> dict[str, Any]:
    """Score everyone in a study who is in one of the run's classes, by the mean probability of the run's folds.

    Writes `predictions.tsv` and `metrics.json` into `out`, and returns the content of the latter.
    """
    finished, other, results = Run.open_finished(run), Study.open(study), Run(Path(out).expanduser())
    if any(path.exists() for path in (results.metrics, results.predictions, results.config)):
        raise InputError(f"{out} already holds results, which are not overwritten. Give --out a new folder.")
    ensemble = Ensemble.load(finished.model)
    description, settings = ensemble.description, ensemble.settings
    require_same_template(finished, other)
    inputs = gather_inputs(other, settings, Executor(other.root), training=False)
    for name, about in inputs.modalities.items():
        ensemble.require_measured_alike(name, about.settings)
    selection = inputs.selection
    people, notes = selection.people.assign(fold="", split="test"), [*selection.notes, ensemble.card().assumption]
    records = records_of(other, people, inputs.features)
    ensemble.require_same_units(records)
    fitted = finished.fitted_people()
    if inputs.features is not None:  # The two studies' own hashes may cover different columns.
        people["content"] += " " + ensemble.feature_hashes(inputs.features).str[:HASH_LENGTH].to_numpy()
        fitted.loc[0, "content"] += " " + " ".join(description.seen)
    require_no_overlap(fitted, people)
    if (found := sorted(set(people["registration"]))) != description.registration:
        notes.append(f"These scans were registered with {found}, and the run's with {description.registration}.")
    if description.simulated:
        people["simulated"] = "true"
        notes.append("The model was trained on simulated scans.")
    for note in notes:
        say(note)

    even = []
    with progress_bar("Scoring", -(-len(records) // _AT_ONCE)) as advance:
        for start in range(0, len(records), _AT_ONCE):
            even.append(ensemble.even(records[start : start + _AT_ONCE]))
            advance()
    probabilities, decisions = under_shares(np.vstack(even), ensemble.shares()), ensemble.decide(np.vstack(even))
    predictions = predictions_table(people, probabilities, decisions, settings.class_names)
    summary = summarise(predictions, notes)
    write_table(results.predictions, predictions)
    write_json(results.metrics, summary)
    return summary
