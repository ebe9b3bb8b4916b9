"""Make a table or figure of runs. Any other option is one of hfcn train's, and is laid over every run."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from hfcn.pipeline.cli.configs import take_option
from hfcn.pipeline.cli.execution import add_execution_options, take_execution
from hfcn.pipeline.cli.parser import parser_for
from hfcn.pipeline.cli.train import parse
from hfcn.pipeline.errors import InputError
from hfcn.pipeline.execution.allocator import lasting_imports
from hfcn.pipeline.methods.registry import experiments

if TYPE_CHECKING:
    from hfcn.pipeline.methods.settings import TrainSettings


def run(arguments: list[str]) -> int:
    parser = parser_for("experiment", __doc__)
    parser.add_argument("name", help=f"It comes first: a YAML file, or one of {', '.join(experiments())}.")
    parser.add_argument("--study", default="study", help="The study's folder.")
    parser.add_argument("--out", help="The folder for the page; by default one in STUDY/experiments.")
    parser.add_argument("--plan", type=bool, default=False, help="List the runs and their likely time, and stop.")
    parser.add_argument("--tracking_uri", help="An MLflow server, in place of the study's own database.")
    add_execution_options(parser, "Folds or trials at once; by default 1.", config=False)
    execution, arguments = take_execution("experiment", arguments)
    own, overrides = arguments[:1], arguments[1:]
    for name in ("--study", "--out", "--plan", "--tracking_uri"):
        values, overrides = take_option(overrides, name)
        own += [f"{name}={value}" for value in values]
    options = parser.parse(["--help"] if {"-h", "--help"} & set(arguments) else own)

    with lasting_imports():
        from hfcn.pipeline.workflows.experiment import experiment

    result = experiment(
        options.name,
        options.study,
        settings_of,
        overrides=overrides,
        out=options.out,
        plan_only=options.plan,
        tracking_uri=options.tracking_uri,
        **execution,
    )
    for title, failure in result.failures.items():
        print(f"failed: {title}: {failure}")
    if result.page:
        print(f"Page: {result.page}")
    return 1 if len(result.failures) == result.runs else 3 if result.failures else 0


def settings_of(options: Sequence[str]) -> "TrainSettings":
    from hfcn.pipeline.methods.settings import TrainSettings

    values = parse(list(options))
    if values["name"]:
        raise InputError("an experiment's runs are named by their settings, so it takes no --name.")
    return TrainSettings(**{key: values[key] for key in values.keys() - {"study", "name", "tracking_uri"}})
