"""One Lightning fit of a network on patches, which continues from its last finished epoch."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import torch
from pytorch_lightning import Callback, LightningModule
from pytorch_lightning.callbacks import ModelCheckpoint

from hfcn.lightning_modules.callbacks import KeepBest, ReportEpochs
from hfcn.lightning_modules.patch_data import PatchData, Scan
from hfcn.lightning_modules.ranks import on_first, rank_count
from hfcn.lightning_modules.seeds import derive_seed
from hfcn.models.patch_network import PatchNetwork
from hfcn.pipeline.errors import require_range
from hfcn.pipeline.execution.machine import available_cores
from hfcn.pipeline.methods.checkpoints import Checkpoints
from hfcn.pipeline.methods.interface import Context
from hfcn.pipeline.methods.trainers import new_trainer
from hfcn.transforms.chains import augmented_stack


@dataclass(frozen=True)
class Batches:
    """Batches and augmentation.

    Args:
        batch_size: People in a step, on all devices together.
        shift: The most voxels by which a patch is moved along each axis.
        scale: The most by which a scan is stretched or shrunk along each axis.
        mirror: The probability that a person's patches are mirrored from left to right.
        num_workers: Processes that cut patches; by default none on a CPU and up to 8 beside a GPU.
    """

    batch_size: int = 5
    shift: int = 2
    scale: float = 0.02
    mirror: float = 0.5
    num_workers: int | None = None

    def __post_init__(self) -> None:
        require_range("--data.batch_size", self.batch_size, 2)
        require_range("--data.shift", self.shift, 0, 12)
        require_range("--data.scale", self.scale, 0, 0.2)
        require_range("--data.mirror", self.mirror, 0, 1)
        require_range("--data.num_workers", self.num_workers or 0, 0)


def fit_on_patches(
    stage: str,
    module: LightningModule,
    network: PatchNetwork,
    people: tuple[Sequence[Scan], Sequence[Scan]],
    *,
    epochs: int,
    data: Batches,
    context: Context,
    choose_best: bool,
    frozen: bool = False,
    views: int | None = None,
) -> torch.device:
    """Train on the first of `people`. With `choose_best`, end with the epoch that did best on the second.

    `frozen` and `views` are those of `PatchData`.
    """
    best, checkpoints = KeepBest(), Checkpoints(context.folder / stage)
    callbacks: list[Callback] = [
        ReportEpochs(partial(context.journal.epoch, stage)),
        ModelCheckpoint(checkpoints.folder, "last", save_on_train_epoch_end=True, enable_version_counter=False),
        *([best] if choose_best else []),
    ]
    trainer = new_trainer(context.trainer, epochs=epochs, callbacks=callbacks, default_root_dir=checkpoints.folder)
    trainer.strategy.checkpoint_io = checkpoints
    device = trainer.strategy.root_device
    ranks = f"; ranks: {rank_count()}" if rank_count() > 1 else ""
    context.journal.note(f"Trained on {device.type} in {trainer.precision}; threads: {torch.get_num_threads()}{ranks}.")
    usual_workers = 0 if device.type == "cpu" else min(8, available_cores() - 1)
    loaders = PatchData(
        *people,
        network,
        augmentation=augmented_stack(network.patch_size, shift=data.shift, scale=data.scale, mirror=data.mirror),
        batch_size=data.batch_size,
        num_workers=usual_workers if data.num_workers is None else data.num_workers,
        seed=derive_seed(context.seed, stage),
        frozen=frozen,
        views=views,
    )
    trainer.fit(module, loaders, ckpt_path=on_first(checkpoints.newest_whole), weights_only=True)
    best.restore(module)
    return device
