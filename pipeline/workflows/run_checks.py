"""Refuse, before any training, a run whose folds or trials cannot work."""

from collections.abc import Mapping

import pandas as pd

from hfcn.pipeline.cohort.biomarkers import PREFIX
from hfcn.pipeline.errors import InputError
from hfcn.pipeline.methods.interface import Start
from hfcn.pipeline.methods.settings import TrainSettings

_MIN_TRAIN_PER_CLASS = 2
_MIN_WITH_BIOMARKER = 10


def require_enough(people: pd.DataFrame, split: pd.DataFrame, split_name: str, settings: TrainSettings) -> None:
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


def check_folds(everyone: pd.DataFrame, settings: TrainSettings, starts: Mapping[int, Start]) -> None:
    variants = _variants(settings)
    for fold, start in starts.items():
        train = everyone[(everyone["fold"] == fold) & (everyone["split"] == "train")]
        counts = {name: int((train["diagnosis"] == name).sum()) for name in settings.class_names}
        settings.new_method().check(counts, start)
        _require_biomarkers(train, settings, fold)
        for variant in variants:
            variant.new_method().check(_left_in_a_trial(counts, settings.search.folds, fold), start)


def _require_biomarkers(train: pd.DataFrame, settings: TrainSettings, fold: int) -> None:
    for name in settings.new_method().biomarkers:
        values = train[f"{PREFIX}{name}"].dropna()
        if len(values) < _MIN_WITH_BIOMARKER or values.nunique() < 2:
            raise InputError(
                f"learning {name} takes {_MIN_WITH_BIOMARKER} training people whose values differ, and fold {fold} has "
                f"{len(values)}{', all alike' * (values.nunique() == 1)}. Add values with hfcn features --labels, "
                "name another column with --model.biomarkers, or use --config sae."
            )


def _variants(settings: TrainSettings) -> list[TrainSettings]:
    """Give the settings at every end and choice of a search, which refuses those that are not allowed."""
    if not settings.search.trials:
        return []
    if not (dimensions := settings.dimensions()):
        raise InputError("every setting that would be searched is already set. Name some with --search.space.")
    variants = [settings.with_values({each.name: value}) for each in dimensions for value in each.values]
    for name in (each.name for each in dimensions if each.name in ("model.biomarkers", "model.unlabelled")):
        raise InputError(f"{name} decides who and what a run takes in, so it cannot be searched. Compare two runs.")
    return variants


def _left_in_a_trial(counts: Mapping[str, int], inner_folds: int, fold: int) -> dict[str, int]:
    for name, count in counts.items():
        if count < 2 * inner_folds:
            raise InputError(
                f"a search with --search.folds {inner_folds} takes {2 * inner_folds} training people in each class, "
                f'and fold {fold} has {count} in "{name}".'
            )
    return {name: count * (inner_folds - 1) // inner_folds for name, count in counts.items()}


def require_enough_for_ranks(people: pd.DataFrame, settings: TrainSettings, ranks: int) -> None:
    fewest = people[people["split"] == "train"].groupby("fold").size().min()
    if settings.search.trials:
        fewest = fewest * (settings.search.folds - 1) // settings.search.folds - len(settings.class_names)
    if ranks > 1 and fewest < 2 * ranks:
        raise InputError(f"{ranks} devices take {2 * ranks} training people, and a fold or trial has only {fewest}.")
