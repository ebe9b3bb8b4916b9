"""`--config`: a packaged preset's name or a YAML file."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import yaml

from hfcn.pipeline.errors import InputError, unknown
from hfcn.pipeline.methods.registry import presets

EXECUTION_KEYS = ("executor", "jobs", "slurm")
"""What a config may say beside settings: where the work runs."""


def take_option(arguments: Sequence[str], *names: str) -> tuple[list[str], list[str]]:
    """Give every value of one option, and the other arguments."""
    values, rest = [], []
    words = iter(arguments)
    for word in words:
        name, joined, value = word.partition("=")
        if name not in names:
            rest.append(word)
        elif value := value if joined else next(words, ""):
            values.append(value)
        else:
            raise InputError(f"{name} needs a value.")
    return values, rest


def read_config(name: str) -> dict[str, Any]:
    path = presets().get(name, Path(name))
    if not path.is_file():
        raise unknown("preset or file", name, presets())
    try:
        config = yaml.safe_load(path.read_bytes())
    except yaml.YAMLError as error:
        raise InputError(f"{path} is not valid YAML: {error}") from error
    if not isinstance(config, dict):
        raise InputError(f'{path} must hold settings such as "seed: 1". See: hfcn train --print_config')
    if re.search(rb"minutes:\s*\d+:\d", path.read_bytes()):  # YAML would read 4:00:00 as 14400.
        raise InputError(f"{path}: minutes takes a plain number, such as 240.")
    if "slurm" in config:
        config["slurm"] = config["slurm"] or {}
    config.pop("versions", None)  # A run's record of what it used, not a setting.
    for group, name in ((config, "classes"), (config, "modalities"), (config.get("model"), "biomarkers")):
        if isinstance(group, dict) and isinstance(group.get(name), list):
            group[name] = ",".join(map(str, group[name]))
    return config
