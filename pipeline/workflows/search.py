"""A fold's search for settings. Only its training people score a trial, so no score that is reported chose one."""

from typing import Any

import optuna
import pandas as pd
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution
from optuna.samplers import RandomSampler, TPESampler
from optuna.trial import TrialState

from hfcn.lightning_modules.seeds import derive_seed
from hfcn.pipeline.errors import HfcnError
from hfcn.pipeline.methods.search_space import TPE_RANDOM_TRIALS, Dimension
from hfcn.pipeline.methods.settings import TrainSettings


class FoldSearch:
    """The same seed asks for the same trials again."""

    def __init__(self, settings: TrainSettings, fold: int) -> None:
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        seed = derive_seed(settings.seed, fold, "search")
        tpe = settings.search.sampler == "tpe"
        sampler = TPESampler(n_startup_trials=TPE_RANDOM_TRIALS, seed=seed) if tpe else RandomSampler(seed)
        self._study = optuna.create_study(direction="maximize", sampler=sampler)
        self._settings, self._fold = settings, fold
        self._values: list[dict[str, Any]] = []
        self._aucs: list[float | None] = []

    def ask(self) -> dict[int, TrainSettings]:
        """Give the next trials by number: all of a random search at once, as they do not depend on each other."""
        search, first = self._settings.search, len(self._values)
        dimensions = {dimension.name: dimension for dimension in self._settings.dimensions()}
        numbers = range(first, search.trials if search.sampler == "random" else min(first + 1, search.trials))
        for _ in numbers:
            trial = self._study.ask({name: _distribution(dimension) for name, dimension in dimensions.items()})
            self._values.append({name: _value(dimensions[name], drawn) for name, drawn in trial.params.items()})
        return {number: self._settings.with_values(self._values[number]) for number in numbers}

    def tell(self, auc: float | None) -> None:
        """Take the score of the next trial in order, or None if its training diverged."""
        self._study.tell(len(self._aucs), auc, TrialState.FAIL if auc is None else TrialState.COMPLETE)
        self._aucs.append(auc)

    def best(self) -> TrainSettings:
        return self._settings.with_values(self._values[self._best_number()])

    def table(self) -> pd.DataFrame:
        """Give the fold's rows of `search.tsv`."""
        best = self._best_number()
        return pd.DataFrame(
            {"fold": self._fold, "trial": number, "auc": auc, "chosen": number == best, **values}
            for number, (auc, values) in enumerate(zip(self._aucs, self._values, strict=True))
        )

    def _best_number(self) -> int:
        if (aucs := pd.Series(self._aucs, dtype=float)).isna().all():
            raise HfcnError(f"training diverged in every trial of fold {self._fold}. Narrow --search.space.")
        return int(aucs.idxmax())


def _distribution(dimension: Dimension) -> BaseDistribution:
    if not dimension.is_range:
        return CategoricalDistribution(range(len(dimension.values)))  # Optuna takes no lists as choices.
    low, high = dimension.values
    return (IntDistribution if isinstance(low + high, int) else FloatDistribution)(low, high, log=dimension.log)


def _value(dimension: Dimension, drawn: Any) -> Any:
    """Round to three figures, which can be typed again, and stay inside the range."""
    if not dimension.is_range:
        return dimension.values[drawn]
    return (
        drawn if isinstance(drawn, int) else min(max(float(f"{drawn:.3g}"), dimension.values[0]), dimension.values[1])
    )
