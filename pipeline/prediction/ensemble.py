"""A saved model's folds, which answer together."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from hfcn.models.calibration import Calibration, under_shares
from hfcn.pipeline.errors import InputError
from hfcn.pipeline.features.matrix import row_hashes, split_name
from hfcn.pipeline.methods.fold_files import load_calibration, load_fold
from hfcn.pipeline.methods.interface import Findings, Method, Record
from hfcn.pipeline.methods.settings import TrainSettings
from hfcn.pipeline.prediction.card import Card
from hfcn.pipeline.prediction.folder import Description, model_folder, short_hashes

_FEWEST_HASHED = 4
Prevalence = float | Sequence[float] | None
"""The share of patients, or with more than two classes each one's share."""


@dataclass(frozen=True)
class Ensemble:
    folder: Path
    description: Description
    methods: list[Method]
    calibrations: list[Calibration]

    @classmethod
    def load(cls, path: Path | str) -> Self:
        description = Description.read(folder := model_folder(path))
        folds = [folder / f"fold-{fold}" for fold in description.folds]
        return cls(folder, description, list(map(load_fold, folds)), list(map(load_calibration, folds)))

    @cached_property
    def settings(self) -> TrainSettings:
        return TrainSettings(**self.description.settings)

    @property
    def classes(self) -> tuple[str, ...]:
        return self.settings.class_names

    @cached_property
    def used_names(self) -> list[str]:
        """Name the features that any fold uses."""
        return sorted({name for method in self.methods for name in method.used_names})

    @property
    def table_columns(self) -> dict[str, list[str]]:
        """List those of each modality that came from a table."""
        used = list(map(split_name, self.used_names))
        return {name: [column for own, column in used if own == name] for name in self.description.table_modalities}

    def share_missing(self, modality: str, features: pd.DataFrame) -> pd.Series:
        """Say how much of a modality each row lacks: of the columns that are there, or of those in use if more."""
        own = features.loc[:, features.columns.astype(str).str.startswith(f"{modality}/")].isna()
        used = own.loc[:, own.columns.isin(self.used_names)]
        return np.fmax(own.mean(axis=1).fillna(1), used.mean(axis=1))

    def feature_hashes(self, features: pd.DataFrame) -> pd.Series:
        """Hash each row by the features in use, which every table that the model can score has."""
        return row_hashes(features.reindex(columns=self.used_names), fewest=_FEWEST_HASHED)

    def has_seen(self, content: str) -> bool:
        return not short_hashes(content).isdisjoint(self.description.seen)

    def require_same_units(self, records: Sequence[Record]) -> None:
        for method in self.methods:
            method.require_same_units(records)

    def cautions(self, record: Record) -> list[str]:
        """Give those of the fold that has the most."""
        return max((method.cautions(record) for method in self.methods), key=len)

    def require_measured_alike(self, modality: str, settings: Mapping[str, object]) -> None:
        if (own := self.description.modalities[modality]) != settings:
            raise InputError(
                f"the model's {modality} was made with {own or 'a table'}, and these with {settings or 'a table'}. "
                "Both need the same options of hfcn features, and the same version."
            )

    def card(self, shares: np.ndarray | None = None) -> Card:
        shares = self.shares() if shares is None else shares
        threshold = float(under_shares(1 / self._deciding_shares, shares)[-1]) if len(shares) == 2 else None
        by_class = dict(zip(self.classes, shares.tolist(), strict=True))
        return Card(
            self.description,
            by_class,
            self.calibrations[0].fitted,
            threshold,
            self.methods[0].evidence_means,
            self.methods[0].reliance_means,
        )

    def shares(self, prevalence: Prevalence = None) -> np.ndarray:
        """Give the share of each class that probabilities are to assume: by default, the model's own."""
        own = np.mean([calibration.shares for calibration in self.calibrations], axis=0)
        if prevalence is None:
            return own
        given = np.atleast_1d(np.asarray(prevalence, dtype=float))
        shares = np.array([1 - given[0], given[0]]) if len(given) == 1 and len(own) == 2 else given
        if len(shares) != len(own) or not (shares > 0).all() or abs(shares.sum() - 1) > 0.011:
            classes = self.classes
            wanted = f"the share of {classes[-1]}" if len(own) == 2 else f"a share for each of {', '.join(classes)}"
            raise InputError(
                f"--prevalence takes {wanted}, above 0 and below 1{' and adding up to 1' * (len(own) > 2)}, "
                f"not {','.join(f'{share:g}' for share in given)}."
            )
        return shares / shares.sum()

    def even(self, records: Sequence[Record]) -> np.ndarray:
        """Give the folds' mean probabilities where all classes are equally common, `(N, C)`."""
        folds = zip(self.methods, self.calibrations, strict=True)
        return np.mean([calibration.even(method.predict(records)) for method, calibration in folds], axis=0)

    def decide(self, even: np.ndarray) -> np.ndarray:
        """Give each row's class. A prevalence moves probabilities and the threshold together, so it has no say here."""
        return under_shares(even, self._deciding_shares).argmax(-1)

    @property
    def _deciding_shares(self) -> np.ndarray:
        return np.mean([calibration.deciding_shares for calibration in self.calibrations], axis=0)

    def findings(self, record: Record) -> Findings:
        """Average the folds' maps, and each region's evidence over the folds that have it, the strongest first."""
        own = [method.findings(record) for method in self.methods]
        rows = pd.concat([each.regions.assign(fold=fold) for fold, each in enumerate(own)])
        regions = rows.groupby("region", as_index=False).agg(
            detail=("detail", "first"), evidence=("evidence", "mean"), folds=("fold", "nunique")
        )
        order = (regions["evidence"].abs() * regions["folds"]).sort_values(ascending=False, kind="stable").index
        maps = {
            name: image.with_data(np.mean([each.maps[name].data for each in own], axis=0))
            for name, image in own[0].maps.items()
            if all(name in each.maps for each in own)
        }
        return Findings(regions.loc[order].reset_index(drop=True), maps)
