"""Everything that decides a run. The command line, YAML and Python all fill in these dataclasses."""

import json
import os
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from functools import cache, reduce
from operator import getitem
from pathlib import Path
from typing import Any, get_args

from jsonargparse import ArgumentError, ArgumentParser

from hfcn.pipeline.cohort.classes import Classes
from hfcn.pipeline.cohort.visits import Sessions
from hfcn.pipeline.errors import InputError, require_range, unknown
from hfcn.pipeline.io.nested import flattened
from hfcn.pipeline.methods.interface import Method
from hfcn.pipeline.methods.registry import DEFAULT_METHOD, method_class
from hfcn.pipeline.methods.search_space import Dimension, Search, parse_dimension


@dataclass(frozen=True)
class TrainSettings:
    """What to train, on whom.

    Args:
        method: The method, usually set by its preset.
        classes: By rising severity, the last being the positive one. NC+SMC merges labels; MCI takes in sMCI and pMCI.
        target: The cohort's column that holds the labels.
        sessions: With all, each epoch draws one of a training person's scans in place of their first.
        split: The name of a file in STUDY/splits to use as it stands.
        folds: Cross-validate with this many folds, in place of holding out 20% of the people.
        split_seed: Chooses the split.
        seed: Chooses initial weights, order, augmentation and dropout, never the split.
        test: false leaves the test people unscored, for tuning.
        init_from: A finished run, whose fold k this run's fold k goes on from: AD against NC, for MCI conversion.
        locations_from: A finished run whose locations to use, or a table of template coordinates x, y and z.
        modalities: The feature sets to use, such as mri,pet. By default all that the study has.
        search: The search for settings, or a dictionary of what differs from its defaults.
        model: The method's `Model` dataclass, or a dictionary of what differs from its defaults.
        data: The method's `Data` dataclass, or such a dictionary.
        trainer: Arguments for every stage's Lightning Trainer.
    """

    method: str = DEFAULT_METHOD
    classes: str = "NC,AD"
    target: str = "diagnosis"
    sessions: Sessions = "baseline"
    split: str | None = None
    folds: int | None = None
    split_seed: int = 0
    seed: int = 0
    test: bool = True
    init_from: str | None = None
    locations_from: str | None = None
    modalities: str | None = None
    search: Any = field(default_factory=dict)
    model: Any = field(default_factory=dict)
    data: Any = field(default_factory=dict)
    trainer: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        method = method_class(self.method)
        for name, kind in (("search", Search), ("model", method.Model), ("data", method.Data)):
            if isinstance(getattr(self, name), Mapping):
                object.__setattr__(self, name, from_dict(kind, getattr(self, name)))
        Classes.parse(self.classes)
        if self.init_from is not None and self.locations_from is not None:
            raise InputError("give --init_from or --locations_from, not both: a model brings its own locations.")
        if method.reads == "features" and (self.init_from or self.locations_from):
            raise InputError(f"{self.method} takes neither --init_from nor --locations_from.")
        if method.reads == "scans" and self.modalities is not None:
            raise InputError(f"{self.method} reads scans, so it takes no --modalities.")
        if self.sessions not in get_args(Sessions):
            raise unknown("choice of --sessions", self.sessions, get_args(Sessions))
        if self.sessions == "all" and not method.on_patches:
            raise InputError(f"{self.method} learns from one visit a person, so it takes no --sessions all.")
        if self.folds is not None:
            require_range("--folds", self.folds, 2)
            if self.split is not None:
                raise InputError("give --split or --folds, not both.")

    @property
    def class_names(self) -> tuple[str, ...]:
        return Classes.parse(self.classes).names

    @property
    def reported_side(self) -> str:
        """Whose scores the report is about."""
        return "test" if self.test else "val"

    def new_method(self) -> Method:
        return method_class(self.method)(len(self.class_names), self.model, self.data)

    def dimensions(self) -> list[Dimension]:
        """List what a search varies."""
        if self.search.space:
            return list(map(parse_dimension, self.search.space))
        ours, defaults = flattened(self.to_dict()), flattened(TrainSettings(self.method).to_dict())
        usual = map(parse_dimension, method_class(self.method).space)
        return [dimension for dimension in usual if ours[dimension.name] == defaults[dimension.name]]

    def with_values(self, values: Mapping[str, Any]) -> "TrainSettings":
        """Change settings that are named as on the command line."""
        settings = self.to_dict()
        known = [name for name in flattened(settings) if name.startswith(("model.", "data."))]
        for name, value in values.items():
            if name not in known:
                raise unknown("setting", name, known)
            *groups, last = name.split(".")
            reduce(getitem, groups, settings)[last] = value
        return TrainSettings(**settings)

    def to_dict(self) -> dict[str, Any]:
        return json.loads(json.dumps(asdict(self), default=os.fspath))

    def identifying(self) -> dict[str, Any]:
        """Give what decides the results. Of a path that is the last part, so that a moved study keeps its runs."""
        settings = self.to_dict()
        settings["data"].pop("num_workers", None)
        return settings | {
            name: Path(settings[name]).name for name in ("init_from", "locations_from") if settings[name]
        }


def from_dict(kind: type, values: Mapping[str, Any]) -> Any:
    parser = _parser(kind)
    try:
        return parser.instantiate(parser.parse_object({"settings": dict(values)})).settings
    except ArgumentError as error:
        raise InputError(str(error).replace("settings.", "")) from error


@cache
def _parser(kind: type) -> ArgumentParser:
    parser = ArgumentParser(exit_on_error=False)
    parser.add_class_arguments(kind, "settings")
    return parser
