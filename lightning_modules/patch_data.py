"""Batches of patch stacks, cut on demand so that memory does not grow with the cohort."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from monai.transforms import Compose
from pytorch_lightning import LightningDataModule
from torch import Tensor
from torch.utils.data import DataLoader, Dataset, Sampler

from hfcn.lightning_modules.ranks import own_share, rank_count
from hfcn.lightning_modules.seeds import derive_seed
from hfcn.models.patch_network import PatchNetwork
from hfcn.transforms.chains import plain_stack


@dataclass(frozen=True)
class Scan:
    """One person's scan.

    Attributes:
        name: Seeds this person's augmentations.
        load: Gives the prepared `image` and the `warp`, with their affines.
        label: The class's index, or -1 where it is not to be known.
        later: The same as `load`, for each of this person's other scans that training may draw.
    """

    name: str
    load: Callable[[], dict[str, Any]]
    label: int = -1
    later: Sequence[Callable[[], dict[str, Any]]] = ()


class PatchStacks(Dataset[tuple[Tensor, int]]):
    """Gives a stack and its label for an index and a seed. Plain stacks ignore the seed.

    With `any_visit` the seed also draws which of the person's scans it is cut from.
    """

    def __init__(
        self, scans: Sequence[Scan], locations_mm: Tensor, transform: Compose, *, any_visit: bool = False
    ) -> None:
        self.scans, self.any_visit = scans, any_visit
        self.points = locations_mm.cpu().numpy()
        self.transform = transform

    def __getitem__(self, key: tuple[int, int]) -> tuple[Tensor, int]:
        index, seed = key
        scan = self.scans[index]
        self.transform.set_random_state(derive_seed(seed, scan.name))
        visits = [scan.load, *scan.later] if self.any_visit else [scan.load]
        load = visits[derive_seed(seed, scan.name, "visit") % len(visits)]
        sample: Any = self.transform({**load(), "points": self.points})
        return sample["image"], scan.label


class KeptStacks(Dataset[tuple[Tensor, int]]):
    """Makes each of `stacks` once. With a `frozen` network, it keeps and gives its patch level's outputs instead."""

    def __init__(self, stacks: PatchStacks, frozen: PatchNetwork | None) -> None:
        self.stacks, self.frozen = stacks, frozen
        self._kept: dict[tuple[int, int], tuple[Tensor, int]] = {}

    def __getitem__(self, key: tuple[int, int]) -> tuple[Tensor, int]:
        if key not in self._kept:
            patches, label = self.stacks[key]
            if self.frozen is not None:
                patches = patches.to(self.frozen.locations_mm)
                with torch.no_grad(), torch.autocast(patches.device.type, enabled=False):
                    patches = torch.cat(self.frozen.patch(patches[None]), -1)[0].cpu()
            self._kept[key] = patches, label
        return self._kept[key]


def global_batch_size(batch_size: int, ranks: int, on_gpu: bool) -> int:
    """Round up to a multiple of the ranks, with enough people on each."""
    return max(math.ceil(batch_size / ranks) * ranks, _smallest_batch(ranks, on_gpu))


def _smallest_batch(ranks: int, on_gpu: bool) -> int:
    """Batch norm takes two people, and only on GPUs does it pool those of all ranks."""
    return max(ranks, 2) if on_gpu else 2 * ranks


class EpochBatches(Sampler[list[tuple[int, int]]]):
    """This rank's share of each batch, shuffled by the seed and the epoch alone.

    A last batch of fewer than `least` people joins the one before. With `views`, augmentations repeat after that many
    epochs.
    """

    def __init__(
        self,
        people: int,
        batch_size: int,
        seed: int,
        current_epoch: Callable[[], int],
        least: int,
        views: int | None = None,
    ) -> None:
        self.bounds = [*range(0, people - least + 1, batch_size), people]
        self.seed, self.views = seed, views
        self.current_epoch = current_epoch

    def __len__(self) -> int:
        return len(self.bounds) - 1

    def __iter__(self) -> Iterator[list[tuple[int, int]]]:
        seed = derive_seed(self.seed, self.current_epoch())
        order = np.random.default_rng(seed).permutation(self.bounds[-1]).tolist()
        seed = derive_seed(self.seed, self.current_epoch() % self.views) if self.views else seed
        batches = (own_share(order[start:stop]) for start, stop in pairwise(self.bounds))
        return iter([[(index, seed) for index in batch] for batch in batches])


