"""Stacked auto-encoders: MPFR's phases A and C."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import ClassVar, Self

import numpy as np
import pandas as pd
import torch
from pytorch_lightning import Callback
from torch import Tensor, nn
from torch.utils.data import DataLoader, TensorDataset

from hfcn.lightning_modules.callbacks import KeepBest, ReportEpochs
from hfcn.lightning_modules.mpfr_phases import STEPS_PER_EPOCH, Diagnosis, Phase, Reconstruction
from hfcn.lightning_modules.seeds import derive_seed
from hfcn.models.feature_network import FeatureNetwork, SigmoidLayer, hide_part_of_one_modality
from hfcn.models.loss import weights_of_classes
from hfcn.pipeline.methods.feature_method import FeatureMethod
from hfcn.pipeline.methods.interface import Context, Example, Fitted, can_choose, labels_of
from hfcn.pipeline.methods.mpfr_settings import SAEModel
from hfcn.pipeline.methods.trainers import new_trainer
from hfcn.pipeline.methods.weights import load_weights, save_weights

_MASKED_ROWS = 600
"""A line search needs one fixed loss, so masks are drawn once, for as many copies of the people as make this many."""
_ON_CPU = {"accelerator": "cpu", "devices": 1, "num_nodes": 1, "precision": "32-true"}
"""The network is too small to gain from a GPU, and a line search fails in half precision."""


class SAE(FeatureMethod):
    Model = SAEModel
    space: ClassVar[tuple[str, ...]] = (
        "model.units=16..128 log",
        "model.layers=1..3",
        "model.phase_a.weight_decay=1e-5..1e-3 log",
        "model.phase_a.mask=0.0..0.5",
        "model.phase_c.weight_decay=0.2..5.0 log",
    )
    model: SAEModel
    network: FeatureNetwork

    @property
    def takes_unlabelled(self) -> bool:
        return self.model.unlabelled

    def learn(self, train: Sequence[Example], val: Sequence[Example], context: Context) -> None:
        torch.set_num_threads(1)  # More only wait for each other, and would change the sums' rounding.
        torch.manual_seed(context.seed)
        self.network = FeatureNetwork([len(self.selection.columns), *self.model.hidden], self.classes)
        self.pretrain(train, val, context)
        self._diagnose([example for example in train if example.label >= 0], val, context)

    def pretrain(self, train: Sequence[Example], val: Sequence[Example], context: Context) -> None:
        """Phase A: each layer in turn learns to give back its input."""
        phase, inputs = self.model.phase_a, self.inputs(self.values(train))
        for number, layer in enumerate(self.network.layers):
            assert isinstance(layer, SigmoidLayer)
            torch.manual_seed(derive_seed(context.seed, "layer", number))
            batch = [inputs, inputs]
            if number == 0 and phase.mask:
                copies = inputs.repeat(-(-_MASKED_ROWS // len(inputs)), 1)
                modalities = torch.from_numpy(self.modalities[self.selection.columns])
                batch = [hide_part_of_one_modality(copies, modalities, phase.mask), copies]
            coder = nn.Sequential(layer, SigmoidLayer(layer.out_features, layer.in_features))
            run_phase(f"A{number + 1}", Reconstruction(coder, phase.weight_decay), phase.epochs, context, batch)
            inputs = layer(inputs).detach()
        self.note_hidden("A", train)

    def _diagnose(self, train: Sequence[Example], val: Sequence[Example], context: Context) -> None:
        phase = self.model.phase_c
        batch, held_out = ([self.inputs(self.values(side)), torch.from_numpy(labels_of(side))] for side in (train, val))
        weights = weights_of_classes(batch[1], self.classes, balance=self.model.class_weights)
        self.network.replace_head(self.classes)
        module = Diagnosis(self.network, phase.weight_decay / len(train), weights)
        choose = can_choose(held_out[1].tolist(), self.classes)
        run_phase("C", module, phase.epochs, context, batch, held_out if val else None, choose=choose)

    @torch.no_grad()
    def note_hidden(self, phase: str, train: Sequence[Example]) -> None:
        """Keep each hidden unit's mean and spread in each class, for the paper's Fig. 3."""
        labelled = [example for example in train if example.label >= 0]
        parts = [self.tables.get("hidden")]
        for layer, values in enumerate(self.network.hidden(self.inputs(self.values(labelled))), start=1):
            groups = pd.DataFrame(values.double().numpy()).rename_axis(columns="unit").groupby(labels_of(labelled))
            table = pd.DataFrame({"mean": groups.mean().stack(), "sd": groups.std().stack()}).round(5)
            parts.append(table.rename_axis(["label", "unit"]).reset_index().assign(phase=phase, layer=layer))
        self.tables["hidden"] = pd.concat(parts)[["phase", "layer", "unit", "label", "mean", "sd"]]

    def inputs(self, values: np.ndarray) -> Tensor:
        return torch.from_numpy(self.selection.in_unit_range(values)).float()

    @torch.no_grad()
    def probabilities(self, values: np.ndarray) -> np.ndarray:
        """Work in float64, so that a person's score does not depend on who is scored with them."""
        return self.network.double()(self.inputs(values).double()).softmax(-1).numpy()

    def save(self, folder: Path) -> None:
        super().save(folder)
        save_weights(folder / "network.safetensors", self.network.float())

    def load(self, folder: Path) -> Self:
        self.network = FeatureNetwork.from_state(load_weights(folder / "network.safetensors"))
        return super().load(folder)

    def describe(self, fitted: Fitted) -> str:
        model, steps = self.model, partial(steps_text, fitted)
        others = (
            f" (with those of {fitted.unlabelled} further people, outside the classes)" if fitted.unlabelled else ""
        )
        masking = f", the first with {model.phase_a.mask:.0%} of one modality hidden" if model.phase_a.mask else ""
        kept = "" if not fitted.choosing_folds else ", keeping the weights with the lowest validation loss"
        kept += " where a fold had enough validation people" if 0 < fitted.choosing_folds < 1 else ""
        layers = "sigmoid layers" if model.layers > 1 else "a sigmoid layer"
        sentences = [
            self.describe_selection(fitted),
            f"Scaled to [0, 1], they were fed to {layers} of {' and '.join(map(str, model.hidden))} units "
            f"[@mpfr], trained with L-BFGS. Each layer in turn was an auto-encoder of the training people's "
            f"features{others}{masking} ({steps(model.phase_a.epochs, model.phase_a.weight_decay)}).",
            self.describe_biomarkers(fitted),
            f"Under a softmax layer, the whole network then minimised the {'class-weighted ' * model.class_weights}"
            f"cross-entropy of the diagnosis ({steps(model.phase_c.epochs, model.phase_c.weight_decay)}){kept}.",
        ]
        return " ".join(filter(None, sentences))

    def describe_biomarkers(self, fitted: Fitted) -> str:
        return ""


def steps_text(fitted: Fitted, epochs: int, weight_decay: float) -> str:
    steps = STEPS_PER_EPOCH * (fitted.trainer.get("max_epochs") or epochs)
    return f"up to {steps} steps, weight decay {weight_decay:.3g}"


def run_phase(
    name: str,
    module: Phase,
    epochs: int,
    context: Context,
    train: list[Tensor],
    val: list[Tensor] | None = None,
    *,
    choose: bool = False,
    callbacks: Sequence[Callback] = (),
) -> None:
    """Train on one batch. With `choose`, end with the epoch that did best on `val`."""
    best = KeepBest()
    own = [ReportEpochs(partial(context.journal.epoch, name)), *([best] if choose else []), *callbacks]
    trainer = new_trainer({**context.trainer, **_ON_CPU}, epochs=epochs, callbacks=own, enable_checkpointing=False)
    trainer.fit(module, _one_batch(train), _one_batch(val) if val else None)
    best.restore(module)


def _one_batch(batch: list[Tensor]) -> DataLoader:
    return DataLoader(TensorDataset(*(part[None] for part in batch)), batch_size=None)


METHOD = SAE
