"""Run one stage of H-FCN as a Lightning fit."""

import shutil
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import torch
from torch.utils.data import DataLoader

from hfcn.lightning_modules.hfcn_stage import HFCNStage
from hfcn.lightning_modules.patch_data import Scan, balanced_sample, plain_batches
from hfcn.lightning_modules.ranks import on_first, rank
from hfcn.lightning_modules.seeds import derive_seed
from hfcn.lightning_modules.statistics import recompute_statistics
from hfcn.models.patch_network import PatchNetwork
from hfcn.pipeline.errors import InputError
from hfcn.pipeline.methods.hfcn_settings import HFCNModel, PatchSettings
from hfcn.pipeline.methods.interface import Context
from hfcn.pipeline.methods.patch_training import fit_on_patches
from hfcn.pipeline.methods.trainers import new_trainer
from hfcn.pipeline.methods.weights import load_weights, save_weights


@dataclass(frozen=True)
class StageRunner:
    """What the stages of one fold share.

    Attributes:
        choose_best: End each stage with its best epoch on `val`, in place of its last.
    """

    model: HFCNModel
    data: PatchSettings
    context: Context
    train: Sequence[Scan]
    val: Sequence[Scan]
    class_weights: torch.Tensor
    choose_best: bool

    @property
    def device(self) -> torch.device:
        return new_trainer(
            self.context.trainer, epochs=1, callbacks=[], enable_checkpointing=False
        ).strategy.root_device

    def run(self, name: str, network: PatchNetwork) -> None:
        """Train the network in place, continuing from whatever an earlier attempt finished."""
        finished = self.context.folder / f"{name}.safetensors"
        if state := on_first(partial(_finished_weights, finished)):
            network.load_state_dict(state)
        elif getattr(self.model.stages, name).epochs:
            self._fit(name, network)
            if rank() == 0:
                save_weights(finished, network)
                shutil.rmtree(self.context.folder / name, ignore_errors=True)

    def _fit(self, name: str, network: PatchNetwork) -> None:
        stage = getattr(self.model.stages, name)
        level_weights = self._level_weights(name, network.levels)
        frozen = "patch" not in level_weights
        module = HFCNStage(
            network,
            level_weights,
            class_weights=self.class_weights,
            statistics_batches=self._statistics_batches(network, keep=True, frozen=frozen),
            lr=stage.lr or self.model.lr,
            seed=derive_seed(self.context.seed, name),
            one_cycle=self.model.one_cycle,
        )
        device = fit_on_patches(
            name,
            module,
            network,
            (self.train, self.val),
            epochs=stage.epochs,
            data=self.data,
            context=self.context,
            choose_best=self.choose_best,
            frozen=frozen,
            views=self.data.frozen_views,
        )
        self.settle(network.to(device), module.level_weights)

    def settle(self, network: PatchNetwork, levels: Collection[str]) -> None:
        """Recompute these levels' batch-norm statistics without 16 bits, as predictions are made."""
        recompute_statistics(network, levels, self._statistics_batches(network))

    def _statistics_batches(self, network: PatchNetwork, *, keep: bool = False, frozen: bool = False) -> DataLoader:
        sample = balanced_sample(self.train, self.data.statistics_people, self.data.batch_size, self.context.seed)
        return plain_batches(sample, network, self.data.batch_size, keep=keep, frozen=frozen)

    def _level_weights(self, stage: str, levels: Sequence[str]) -> Mapping[str, float]:
        trained = [stage] if stage in levels else levels
        weights = {"patch": self.model.patch_loss_weight, "region": self.model.region_loss_weight, "subject": 1.0}
        return {level: weights[level] if len(trained) > 1 else 1.0 for level in trained}


def _finished_weights(path: Path) -> dict[str, torch.Tensor] | None:
    """A stage whose weights are damaged is trained again, to the same ones."""
    with suppress(InputError):
        return load_weights(path)
    return None
