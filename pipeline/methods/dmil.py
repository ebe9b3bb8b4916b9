"""DMIL: the deep multi-instance network that the H-FCN paper compares with (§5.2)."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, Literal, Self

import numpy as np
import torch

from hfcn.lightning_modules.dmil_stage import DMILStage
from hfcn.lightning_modules.patch_data import Scan, plain_batches
from hfcn.lightning_modules.ranks import on_first
from hfcn.models.dmil import DMIL, PATCH_SIZE
from hfcn.models.loss import weights_of_classes
from hfcn.pipeline.errors import require_range
from hfcn.pipeline.execution.executor import Executor
from hfcn.pipeline.locations.maps import painted_patches
from hfcn.pipeline.methods.interface import (
    Context,
    Example,
    Explanation,
    Findings,
    Fitted,
    Method,
    Record,
    Start,
    can_choose,
    labels_of,
)
from hfcn.pipeline.methods.landmark_search import (
    Landmarks,
    describe_landmarks,
    find_landmarks,
    keep_for_landmarks,
    require_landmarks,
)
from hfcn.pipeline.methods.patch_evidence import level_probabilities, patch_findings
from hfcn.pipeline.methods.patch_training import Batches, fit_on_patches
from hfcn.pipeline.methods.prepared import scan_of
from hfcn.pipeline.methods.weights import load_weights, save_weights

_STAGE = "dmil"
_PEOPLE_FOR_MEANS = 100
_GFLOP_PER_PATCH = 1.5
"""Thrice the true figure, as grouped convolutions use the machine poorly."""


@dataclass(frozen=True)
class DMILModel(Landmarks):
    """The landmarks, the network and its training.

    Args:
        width: Scales the branches' channels.
        dropout: Before each of the two dense layers over all landmarks.
        optimiser: sgd has Nesterov momentum of 0.9.
        lr: Its learning rate.
        epochs: --trainer.max_epochs replaces it.
        class_weights: Let uneven classes count alike in the loss.
    """

    width: float = 1.0
    dropout: float = 0.3
    optimiser: Literal["sgd", "adam"] = "sgd"
    lr: float = 1e-3
    epochs: int = 40
    class_weights: bool = True

    def __post_init__(self) -> None:
        super().__post_init__()
        require_range("--model.width", self.width, 0.06, 4)
        require_range("--model.dropout", self.dropout, 0, 0.95)
        require_range("--model.lr", self.lr, 1e-12)
        require_range("--model.epochs", self.epochs, 1)


@dataclass(frozen=True)
class DMILBatches(Batches):
    batch_size: int = 16
    shift: int = 5
    scale: float = 0.0
    mirror: float = 0.0


class DMILMethod(Method):
    Model, Data = DMILModel, DMILBatches
    on_patches = True
    space: ClassVar[tuple[str, ...]] = ("model.lr=2e-4..5e-3 log", "model.dropout=0.0..0.5")
    evidence_means = "The change in the model's log-odds that a patch makes, against the training people's mean."
    reliance_means = (
        "The mean change in the log-odds, in the training people, when a patch's output is replaced by its mean."
    )
    model: DMILModel
    data: DMILBatches

    def check(self, train_counts: Mapping[str, int], start: Start) -> None:
        require_landmarks(train_counts, start)

    def gflop_per_person(self, epochs: int | None) -> float:
        return _GFLOP_PER_PATCH * self.model.patches * self.model.width * (epochs or self.model.epochs)

    def prepare_training(self, records: Sequence[Record], start: Start, executor: Executor) -> None:
        keep_for_landmarks(records, start, executor)

    def fit(self, train: Sequence[Example], val: Sequence[Example], context: Context) -> None:
        centres_mm, self._maps = on_first(
            lambda: find_landmarks(train, self.classes, context, self.model.patches, self.model.spacing_mm)
        )
        torch.manual_seed(context.seed)
        self.network, model = self._network(torch.from_numpy(centres_mm)), self.model
        weights = weights_of_classes(torch.from_numpy(labels_of(train)), self.classes, balance=model.class_weights)
        module = DMILStage(self.network, class_weights=weights, optimiser=self._optimiser, seed=context.seed)
        people = list(map(scan_of, train)), list(map(scan_of, val))
        sample = people[0][:: -(-len(train) // _PEOPLE_FOR_MEANS)]
        for patches, _ in plain_batches(sample, self.network, 1):
            self.network.patch.mean_patches += patches[0, :, 0] / len(sample)
        choose = can_choose(labels_of(val).tolist(), self.classes)
        fit_on_patches(
            _STAGE,
            module,
            self.network,
            people,
            epochs=model.epochs,
            data=self.data,
            context=context,
            choose_best=choose,
        )
        with torch.no_grad():
            features = self._features(sample)
            self.network.mean_features.copy_(features.mean(0))
            effects = self.network.evidence(features).abs().mean(0).numpy()
        self._maps["reliance"] = painted_patches(context.template, centres_mm, PATCH_SIZE, effects)

    def _optimiser(self, weights: Iterable[torch.nn.Parameter]) -> torch.optim.Optimizer:
        if self.model.optimiser == "adam":
            return torch.optim.Adam(weights, self.model.lr)
        return torch.optim.SGD(weights, self.model.lr, momentum=0.9, nesterov=True)

    def _network(self, centres_mm: torch.Tensor) -> DMIL:
        return DMIL(centres_mm, self.classes, width=self.model.width, dropout=self.model.dropout)

    def _features(self, scans: Sequence[Scan]) -> torch.Tensor:
        network = self.network.cpu().eval()
        return torch.cat([network.patch(patches) for patches, _ in plain_batches(scans, network, 1)])

    def predict(self, records: Sequence[Record]) -> np.ndarray:
        return np.concatenate([level_probabilities(self.network, scan_of(record))["subject"] for record in records])

    @torch.no_grad()
    def findings(self, record: Record) -> Findings:
        evidence = self.network.evidence(self._features([scan_of(record)]))[0].numpy()
        regions, patches = patch_findings(self.network, scan_of(record), record.template, evidence)
        return Findings(regions, {"patches": patches})

    def explain(self, records: Sequence[Record]) -> Explanation:
        return Explanation(maps=self._maps)

    def save(self, folder: Path) -> None:
        save_weights(folder / "network.safetensors", self.network)

    def load(self, folder: Path) -> Self:
        state = load_weights(folder / "network.safetensors")
        self.network = self._network(state["locations_mm"])
        self.network.load_state_dict(state)
        return self

    def describe(self, fitted: Fitted) -> str:
        model, data = self.model, self.data
        width = "" if model.width == 1 else f", with {model.width:g} times the published number of channels"
        optimiser = "Adam" if model.optimiser == "adam" else "stochastic gradient descent with Nesterov momentum"
        augmented = f", rescaling by up to {data.scale:.0%}" if data.scale else ""
        augmented += f", mirroring with probability {data.mirror:g}" if data.mirror else ""
        kept = {0.0: "the last", 1.0: "the one with the lowest validation loss"}.get(
            fitted.choosing_folds, "the one with the lowest validation loss where a fold had enough validation people"
        )
        return (
            f"{describe_landmarks(fitted.start, model.spacing_mm)} At up to {model.patches} of them, patches of "
            f"{PATCH_SIZE}³ voxels were cut from each affinely aligned scan, less their mean over a sample of the "
            "training people, and classified by a deep multi-instance "
            f"network [@dmil]{width}. Training minimised the {'class-weighted ' * model.class_weights}cross-entropy by "
            f"{optimiser}, with a learning rate of {model.lr:g}, batches of {data.batch_size}, dropout of "
            f"{model.dropout:g} and shifts of up to {data.shift} voxels{augmented}, for "
            f"{fitted.trainer.get('max_epochs') or model.epochs} epochs, of which {kept} was kept."
        )


METHOD = DMILMethod
