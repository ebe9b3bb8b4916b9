"""An experiment's runs, each once and in order, checked against the study before any starts."""

import shlex
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from hfcn.pipeline.cohort.classes import Classes
from hfcn.pipeline.cohort.splits import saved_split, study_split
from hfcn.pipeline.cohort.visits import baseline_scans
from hfcn.pipeline.errors import InputError
from hfcn.pipeline.execution.executor import Executor
from hfcn.pipeline.features.store import modality_names
from hfcn.pipeline.io.files import digest
from hfcn.pipeline.io.tables import find_column
from hfcn.pipeline.methods.duration import likely_seconds
from hfcn.pipeline.methods.experiment_file import Cell, Experiment
from hfcn.pipeline.methods.settings import TrainSettings
from hfcn.pipeline.study.layout import Study
from hfcn.pipeline.study.run import Run
from hfcn.pipeline.workflows.run_plan import plan_run

Parse = Callable[[Sequence[str]], TrainSettings]
"""Turns options of `hfcn train` into settings."""


@dataclass(eq=False)
class Step:
    """One run.

    Attributes:
        title: The options that the experiment gives it.
        sources: The steps behind its `init_from` or `locations_from`.
        run: Set once it has finished.
        failure: Why it did not, or cannot.
    """

    title: str
    settings: TrainSettings
    sources: dict[str, "Step"]
    seconds: float
    run: Run | None = None
    failure: str = ""

    @property
    def can_start(self) -> bool:
        return not (self.run or self.failure) and all(source.run for source in self.sources.values())

    def ready_settings(self) -> TrainSettings | None:
        """Give its settings with its sources' folders, once those have finished."""
        runs = {option: step.run for option, step in self.sources.items()}
        if None in runs.values():
            return None
        folders: dict[str, Any] = {option: str(run.root) for option, run in runs.items() if run}
        return replace(self.settings, **folders)


def plan_experiment(
    experiment: Experiment, study: Study, overrides: Sequence[str], parse: Parse, executor: Executor
) -> tuple[list[Step], list[Step]]:
    """Give the steps, sources first, and the step of each cell. Runs with equal settings are one step."""
    steps: dict[str, Step] = {}
    first_options: dict[str, str] = {}

    def step_for(options: str, sources: dict[str, Step]) -> Step:
        try:
            settings = _with_usual_split(parse([*shlex.split(options), *overrides]), experiment, study)
            title = " ".join([options, *(f"--{option} ({step.title})" for option, step in sources.items())])
            key = digest(settings.to_dict(), {option: step.title for option, step in sources.items()})
            if key not in steps:
                steps[key], first_options[key] = _checked(Step(title, settings, sources, 0), study, executor), options
            elif overrides and parse(shlex.split(options)) != parse(shlex.split(first_options[key])):
                raise InputError(f'"{shlex.join(overrides)}" makes it the same as the run "{first_options[key]}".')
        except (InputError, ValueError) as error:
            raise InputError(f'the run "{options}" cannot be made: {error}') from error
        return steps[key]

    def sources_of(cell: Cell) -> dict[str, Step]:
        given = {"init_from": cell.init_from, "locations_from": cell.locations_from}
        return {option: step_for(options, {}) for option, options in given.items() if options}

    cells = [step_for(cell.train, sources_of(cell)) for cell in experiment.cells]
    return list(steps.values()), cells


def _with_usual_split(settings: TrainSettings, experiment: Experiment, study: Study) -> TrainSettings:
    is_open = settings.split is None and settings.folds is None and not settings.split_seed
    has_it = experiment.usual_split and (study.splits / f"{experiment.usual_split}.tsv").exists()
    return replace(settings, split=experiment.usual_split) if is_open and has_it else settings


def _checked(step: Step, study: Study, executor: Executor) -> Step:
    """Refuse a class or split that the study lacks, and find a run that has already finished."""
    settings, people = step.settings, baseline_scans(study.read_cohort())
    classes, target = Classes.parse(settings.classes), find_column(people, settings.target, str(study.cohort))
    classes.require_in(people[target], target)
    if settings.split is None:
        split = study_split(study, settings.folds, settings.split_seed, target)[1]
    else:
        split = saved_split(study, settings.split)
    in_task = people.loc[people[target].map(classes.of) != "", "participant_id"]
    folds, trained = (
        split["fold"].nunique(),
        (split["participant_id"].isin(in_task) & (split["split"] == "train")).sum(),
    )
    step.seconds = likely_seconds(settings, int(trained // folds), folds)
    would_measure = settings.new_method().reads == "features" and not modality_names(study)
    if (ready := step.ready_settings()) and not would_measure:
        try:
            run = plan_run(study, ready, None, executor).run
            step.run = run if run.is_finished else None
        except InputError as error:
            step.failure = str(error)
    return step
