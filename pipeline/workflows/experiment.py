"""`hfcn experiment`: a table or figure of runs, by one call."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from hfcn.pipeline.errors import HfcnError
from hfcn.pipeline.execution.attempts import attempt
from hfcn.pipeline.execution.executor import Executor
from hfcn.pipeline.execution.progress import say
from hfcn.pipeline.execution.settings import Slurm
from hfcn.pipeline.io.files import digest, require_own_folder, write_json
from hfcn.pipeline.methods.experiment_file import read_experiment
from hfcn.pipeline.methods.registry import experiments
from hfcn.pipeline.methods.settings import TrainSettings
from hfcn.pipeline.reports.experiment import Outcome, write_experiment
from hfcn.pipeline.reports.wording import duration_text
from hfcn.pipeline.study.layout import Study
from hfcn.pipeline.study.run import Run
from hfcn.pipeline.workflows.experiment_plan import Parse, Step, plan_experiment
from hfcn.pipeline.workflows.train import train


@dataclass(frozen=True)
class Conducted:
    """The page, unless the runs were only listed; the number of runs; and the reason for each that failed."""

    page: Path | None
    runs: int
    failures: dict[str, str]


def experiment(
    name: str,
    study: Path | str,
    parse: Parse,
    *,
    overrides: Sequence[str] = (),
    out: Path | str | None = None,
    plan_only: bool = False,
    tracking_uri: str | None = None,
    jobs: int | None = None,
    slurm: Slurm | None = None,
) -> Conducted:
    """Make every run that has not finished, and write the page. The same call continues an interrupted one.

    Args:
        name: A packaged experiment, or a YAML file.
        study: The study's folder. The runs are its own, so experiments and `train` share them.
        parse: Turns options of `hfcn train` into settings.
        overrides: Such options, laid over every run's own.
        out: The folder for the page; by default one in `STUDY/experiments`.
        plan_only: List the runs, and stop.
        tracking_uri: An MLflow server, in place of the study's own database.
        jobs, slurm: As for `train`. On Slurm, all runs that do not wait for another are queued at once.
    """
    stated, opened = read_experiment(name), Study.open(study)
    own_file = [] if name in experiments() else [str(Path(name).expanduser().resolve())]
    own_name = Path(name).stem + (f"_{digest([*own_file, *overrides])[:8]}" if own_file or overrides else "")
    marker = Path(out or opened.root / "experiments" / own_name).expanduser().resolve() / "experiment.json"
    require_own_folder(marker, "--out")
    steps, cells = plan_experiment(stated, opened, overrides, parse, Executor(opened.root, jobs, slurm))
    _announce(stated.title, steps)
    if plan_only:
        return Conducted(None, len(steps), _failures(steps))
    make = partial(train, opened.root, tracking_uri=tracking_uri, jobs=jobs, slurm=slurm)
    with attempt(opened.attempt(f"experiment {own_name}")):
        queued: set[Step] = set()
        for number, step in enumerate(steps, start=1):
            for ready in (each for each in steps if slurm and each not in queued and each.can_start):
                queued.add(ready)
                _try(ready, partial(make, wait=False))
            if not step.run:
                say(f"\nRun {number} of {len(steps)}: {step.title}")
                _try(step, make)
        write_json(marker, {"experiment": name, "overrides": list(overrides)})
        outcomes = [Outcome(cell, step.run, step.failure) for cell, step in zip(stated.cells, cells, strict=True)]
        page = write_experiment(marker.parent, stated, outcomes, overrides)
    return Conducted(page, len(steps), _failures(steps))


def _failures(steps: Sequence[Step]) -> dict[str, str]:
    return {step.title: step.failure for step in steps if step.failure}


def _announce(title: str, steps: Sequence[Step]) -> None:
    say(title)
    for step in steps:
        state = "finished" if step.run else "cannot run" if step.failure else f"about {duration_text(step.seconds)}"
        say(f"  {state:<16}{step.title}" + (f": {step.failure}" if step.failure else ""))
    if left := [step.seconds for step in steps if not (step.run or step.failure)]:
        say(
            f"To do: {len(left)} of {len(steps)} runs, in roughly {duration_text(sum(left))}, and up to 20 CPU seconds "
            "for each scan whose features are not kept yet."
        )


def _try(step: Step, make: Callable[[TrainSettings], Run]) -> None:
    try:
        if (settings := step.ready_settings()) is None:
            raise HfcnError(f"the run that it builds on failed: {next(iter(step.sources.values())).failure}")
        run = make(settings)
        step.run, step.failure = run if run.is_finished else None, ""
    except Exception as error:  # Days of other runs may be waiting.
        step.failure = str(error) if isinstance(error, HfcnError) else f"{type(error).__name__}: {error}"
        say(f"failed: {step.failure}")
