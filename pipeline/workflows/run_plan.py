"""Decide who takes part in a run and where it lives, and refuse what cannot work, before any training."""

import re
from dataclasses import dataclass, replace
from hashlib import sha256

import pandas as pd

from hfcn.pipeline.cohort.biomarkers import PREFIX
from hfcn.pipeline.cohort.classes import Classes
from hfcn.pipeline.cohort.people import DESCRIBING, counted
from hfcn.pipeline.cohort.splits import saved_split, study_split
from hfcn.pipeline.errors import InputError
from hfcn.pipeline.execution.executor import Executor
from hfcn.pipeline.execution.local import Ranks
from hfcn.pipeline.io.files import digest
from hfcn.pipeline.methods.devices import ranks_for, with_shared_batch
from hfcn.pipeline.methods.settings import TrainSettings
from hfcn.pipeline.study.layout import SCAN_KEY, Study
from hfcn.pipeline.study.run import Run
from hfcn.pipeline.workflows.ancestors import Inheritance, inherit, with_full_paths
from hfcn.pipeline.workflows.inputs import Inputs, gather_inputs
from hfcn.pipeline.workflows.run_checks import check_folds, require_enough, require_enough_for_ranks

_DECIDING = [*SCAN_KEY, "fold", "split", "diagnosis", "content", "registration"]


@dataclass(frozen=True)
class RunPlan:
    """A run that is ready to start.

    Attributes:
        people: The rows of `people.tsv`: one for each person in each fold.
        others: Its further rows: people in no class, in the folds where they are on the training side.
        later: The rows of `later_scans.tsv`: further scans of those who are trained on in some fold.
        notes: Who was left out, and what was taken over.
    """

    study: Study
    run: Run
    settings: TrainSettings
    split_name: str
    people: pd.DataFrame
    others: pd.DataFrame
    later: pd.DataFrame
    notes: list[str]
    inheritance: Inheritance
    inputs: Inputs
    ranks: Ranks

    @property
    def folds(self) -> list[int]:
        return sorted(set(self.people["fold"].tolist()))

    @property
    def scans(self) -> pd.DataFrame:
        return pd.concat([self.people, self.later]).drop_duplicates(SCAN_KEY)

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
    later = selection.later[selection.later["participant_id"].isin(people.query("split == 'train'")["participant_id"])]
    if settings.sessions == "all":
        if later.empty:
            raise InputError(
                "--sessions all finds no later scan of a training person in their class. "
                "Preprocess with --sessions all, or leave the option out."
            )
        notes.append(f"Of the later scans, {len(later)} serve in training. The others are left out.")
    if settings.data != asked:
        size = settings.data.batch_size
        notes.append(f"The batch size is {size}, not {asked.batch_size}, so that {ranks.count} devices can share it.")
    require_enough(people, split, split_name, settings)
    require_enough_for_ranks(people, settings, ranks.count)
    everyone, inheritance = pd.concat([people, others]), inherit(study, settings, people)
    check_folds(everyone, settings, inheritance.starts)
    if name is None:
        task = re.sub(r"[^\w+.-]", "-", f"{settings.method}_{'-'.join(classes.names)}_{split_name}")[:80]
        name = f"{task}_{digest(settings.identifying(), people_digest(everyone, inputs), inheritance.digest)[:8]}"
    run = Run.within(study, name)
    notes += inheritance.notes
    return RunPlan(study, run, settings, split_name, people, others, later, notes, inheritance, inputs, ranks)


def people_digest(people: pd.DataFrame, inputs: Inputs) -> str:
    columns = [*_DECIDING, *people.columns[people.columns.str.startswith(PREFIX) | people.columns.isin(DESCRIBING)]]
    table = pd.DataFrame() if inputs.features is None else inputs.features
    rows = [people[columns].to_csv(index=False), inputs.selection.later.to_csv(index=False)]
    return digest(rows, table.columns.tolist(), sha256(table.to_numpy().tobytes()).hexdigest())
