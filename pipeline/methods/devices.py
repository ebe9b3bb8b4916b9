"""Which devices a run's jobs take, found out before any of them starts."""

import os
from dataclasses import replace

import torch

from hfcn.lightning_modules.patch_data import global_batch_size
from hfcn.pipeline.errors import InputError, require_range
from hfcn.pipeline.execution.executor import Executor
from hfcn.pipeline.execution.local import Ranks
from hfcn.pipeline.execution.settings import Slurm
from hfcn.pipeline.methods.settings import TrainSettings
from hfcn.pipeline.methods.trainers import ON_GPU, check_trainer


def ranks_for(settings: TrainSettings, executor: Executor) -> Ranks:
    """Refuse what this machine, or Slurm, cannot give. Other methods than networks on patches take one process."""
    trainer = {"accelerator": "auto", "devices": 1, "num_nodes": 1, **settings.trainer}
    check_trainer(trainer | {"accelerator": "cpu", "devices": 1, "num_nodes": 1, "precision": None})
    if not settings.new_method().on_patches:
        return Ranks()
    require_range("--trainer.num_nodes", trainer["num_nodes"], 1)
    return _on_slurm(trainer, executor.slurm) if executor.slurm else _here(trainer, executor.jobs or 1)


def with_shared_batch(settings: TrainSettings, ranks: Ranks) -> TrainSettings:
    if ranks.count == 1:
        return settings
    size = global_batch_size(settings.data.batch_size, ranks.count, ranks.on_gpu)
    return replace(settings, data=replace(settings.data, batch_size=size))


def for_a_job(settings: TrainSettings, ranks: Ranks) -> TrainSettings:
    """Insist on a GPU that was counted on: a node without one would take weeks. A trial may bring its own batch."""
    if settings.trainer.get("accelerator", "auto") == "auto":
        settings = replace(settings, trainer={**settings.trainer, "accelerator": "cuda" if ranks.on_gpu else "cpu"})
    return with_shared_batch(settings, ranks)


def _on_slurm(trainer: dict, slurm: Slurm) -> Ranks:
    devices = str(trainer["devices"])
    if not devices.isdecimal() or int(devices) < 1:
        raise InputError(f"on Slurm, --trainer.devices is the number for each node, not {devices}.")
    on_gpu = trainer["accelerator"] in ON_GPU or (trainer["accelerator"] == "auto" and slurm.gpus != 0)
    if on_gpu and slurm.gpus is not None and slurm.gpus < int(devices):
        raise InputError(f"--slurm.gpus {slurm.gpus} is too few for --trainer.devices {devices}.")
    return Ranks(int(devices), trainer["num_nodes"], on_gpu)


def _here(trainer: dict, jobs: int) -> Ranks:
    checked = check_trainer(trainer)
    ranks = Ranks(checked.num_devices, checked.num_nodes, checked.strategy.root_device.type == "cuda")
    if ranks.count > 1 and not ranks.on_gpu and trainer["accelerator"] != "cpu":
        raise InputError(
            f"{ranks.count} devices were asked for, and torch finds no CUDA GPU. For that many processes on the CPU, "
            "add --trainer.accelerator cpu."
        )
    if ranks.count > 1 and int(os.environ.get("SLURM_STEP_NUM_TASKS", 1)) > 1:
        raise InputError("hfcn train starts its own ranks. Call it once in your script, without srun.")
    if ranks.nodes > 1 and (jobs > 1 or int(os.environ.get("SLURM_JOB_NUM_NODES", 1)) < ranks.nodes):
        raise InputError(
            f"--trainer.num_nodes {ranks.nodes} takes --config slurm, or an sbatch script with that many nodes and "
            "no --jobs."
        )
    if ranks.on_gpu and jobs > 1:
        if not str(trainer["devices"]).isdecimal():
            raise InputError("with --jobs, give --trainer.devices as a number. CUDA_VISIBLE_DEVICES chooses the GPUs.")
        if jobs * ranks.devices > (present := torch.cuda.device_count()):
            raise InputError(f"--jobs {jobs} takes {jobs * ranks.devices} GPUs, and there are {present}.")
    return ranks
