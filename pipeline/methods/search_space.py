"""The settings of a random search, and the values that it may try."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import yaml

from hfcn.pipeline.errors import InputError, require_range

TPE_RANDOM_TRIALS = 10


@dataclass(frozen=True)
class Search:
    """A search for settings, made anew inside each fold's training people.

    Args:
        trials: How many sets of values to try in each fold. 0 makes no search.
        folds: Of the cross-validation that scores a trial.
        space: What to vary, such as [model.lr=1e-4..1e-2 log, model.width=0.25|0.5]. By default the method's own
            list, less any setting that you have changed.
        sampler: random is the MPFR paper's. After 10 random trials, tpe draws values near those that did well.
    """

    trials: int = 0
    folds: int = 3
    space: list[str] | None = None
    sampler: Literal["random", "tpe"] = "random"

    def __post_init__(self) -> None:
        require_range("--search.trials", self.trials, 0, 1000)
        require_range("--search.folds", self.folds, 2, 20)
        if self.space and not self.trials:
            raise InputError("--search.space needs --search.trials, the number of tries in each fold.")
        if self.sampler == "tpe" and 0 < self.trials <= TPE_RANDOM_TRIALS:
            raise InputError(f"tpe draws its first {TPE_RANDOM_TRIALS} trials at random. Give more --search.trials.")

    def describe(self, dimensions: Sequence["Dimension"], folds: Sequence[int]) -> str:
        """Write the search's sentences of a methods paragraph, which follow the first fold's settings."""
        if not self.trials:
            return ""
        kind = "Random search [@search]" if self.sampler == "random" else "A tree-structured Parzen estimator"
        anew = f" This was done anew in each fold; the values above are fold {folds[0]}'s." if len(folds) > 1 else ""
        return (
            f"{kind} made {self.trials} trials of {', '.join(map(str, dimensions))}, and took the one with the best "
            f"mean AUC in {self.folds}-fold cross-validation inside the training people.{anew}"
        )


@dataclass(frozen=True)
class Dimension:
    """One setting's `values`: those to choose from, or if it `is_range` the two ends. Whole ends give whole numbers."""

    name: str
    values: list[Any]
    is_range: bool = False
    log: bool = False

    def __str__(self) -> str:
        values = (" to " if self.is_range else " or ").join(map(str, self.values))
        return f"{self.name.partition('.')[2]} ({values}{', on a log scale' * self.log})"


def parse_dimension(text: str) -> Dimension:
    name, _, values = (part.strip() for part in text.strip().removeprefix("--").partition("="))
    try:
        if found := re.fullmatch(r"(\S+?) *\.\. *(\S+)( +log)?", values):
            low, high = map(_value, found.group(1, 2))
            if name.startswith(("model.", "data.")) and (0 if found[3] else -float("inf")) < low < high:
                return Dimension(name, [low, high], is_range=True, log=bool(found[3]))
        elif name.startswith(("model.", "data.")) and "|" in values:
            return Dimension(name, list(map(_value, values.split("|"))))
    except (TypeError, yaml.YAMLError):
        pass
    raise InputError(
        "--search.space takes settings under model. or data., as NAME=LOW..HIGH, NAME=LOW..HIGH log or NAME=A|B, "
        f'not "{text}".'
    )


def _value(text: str) -> Any:
    """YAML alone takes 1e-4 for a word."""
    return float(text) if re.fullmatch(r"\s*[-+]?[\d.]+e[-+]?\d+\s*", text, re.IGNORECASE) else yaml.safe_load(text)
