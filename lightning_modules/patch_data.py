"""Batches of patch stacks, cut on demand so that memory does not grow with the cohort."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from monai.transforms import Compose
from pytorch_lightning import LightningDataModule
from torch import Tensor
from torch.utils.data import DataLoader, Dataset, Sampler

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
    """

    name: str
    load: Callable[[], dict[str, Any]]
    label: int = -1


class PatchStacks(Dataset[tuple[Tensor, int]]):
    """Gives a stack and its label for an index and a seed. Plain stacks ignore the seed."""

    def __init__(self, scans: Sequence[Scan], locations_mm: Tensor, transform: Compose) -> None:
        self.scans = scans
        self.points = locations_mm.cpu().numpy()
        self.transform = transform

    def __getitem__(self, key: tuple[int, int]) -> tuple[Tensor, int]:
        index, seed = key
        scan = self.scans[index]
        self.transform.set_random_state(derive_seed(seed, scan.name))
        sample: Any = self.transform({**scan.load(), "points": self.points})
        return sample["image"], scan.label


class EpochBatches(Sampler[list[tuple[int, int]]]):
    """Shuffles by the seed and the epoch alone. A last batch of one, which batch norm refuses, joins the one before."""

    def __init__(self, people: int, batch_size: int, seed: int, current_epoch: Callable[[], int]) -> None:
        self.bounds = [*range(0, people - 1, batch_size), people]
        self.seed = seed
        self.current_epoch = current_epoch

    def __len__(self) -> int:
        return len(self.bounds) - 1

    def __iter__(self) -> Iterator[list[tuple[int, int]]]:
        seed = derive_seed(self.seed, self.current_epoch())
        order = np.random.default_rng(seed).permutation(self.bounds[-1]).tolist()
        return iter([[(index, seed) for index in order[start:stop]] for start, stop in pairwise(self.bounds)])


def plain_batches(scans: Sequence[Scan], network: PatchNetwork, batch_size: int) -> DataLoader:
    """Give the unaugmented stacks that a network takes, in order, in batches of nearly equal size."""
    parts = np.array_split(np.arange(len(scans)), _batch_count(len(scans), batch_size)) if scans else []
    batches = [[(int(index), 0) for index in part] for part in parts]
    stacks = PatchStacks(scans, network.locations_mm, plain_stack(network.patch_size))
    # With its own generator a loader leaves alone the global one, which drives dropout.
    return DataLoader(stacks, batch_sampler=batches, generator=torch.Generator())


def _batch_count(people: int, batch_size: int) -> int:
    """Unless asked to, leave nobody alone in a batch: with one patch, batch norm would have one value."""
    return people if batch_size == 1 else min(math.ceil(people / batch_size), max(people // 2, 1))


def balanced_sample(scans: Sequence[Scan], most: int, batch_size: int, seed: int) -> list[Scan]:
    """Choose up to `most` people, ordered so that each of `plain_batches` has the classes in their usual shares."""
    by_class = sorted(scans, key=lambda scan: (scan.label, derive_seed(seed, scan.name)))
    count = min(most, len(by_class))
    sample = [by_class[index] for index in np.linspace(0, len(by_class) - 1, count).round().astype(int)]
    batches = _batch_count(count, batch_size)
    return [scan for start in range(batches) for scan in sample[start::batches]]


class PatchData(LightningDataModule):
    """The training and validation people of one stage."""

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
    ) -> None:
        super().__init__()
        self.train, self.val, self.network = train, val, network
        self.augmentation, self.batch_size, self.num_workers, self.seed = augmentation, batch_size, num_workers, seed
        self._first_epoch = 0

    def train_dataloader(self) -> DataLoader:
        return DataLoader(
            PatchStacks(self.train, self.network.locations_mm, self.augmentation),
            batch_sampler=EpochBatches(len(self.train), self.batch_size, self.seed, self._current_epoch),
            generator=torch.Generator(),
            num_workers=self.num_workers,
            persistent_workers=self.num_workers > 0,
            multiprocessing_context="spawn" if self.num_workers else None,
        )

    def val_dataloader(self) -> DataLoader:
        return plain_batches(self.val, self.network, self.batch_size)

    def _current_epoch(self) -> int:
        # A resumed fit draws its first batches before the Trainer has its epoch back.
        return max(self.trainer.current_epoch if self.trainer else 0, self._first_epoch)

    def state_dict(self) -> dict[str, Any]:
        """Checkpoints are made as an epoch ends."""
        return {"first_epoch": self._current_epoch() + 1}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self._first_epoch = state_dict["first_epoch"]
