"""Decide who takes part in a run and where it lives, and refuse what cannot work, before any training."""

import re
import uuid
from dataclasses import dataclass
from importlib.metadata import version
from platform import python_version
from typing import Any

import pandas as pd
import yaml

from hfcn.pipeline.cohort.classes import Classes
from hfcn.pipeline.cohort.people import select_people
from hfcn.pipeline.cohort.splits import saved_split, study_split
from hfcn.pipeline.errors import HfcnError, InputError
from hfcn.pipeline.io.files import digest, read_json, write_json, write_text
from hfcn.pipeline.io.nested import flattened
from hfcn.pipeline.io.tables import write_table
from hfcn.pipeline.methods.settings import TrainSettings
from hfcn.pipeline.study.layout import SCAN_KEY, Study
from hfcn.pipeline.study.run import Run
from hfcn.pipeline.workflows.ancestors import Inheritance, inherit, with_full_paths

_MIN_TRAIN_PER_CLASS = 2
_PACKAGES = ("hfcn", "torch", "pytorch-lightning", "monai", "torchmetrics", "antspyx", "deepbet", "nibabel", "numpy")
_DECIDING = [*SCAN_KEY, "fold", "split", "diagnosis", "content", "registration"]


@dataclass(frozen=True)
class RunPlan:
    """A run that is ready to start.

    Attributes:
        people: The rows of `people.tsv`: one for each person in each fold.
        notes: Who was left out, and what was taken over.
    """

    study: Study
    run: Run
    settings: TrainSettings
    split_name: str
    people: pd.DataFrame
    notes: list[str]
    inheritance: Inheritance

    @property
    def folds(self) -> list[int]:
        return sorted(set(self.people["fold"].tolist()))


def plan_run(study: Study, settings: TrainSettings, name: str | None) -> RunPlan:
    """Without a name, the run is named by its settings and people, so that the same command finds it again."""
    settings = with_full_paths(settings, study)
    classes = Classes.parse(settings.classes)
    selection = select_people(study, settings.target, classes)
    if settings.split is None:
        split_name, split = study_split(study, settings.folds, settings.split_seed, selection.target)
    else:
        split_name, split = settings.split, saved_split(study, settings.split)
    people = split.merge(selection.people, on="participant_id")
    people = people[[*SCAN_KEY, *people.columns.drop(SCAN_KEY)]]
    notes = list(selection.notes)
    if outside := len(selection.people) - people["participant_id"].nunique():
        notes.append(f"Left out, as they are not in the split {split_name}: {outside}.")
    _require_enough(people, split, split_name, settings)
    inheritance = inherit(study, settings, people)
    for fold, start in inheritance.starts.items():
        trained = people.loc[(people["fold"] == fold) & (people["split"] == "train"), "diagnosis"]
        settings.new_method().check({name: int((trained == name).sum()) for name in classes.names}, start)
    if name is None:
        task = re.sub(r"[^\w+.-]", "-", f"{settings.method}_{'-'.join(classes.names)}_{split_name}")[:80]
        name = f"{task}_{digest(settings.identifying(), _people_digest(people), inheritance.digest)[:8]}"
    return RunPlan(study, Run.within(study, name), settings, split_name, people, notes + inheritance.notes, inheritance)


def _require_enough(people: pd.DataFrame, split: pd.DataFrame, split_name: str, settings: TrainSettings) -> None:
    counts = people[people["split"] == "train"].value_counts(["fold", "diagnosis"])
    for fold in split["fold"].unique():
        for name in settings.class_names:
            if (count := counts.get((fold, name), 0)) < _MIN_TRAIN_PER_CLASS:
                raise InputError(
                    f'fold {fold} of the split {split_name} has {count} people of the class "{name}" to train on. '
                    f"At least {_MIN_TRAIN_PER_CLASS} are needed."
                )
    if settings.test and not (people["split"] == "test").any():
        raise InputError(f"the split {split_name} has nobody of these classes to test. Use --folds, or --test false.")


def _people_digest(people: pd.DataFrame) -> str:
    return digest(people[_DECIDING].to_csv(index=False))


def claim(plan: RunPlan) -> str:
    """Start the run's folder, or check that the run in it is this one. Give the token that identifies the run."""
    run, settings, people = plan.run, plan.settings.identifying(), _people_digest(plan.people)
    identity = run.work / "identity.json"
    if not identity.exists():
        if run.is_finished:
            raise InputError(f"the run {run.root} has finished and is not overwritten. Give another --name.")
        write_table(run.people, plan.people)
        if len(plan.inheritance.people):
            write_table(run.inherited, plan.inheritance.people)
        versions = {"python": python_version(), **{package: version(package) for package in _PACKAGES}}
        config = {"study": str(plan.study.root), **plan.settings.to_dict(), "versions": versions}
        write_text(run.config, yaml.safe_dump(config, sort_keys=False, allow_unicode=True))
        deciding = {"settings": settings, "people": people, "start": plan.inheritance.digest}
        write_json(identity, {"token": uuid.uuid4().hex, "hfcn": version("hfcn"), **deciding})
    earlier = read_json(identity)
    differences = _differences(earlier["settings"], settings)
    if earlier["people"] != people:
        differences.append("the people, their labels, their sides or their scans have changed")
    if earlier["start"] != plan.inheritance.digest:
        differences.append("the model or the locations that it starts from have changed")
    if earlier["hfcn"] != version("hfcn") and not run.is_finished:
        differences.append(f"it was begun with hfcn {earlier['hfcn']}")
    if differences:
        raise InputError(f"the run {run.root} exists, and {'; '.join(differences)}. Give another --name, or delete it.")
    return earlier["token"]


def require_same_scans(plan: RunPlan) -> None:
    """Refuse to finish a run whose scans were preprocessed anew while it trained."""
    now = plan.people.merge(plan.study.read_scans(), on=SCAN_KEY, how="left", suffixes=("", "_now")).fillna("")
    for scan in now.itertuples():
        if scan.content_now not in scan.content.split() or scan.registration_now != scan.registration:
            raise HfcnError(f'the scan of "{scan.participant_id}" changed during the run. Delete {plan.run.root}.')


def _differences(earlier: dict[str, Any], now: dict[str, Any]) -> list[str]:
    old, new = flattened(earlier), flattened(now)
    return [f"{key} was {old.get(key)}, not {new.get(key)}" for key in {**old, **new} if old.get(key) != new.get(key)]
