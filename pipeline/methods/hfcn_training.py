"""Run one stage of H-FCN as a Lightning fit."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import torch
from pytorch_lightning import Callback
from pytorch_lightning.callbacks import ModelCheckpoint
from pytorch_lightning.plugins.io import TorchCheckpointIO
from torch.utils.data import DataLoader

from hfcn.lightning_modules.callbacks import KeepBest, ReportEpochs
from hfcn.lightning_modules.hfcn_stage import HFCNStage
from hfcn.lightning_modules.patch_data import PatchData, Scan, balanced_sample, plain_batches
from hfcn.lightning_modules.seeds import derive_seed
from hfcn.lightning_modules.statistics import recompute_statistics
from hfcn.models.patch_network import PatchNetwork
from hfcn.pipeline.execution.pool import available_cores
from hfcn.pipeline.io.files import atomic
from hfcn.pipeline.methods.hfcn_settings import HFCNModel, PatchSettings
from hfcn.pipeline.methods.interface import Context
from hfcn.pipeline.methods.trainers import new_trainer
from hfcn.pipeline.methods.weights import load_weights, save_weights
from hfcn.transforms.chains import augmented_stack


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
        if finished.exists():
            network.load_state_dict(load_weights(finished))
        elif getattr(self.model.stages, name).epochs:
            checkpoint = self.context.folder / name / "last.ckpt"
            self._fit(name, network, checkpoint)
            save_weights(finished, network)
            checkpoint.unlink(missing_ok=True)

    def _fit(self, name: str, network: PatchNetwork, checkpoint: Path) -> None:
        stage, seed = getattr(self.model.stages, name), derive_seed(self.context.seed, name)
        best = KeepBest()
        callbacks: list[Callback] = [
            ReportEpochs(partial(self.context.journal.epoch, name)),
            ModelCheckpoint(
                checkpoint.parent, checkpoint.stem, save_on_train_epoch_end=True, enable_version_counter=False
            ),
            *([best] if self.choose_best else []),
        ]
        trainer = new_trainer(
            self.context.trainer, epochs=stage.epochs, callbacks=callbacks, default_root_dir=checkpoint.parent
        )
        trainer.strategy.checkpoint_io = _AtomicCheckpoints()
        device = trainer.strategy.root_device.type
        self.context.journal.note(f"Trained on {device} in {trainer.precision}; threads: {torch.get_num_threads()}.")
        workers = self.data.num_workers
        data = PatchData(
            self.train,
            self.val,
            network,
            augmentation=augmented_stack(
                network.patch_size, shift=self.data.shift, scale=self.data.scale, mirror=self.data.mirror
            ),
            batch_size=self.data.batch_size,
            num_workers=(0 if device == "cpu" else min(4, available_cores() - 1)) if workers is None else workers,
            seed=seed,
        )
        module = HFCNStage(
            network,
            self._level_weights(name, network.levels),
            class_weights=self.class_weights,
            statistics_batches=self._statistics_batches(network),
            lr=stage.lr or self.model.lr,
            seed=seed,
        )
        trainer.fit(module, data, ckpt_path=checkpoint if checkpoint.exists() else None, weights_only=True)
        best.restore(module)
        self.settle(network.to(trainer.strategy.root_device), module.level_weights)

    def settle(self, network: PatchNetwork, levels: Collection[str]) -> None:
        """Recompute these levels' batch-norm statistics in full precision, as predictions are made."""
        recompute_statistics(network, levels, self._statistics_batches(network))

    def _statistics_batches(self, network: PatchNetwork) -> DataLoader:
        sample = balanced_sample(self.train, self.data.statistics_people, self.data.batch_size, self.context.seed)
        return plain_batches(sample, network, self.data.batch_size)

    def _level_weights(self, stage: str, levels: Sequence[str]) -> Mapping[str, float]:
        trained = [stage] if stage in levels else levels
        weights = {"patch": self.model.patch_loss_weight, "region": self.model.region_loss_weight, "subject": 1.0}
        return {level: weights[level] if len(trained) > 1 else 1.0 for level in trained}


class _AtomicCheckpoints(TorchCheckpointIO):
    """Lightning's own writes go through the system's temporary folder, and are copied if that is another disk."""

    def save_checkpoint(self, checkpoint: dict[str, Any], path: str | Path, storage_options: Any = None) -> None:
        with atomic(Path(path)) as partial_path:
            torch.save(checkpoint, partial_path)