def plain_batches(
    scans: Sequence[Scan],
    network: PatchNetwork,
    batch_size: int,
    *,
    keep: bool = False,
    frozen: bool = False,
    num_workers: int = 0,
) -> DataLoader:
    """Give the unaugmented stacks that a network takes, in order, in batches of nearly equal size.

    Args:
        keep: Hold them in memory for later passes.
        frozen: The patch level will not change, so hold its outputs in their place.
    """
    parts = np.array_split(np.arange(len(scans)), _batch_count(len(scans), batch_size)) if scans else []
    batches = [[(int(index), 0) for index in part] for part in parts]
    stacks = PatchStacks(scans, network.locations_mm, plain_stack(network.patch_size))
    return _loader(KeptStacks(stacks, network if frozen else None) if keep or frozen else stacks, batches, num_workers)


def _loader(
    stacks: Dataset, batches: Iterable[list[tuple[int, int]]], num_workers: int, pin: bool = False
) -> DataLoader:
    num_workers = 0 if isinstance(stacks, KeptStacks) else num_workers
    return DataLoader(
        stacks,
        batch_sampler=batches,
        generator=torch.Generator(),  # With its own, a loader leaves alone the global one, which drives dropout.
        pin_memory=pin,
        num_workers=num_workers,
        persistent_workers=num_workers > 0,
        multiprocessing_context="spawn" if num_workers else None,
    )


def _batch_count(people: int, batch_size: int) -> int:
    """Unless asked to, leave nobody alone in a batch: with one patch, batch norm would have one value."""
    return people if batch_size == 1 else min(math.ceil(people / batch_size), max(people // 2, 1))


def balanced_sample(scans: Sequence[Scan], most: int, batch_size: int, seed: int) -> list[Scan]:
    """Give this rank's share of up to `most` people, so that each of `plain_batches` has the classes' usual shares."""
    by_class = sorted(scans, key=lambda scan: (scan.label, derive_seed(seed, scan.name)))
    count = max(min(most, len(by_class)) // rank_count(), 2)
    places = np.linspace(0, len(by_class) - 1, count * rank_count()).round().astype(int)
    sample = own_share([by_class[place] for place in places])
    batches = _batch_count(count, batch_size)
    return [scan for start in range(batches) for scan in sample[start::batches]]


class PatchData(LightningDataModule):
    """The training and validation people of one stage.

    Args:
        batch_size: The people of all ranks.
        frozen: The patch level is, so the validation people go through it once.
        views: If it is, each training person goes through it in only this many augmentations.
    """

    def __init__(
        self,
        train: Sequence[Scan],
        val: Sequence[Scan],
        network: PatchNetwork,
        *,
        augmentation: Compose,
        batch_size: int,
        num_workers: int,
        seed: int,
        frozen: bool = False,
        views: int | None = None,
    ) -> None:
        super().__init__()
        self.frozen, self.views = frozen, views
        self.train, self.val, self.network = train, val, network
        self.augmentation, self.batch_size, self.num_workers, self.seed = augmentation, batch_size, num_workers, seed
        self._first_epoch = 0

    def train_dataloader(self) -> DataLoader:
        on_gpu = self.trainer is not None and self.trainer.strategy.root_device.type == "cuda"
        stacks = PatchStacks(self.train, self.network.locations_mm, self.augmentation, any_visit=True)
        views, least = self.views if self.frozen else None, _smallest_batch(rank_count(), on_gpu)
        batches = EpochBatches(len(self.train), self.batch_size, self.seed, self._current_epoch, least, views)
        return _loader(KeptStacks(stacks, self.network) if views else stacks, batches, self.num_workers, on_gpu)

    def val_dataloader(self) -> DataLoader:
        """All ranks must take the same number of steps, so someone without a label fills up their shares."""
        filling = [replace(self.val[0], label=-1) for _ in range(-len(self.val) % rank_count())]
        return plain_batches(
            own_share([*self.val, *filling]),
            self.network,
            self.batch_size,
            frozen=self.frozen,
            num_workers=self.num_workers // 2,
        )

    def _current_epoch(self) -> int:
        # A resumed fit draws its first batches before the Trainer has its epoch back.
        return max(self.trainer.current_epoch if self.trainer else 0, self._first_epoch)

    def state_dict(self) -> dict[str, Any]:
        """Checkpoints are made as an epoch ends."""
        return {"first_epoch": self._current_epoch() + 1}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self._first_epoch = state_dict["first_epoch"]
