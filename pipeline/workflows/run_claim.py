"""Make sure that a run's folder holds one run, on one set of people and scans, from its start to its end."""

import uuid
from contextlib import suppress
from importlib.metadata import version
from platform import python_version
from typing import Any

import yaml

from hfcn.pipeline.errors import HfcnError, InputError
from hfcn.pipeline.execution.queue import Queue
from hfcn.pipeline.features.store import write_frozen
from hfcn.pipeline.io.files import read_json, write_json, write_text
from hfcn.pipeline.io.nested import flattened
from hfcn.pipeline.io.tables import write_table
from hfcn.pipeline.study.layout import SCAN_KEY
from hfcn.pipeline.study.run import Run
from hfcn.pipeline.workflows.run_plan import RunPlan, people_digest

_PACKAGES = (
    *("hfcn", "torch", "pytorch-lightning", "monai", "torchmetrics", "antspyx", "deepbet", "nibabel", "numpy"),
    *("scikit-learn", "optuna"),
)


def claim(plan: RunPlan) -> str:
    """Start the run's folder, or check that the run in it is this one. Give the token that identifies the run."""
    run, settings, people = plan.run, plan.settings.identifying(), people_digest(plan.everyone, plan.inputs)
    identity = run.identity
    if not identity.exists():
        if run.is_finished:
            raise InputError(f"the run {run.root} has finished and is not overwritten. Give another --name.")
        _require_no_remains(run)
        write_table(run.people, plan.everyone)
        if len(plan.later):
            write_table(run.later_scans, plan.later)
        if plan.inputs.features is not None:
            write_frozen(run.frozen_features, plan.inputs.features)
        if len(plan.inheritance.people):
            write_table(run.inherited, plan.inheritance.people)
        versions = {"python": python_version(), **{package: version(package) for package in _PACKAGES}}
        config = {"study": str(plan.study.root), **plan.settings.to_dict(), "versions": versions}
        write_text(run.config, yaml.safe_dump(config, sort_keys=False, allow_unicode=True))
        deciding = {"settings": settings, "people": people, "start": plan.inheritance.digest}
        write_json(identity, {"token": uuid.uuid4().hex, "hfcn": version("hfcn"), "folds": plan.folds, **deciding})
    earlier = read_json(identity)
    differences = _differences(earlier["settings"], settings)
    if earlier["people"] != people:
        differences.append("the people, their labels, descriptions, sides, scans or features have changed")
    if earlier["start"] != plan.inheritance.digest:
        differences.append("the model or the locations that it starts from have changed")
    if earlier["hfcn"] != version("hfcn") and not run.is_finished:
        differences.append(f"it was begun with hfcn {earlier['hfcn']}")
    if differences:
        raise InputError(f"the run {run.root} exists, and {'; '.join(differences)}. Give another --name, or delete it.")
    return earlier["token"]


def _require_no_remains(run: Run) -> None:
    """The jobs of a deleted run of this name would write their results into the new one."""
    queue, jobs = Queue(run.work), {}
    with suppress(HfcnError):
        jobs = queue.unended()
    if jobs:
        raise InputError(f"a deleted run of this name still has Slurm jobs. End them first: {queue.cancel_command}")
    if any(run.work.glob("fold-*")):
        raise InputError(f"{run.root} holds the remains of another run. Give another --name, or delete it.")


def require_same_scans(plan: RunPlan) -> None:
    """Refuse to finish a run whose scans were preprocessed anew while it trained. Its features are a copy."""
    if plan.inputs.features is not None:
        return
    now = plan.scans.merge(plan.study.read_scans(), on=SCAN_KEY, how="left", suffixes=("", "_now")).fillna("")
    for scan in now.itertuples():
        if scan.content_now not in scan.content.split() or scan.registration_now != scan.registration:
            raise HfcnError(f'the scan of "{scan.participant_id}" changed during the run. Delete {plan.run.root}.')


def _differences(earlier: dict[str, Any], now: dict[str, Any]) -> list[str]:
    old, new = flattened(earlier), flattened(now)
    return [f"{key} was {old.get(key)}, not {new.get(key)}" for key in {**old, **new} if old.get(key) != new.get(key)]
