"""The options that say where work runs. They are the same for every command, and never part of a result."""

import json
from collections.abc import Sequence
from typing import Any, Literal

from hfcn.pipeline.cli.configs import EXECUTION_KEYS, read_config, take_option
from hfcn.pipeline.cli.parser import Parser, parser_for
from hfcn.pipeline.errors import InputError
from hfcn.pipeline.execution.settings import Slurm
from hfcn.pipeline.io.nested import flattened


def add_execution_options(parser: Parser, jobs: str, *, config: bool = True) -> None:
    if config:
        parser.add_argument("--config", action="config", help="slurm, or a YAML file of the next options. It repeats.")
    parser.add_argument("--jobs", type=int | None, help=f"{jobs} On Slurm, the most jobs; by default 100.")
    parser.add_argument(
        "--executor", type=Literal["local", "slurm"] | None, help="By default slurm if any --slurm.* is set."
    )
    parser.add_class_arguments(Slurm, "slurm")


def take_execution(command: str, arguments: Sequence[str]) -> tuple[dict[str, Any], list[str]]:
    """Give a workflow's `jobs` and `slurm`, and the other arguments, with any configs that hold other settings."""
    parser = parser_for(command, None)
    add_execution_options(parser, "")
    names, rest = take_option(arguments, "--config", "-c")
    own, asks_for_slurm = [], False
    for name in names:
        config = read_config(name)
        settings = {key: config.pop(key) for key in EXECUTION_KEYS if key in config}
        parser.require_known([f"--{key}" for key in flattened(settings) if key != "slurm"], where=name)
        own.append(f"--config={json.dumps(settings, default=str)}")
        asks_for_slurm |= "slurm" in settings
        if (config or not settings) and command not in ("train", "experiment"):
            raise InputError(f"a config of hfcn {command} holds executor, jobs and slurm only, and {name} does not.")
        rest += ["--config", name] if config or not settings else []
    given = (word.partition("=")[0] for word in rest if word.startswith("--"))
    for option in dict.fromkeys(option for option in given if option[2:].partition(".")[0] in EXECUTION_KEYS):
        values, rest = take_option(rest, option)
        is_list = option in ("--slurm.options", "--slurm.setup")
        own += [f"{option}{'+' * (is_list and not value.startswith('['))}={value}" for value in values]
        asks_for_slurm |= option.startswith("--slurm")
    options = parser.parse(own)
    on_slurm = options.executor == "slurm" or (options.executor is None and asks_for_slurm)
    return {"jobs": options.jobs, "slurm": Slurm(**options.slurm.as_dict()) if on_slurm else None}, rest
