"""hfcn-plus's patch level: a shallow view of the tissues, against what is usual at each location."""

import torch
from torch import Tensor, nn
from torch.nn.functional import avg_pool3d

from hfcn.models.patch_level import PatchLevel

_GREY, _GREY_WIDTH = 0.55, 0.35
_DEPTH = 3
_MOST_BLUR, _MOST_NOISE, _GAIN_SPREAD = 0.22, 0.05, 0.015


class CoarseLevel(PatchLevel):
    """Conv1 to Conv3 on voxels of 2 mm, averaged over the patch and centred at each location.

    Patches must have fluid at 0, grey matter at 0.55 and white matter at 1. Their likeness to grey matter is a second
    channel. In training they are first changed as by another scanner.
    """

    def __init__(self, locations: int, classes: int, *, patch_size: int, width: float, dropout: float) -> None:
        super().__init__(classes, patch_size=patch_size // 2, width=width, dropout=dropout, in_channels=2, depth=_DEPTH)
        # The averages' variances are far below this eps, so it only centres.
        self.centre = nn.BatchNorm1d(locations * self.head.layer.in_features, eps=1, affine=False)

    def pooled(self, patches: Tensor) -> Tensor:
        with torch.autocast(patches.device.type, enabled=False):
            coarse = avg_pool3d(patches[:, :, 0], 2)
            coarse = as_by_another_scanner(coarse) if self.training else coarse
            grey = (1 - (coarse - _GREY).abs() / _GREY_WIDTH).relu()
        averages = self.convolutions(torch.stack([coarse, grey], 2))
        return self.centre(averages.flatten(1)).view_as(averages)


def as_by_another_scanner(patches: Tensor) -> Tensor:
    """Give each person's patches `(B, P, S, S, S)` a blur and a level of noise, and each patch a gain.

    Like dropout it draws from torch's generator, on the network's device.
    """
    people, locations = patches.shape[:2]
    blur, noise = patches.new_empty(2, people).uniform_()
    gain = patches.new_empty(people, locations, 1, 1, 1).normal_(1, _GAIN_SPREAD)
    grain = _MOST_NOISE * noise.view(-1, 1, 1, 1, 1) * torch.randn_like(patches[0])
    return gain * _blurred(patches, _MOST_BLUR * blur) + grain * (patches > 0)


def _blurred(patches: Tensor, shares: Tensor) -> Tensor:
    """Along each axis, let every voxel of a person give this share `(B,)` to each of its neighbours."""
    neighbours = patches.new_ones(patches.shape[-1] - 1).diag(1)
    neighbours = neighbours + neighbours.T
    blur = patches.new_ones(len(neighbours)).diag() + shares[:, None, None] * (neighbours - neighbours.sum(1).diag())
    return torch.einsum("bpxyz,bkz,bjy,bix->bpijk", patches, blur, blur, blur)
