"""Decide who takes part in a run and where it lives, and refuse what cannot work, before any training."""

import re
import uuid
from contextlib import suppress
from dataclasses import dataclass, replace
from hashlib import sha256
from importlib.metadata import version
from platform import python_version
from typing import Any

import pandas as pd
import yaml

from hfcn.pipeline.cohort.biomarkers import PREFIX
from hfcn.pipeline.cohort.classes import Classes
from hfcn.pipeline.cohort.people import counted
from hfcn.pipeline.cohort.splits import saved_split, study_split
from hfcn.pipeline.errors import HfcnError, InputError
from hfcn.pipeline.execution.executor import Executor
from hfcn.pipeline.execution.local import Ranks
from hfcn.pipeline.execution.queue import Queue
from hfcn.pipeline.features.store import write_frozen
from hfcn.pipeline.io.files import digest, read_json, write_json, write_text
from hfcn.pipeline.io.nested import flattened
from hfcn.pipeline.io.tables import write_table
from hfcn.pipeline.methods.devices import ranks_for, with_shared_batch
from hfcn.pipeline.methods.settings import TrainSettings
from hfcn.pipeline.study.layout import SCAN_KEY, Study
from hfcn.pipeline.study.run import Run
from hfcn.pipeline.workflows.ancestors import Inheritance, inherit, with_full_paths
from hfcn.pipeline.workflows.inputs import Inputs, gather_inputs
from hfcn.pipeline.workflows.run_checks import check_folds, require_enough, require_enough_for_ranks

_PACKAGES = (
    *("hfcn", "torch", "pytorch-lightning", "monai", "torchmetrics", "antspyx", "deepbet", "nibabel", "numpy"),
    *("scikit-learn", "optuna"),
)
_DECIDING = [*SCAN_KEY, "fold", "split", "diagnosis", "content", "registration"]


@dataclass(frozen=True)
class RunPlan:
    """A run that is ready to start.

    Attributes:
        people: The rows of `people.tsv`: one for each person in each fold.
        others: Its further rows: people in no class, in the folds where they are on the training side.
        notes: Who was left out, and what was taken over.
    """

    study: Study
    run: Run
    settings: TrainSettings
    split_name: str
    people: pd.DataFrame
    others: pd.DataFrame
    notes: list[str]
    inheritance: Inheritance
    inputs: Inputs
    ranks: Ranks

    @property
    def folds(self) -> list[int]:
        return sorted(set(self.people["fold"].tolist()))

    @property
    def everyone(self) -> pd.DataFrame:
        return pd.concat([self.people, self.others], ignore_index=True)


def plan_run(study: Study, settings: TrainSettings, name: str | None, executor: Executor) -> RunPlan:
    """Without a name, the run is named by its settings and people, so that the same command finds it again."""
    ranks, asked = ranks_for(settings, executor), settings.data
    settings = with_full_paths(with_shared_batch(settings, ranks), study)
    classes = Classes.parse(settings.classes)
    inputs = gather_inputs(study, settings, executor.for_small_tasks())
    selection, settings = inputs.selection, replace(settings, modalities=",".join(inputs.modalities) or None)
    if settings.split is None:
        split_name, split = study_split(study, settings.folds, settings.split_seed, selection.target)
    else:
        split_name, split = settings.split, saved_split(study, settings.split)
    people = split.merge(selection.people, on="participant_id")
    people = people[[*SCAN_KEY, *people.columns.drop(SCAN_KEY)]]
    others = split[split["split"] == "train"].merge(selection.others, on="participant_id")[people.columns]
    notes = list(selection.notes)
    if outside := len(selection.people) - people["participant_id"].nunique():
        notes.append(f"Left out, as they are not in the split {split_name}: {outside}.")
    if len(others):
        helping = counted(others.drop_duplicates("participant_id")["label"])
        notes.append(f"In no class, and trained on without a label: {helping}.")
    if settings.data != asked:
        size = settings.data.batch_size
        notes.append(f"The batch size is {size}, not {asked.batch_size}, so that {ranks.count} devices can share it.")
    require_enough(people, split, split_name, settings)
    require_enough_for_ranks(people, settings, ranks.count)
    everyone, inheritance = pd.concat([people, others]), inherit(study, settings, people)
    check_folds(everyone, settings, inheritance.starts)
    if name is None:
        task = re.sub(r"[^\w+.-]", "-", f"{settings.method}_{'-'.join(classes.names)}_{split_name}")[:80]
        name = f"{task}_{digest(settings.identifying(), _people_digest(everyone, inputs), inheritance.digest)[:8]}"
    run = Run.within(study, name)
    notes += inheritance.notes
    return RunPlan(study, run, settings, split_name, people, others, notes, inheritance, inputs, ranks)


def _people_digest(people: pd.DataFrame, inputs: Inputs) -> str:
    columns = [*_DECIDING, *people.columns[people.columns.str.startswith(PREFIX)]]
    table = pd.DataFrame() if inputs.features is None else inputs.features
    return digest(
        people[columns].to_csv(index=False), table.columns.tolist(), sha256(table.to_numpy().tobytes()).hexdigest()
    )


def claim(plan: RunPlan) -> str:
    """Start the run's folder, or check that the run in it is this one. Give the token that identifies the run."""
    run, settings, people = plan.run, plan.settings.identifying(), _people_digest(plan.everyone, plan.inputs)
    identity = run.identity
    if not identity.exists():
        if run.is_finished:
            raise InputError(f"the run {run.root} has finished and is not overwritten. Give another --name.")
        _require_no_remains(run)
        write_table(run.people, plan.everyone)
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
        differences.append("the people, their labels, their sides, their scans or their features have changed")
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
    now = plan.people.merge(plan.study.read_scans(), on=SCAN_KEY, how="left", suffixes=("", "_now")).fillna("")
    for scan in now.itertuples():
        if scan.content_now not in scan.content.split() or scan.registration_now != scan.registration:
            raise HfcnError(f'the scan of "{scan.participant_id}" changed during the run. Delete {plan.run.root}.')


def _differences(earlier: dict[str, Any], now: dict[str, Any]) -> list[str]:
    old, new = flattened(earlier), flattened(now)
    return [f"{key} was {old.get(key)}, not {new.get(key)}" for key in {**old, **new} if old.get(key) != new.get(key)]
