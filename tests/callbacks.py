"""Callbacks that tests hand to a worker through `--trainer.callbacks`."""

import os
import signal
import time
from pathlib import Path

import torch
from pytorch_lightning import Callback

from tests.support import ROOT

IMPORTABLE = {**os.environ, "PYTHONPATH": str(ROOT)}


def option(name, **arguments):
    content = {"class_path": f"tests.callbacks.{name}", "init_args": {key: str(v) for key, v in arguments.items()}}
    return ["--trainer.callbacks", str([content]).replace("'", '"')]


class Witness(Callback):
    """Saves each rank's weights at the end of each stage."""

    def __init__(self, folder: str):
        self.folder = Path(folder)

    def on_train_end(self, trainer, module):
        job, stage = Path(trainer.default_root_dir).parts[-2:]
        torch.save(module.state_dict(), self.folder / f"{job} {stage} {trainer.global_rank}.pt")


class Gradients(Callback):
    """Saves each step's gradient, with dropout and batch norm in eval mode."""

    def __init__(self, folder: str):
        self.folder = Path(folder)

    def on_train_start(self, trainer, module):
        generator = torch.Generator().manual_seed(0)
        for name, weight in module.named_parameters():  # Classifiers start at 0, and would pass no gradient down.
            if "class" in name:
                weight.detach().uniform_(-0.2, 0.2, generator=generator)

    def on_train_batch_start(self, trainer, module, batch, batch_idx):
        module.eval()

    def on_before_optimizer_step(self, trainer, module, optimizer):
        if trainer.is_global_zero:
            gradients = {name: weight.grad for name, weight in module.named_parameters()}
            torch.save(gradients, self.folder / f"step {trainer.global_step}.pt")


class Fault(Callback):
    """In the stage `joint`, does what the file `plan` says, for as long as it says so."""

    def __init__(self, plan: str):
        self.plan = Path(plan)

    def on_train_epoch_start(self, trainer, module):
        if Path(trainer.default_root_dir).name != "joint" or trainer.current_epoch != 2:
            return
        while (plan := self.plan.read_text()) == "hang":
            self.plan.with_name(f"hanging {Path(trainer.default_root_dir).parent.name}").touch()
            time.sleep(0.1)
        if plan == "gpu":
            raise torch.OutOfMemoryError("CUDA out of memory.")
        if plan == "memory" and trainer.global_rank == trainer.world_size - 1:
            os.kill(os.getpid(), signal.SIGKILL)
