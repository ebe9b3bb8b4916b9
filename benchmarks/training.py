"""A training step and an answer of the full-size network on the CPU, on patches that are already in memory."""

import time
import warnings
from functools import partial
from itertools import pairwise
from statistics import median

import torch
from pytorch_lightning.callbacks import LambdaCallback

from benchmarks.alone import run_alone
from benchmarks.plain_network import PlainNetwork
from benchmarks.timing import seconds_of, spread
from hfcn.lightning_modules.hardware import native_precision
from hfcn.lightning_modules.hfcn_stage import HFCNStage
from hfcn.models.hfcn import HFCN
from hfcn.pipeline.execution.allocator import keep_freed_memory
from hfcn.pipeline.io.template import colin27
from hfcn.pipeline.locations.grid import grid_locations
from hfcn.pipeline.methods.trainers import check_trainer, new_trainer

PEOPLE, STEPS = 5, 5
GFLOP_PER_PERSON = 405


def report() -> None:
    precision = native_precision("cpu")
    _report_steps(precision)
    print("Inference, unpruned: seconds a person, median (range) of 5 after one to warm up")
    medians = []
    for name in dict.fromkeys(["plain", "32-true", precision]):
        seconds, gigabytes = run_alone(answers, name)
        medians.append(median(seconds))
        print(f"  {name:<24}{spread(seconds)}  {medians[0] / medians[-1]:.1f} times plain  peak {gigabytes:.1f} GB")


def _report_steps(precision: str) -> None:
    print(f"\nTraining step: seconds a person, median (range) of {STEPS - 1} steps after one to warm up", flush=True)
    cases = {"plain PyTorch, 32-true": (plain_steps,), **{f"hfcn, {p}": (our_steps, p) for p in (precision, "32-true")}}
    medians = []
    for name, (steps, *arguments) in cases.items():
        ends, gigabytes = run_alone(steps, *arguments)
        seconds = [(end - start) / PEOPLE for start, end in pairwise(ends)]
        medians.append(median(seconds))
        print(
            f"  {name:<24}{spread(seconds)}  {medians[0] / medians[-1]:.1f} times plain  peak {gigabytes:.1f} GB",
            flush=True,
        )
    limit = GFLOP_PER_PERSON / _matrix_gflops(torch.float32 if precision == "32-true" else torch.bfloat16)
    print(
        f"  At the rate of a matrix product in {precision}: {limit:.2f}; hfcn reaches {limit / medians[1]:.0%} of it."
    )


def _batch() -> list[torch.Tensor]:
    torch.manual_seed(0)
    return [torch.rand(PEOPLE, 120, 1, 25, 25, 25), torch.arange(PEOPLE) % 2]


def plain_steps() -> list[float]:
    network = PlainNetwork(torch.from_numpy(grid_locations(colin27(), None)[1]))
    optimizer, batch, ends = torch.optim.Adam(network.parameters()), _batch(), []
    for _ in range(STEPS):
        optimizer.zero_grad()
        network(*batch).backward()
        optimizer.step()
        ends.append(time.perf_counter())
    return ends


def our_steps(precision: str) -> list[float]:
    """Time the module and Trainer that a worker uses."""
    keep_freed_memory()
    warnings.simplefilter("ignore")
    network, batch, ends = HFCN(*map(torch.from_numpy, grid_locations(colin27(), None)), classes=2), _batch(), []
    stage = HFCNStage(
        network,
        dict.fromkeys(network.levels, 1.0),
        class_weights=torch.ones(2),
        statistics_batches=[],
        lr=1e-3,
        seed=0,
    )
    settings = {"accelerator": "cpu", "precision": precision}
    check_trainer(settings)
    clock = LambdaCallback(on_train_batch_end=lambda *_: ends.append(time.perf_counter()))
    loader = torch.utils.data.DataLoader([batch] * STEPS, batch_size=None)
    new_trainer(settings, epochs=1, callbacks=[clock], enable_checkpointing=False).fit(stage, loader)
    return ends


@torch.no_grad()
def answers(kind: str) -> list[float]:
    locations_mm, members = map(torch.from_numpy, grid_locations(colin27(), None))
    patches, labels = (part[:1] for part in _batch())
    if kind == "plain":
        return seconds_of(partial(PlainNetwork(members).eval(), patches, labels), 6)[1:]
    keep_freed_memory()
    with torch.autocast("cpu", enabled=kind == "bf16-mixed"):
        return seconds_of(partial(HFCN(locations_mm, members, classes=2).eval(), patches), 6)[1:]


def _matrix_gflops(dtype: torch.dtype) -> float:
    matrix = torch.rand(4096, 4096, dtype=dtype)
    return 2 * 4096**3 / min(seconds_of(lambda: matrix @ matrix, 4)) / 1e9
