"""The patch-level sub-network, shared by all locations (H-FCN §4.1.2)."""

import math

import torch
from torch import Tensor, nn

from hfcn.models.convolutions import Convolutions

FEATURES = 64
CHANNELS = (32, 64, 64, 128, 128)
_KERNELS = (4, 3, 3, 3, 3)
_POOLED = (False, True, False, True, False)


class PatchLevel(nn.Module):
    """Conv1 to Conv6 and Class_P.

    The paper's layers fit patches of 25 voxels. A smaller patch is padded in the layers where it would run out, and
    what is left of a larger one is averaged.

    Args:
        classes: The number of classes.
        patch_size: In voxels.
        width: Scales the channels of Conv1 to Conv5.
        dropout: After Conv6.
        depth: How many of Conv1 to Conv5 it has.
    """

    def __init__(
        self, classes: int, *, patch_size: int, width: float, dropout: float, in_channels: int = 1, depth: int = 5
    ) -> None:
        super().__init__()
        layers: list[nn.Module] = []
        size, activations = patch_size, 0
        for channels, kernel, pooled in list(zip(CHANNELS, _KERNELS, _POOLED, strict=True))[:depth]:
            out_channels, padding = max(round(channels * width), 1), int(size < kernel)
            size += 2 * padding - kernel + 1
            activations += out_channels * size**3
            # Batch norm would cancel a bias. Pooling before ReLU gives the same values on an eighth of the voxels.
            layers.append(nn.Conv3d(in_channels, out_channels, kernel, padding=padding, bias=False))
            layers.append(nn.BatchNorm3d(out_channels))
            if pooled:
                layers.append(nn.MaxPool3d(2, ceil_mode=True))
                size = math.ceil(size / 2)
            layers.append(nn.ReLU(inplace=True))
            in_channels = out_channels
        self.convolutions = Convolutions(layers, activations)
        self.head = Head(nn.Linear(in_channels, FEATURES, bias=False), classes, dropout)

    def forward(self, patches: Tensor) -> tuple[Tensor, Tensor]:
        """Map `(B, P, 1, S, S, S)` to features `(B, P, 64)` and logits `(B, P, C)`."""
        features, logits = self.head(self.pooled(patches).flatten(0, 1))
        return features.unflatten(0, patches.shape[:2]), logits.unflatten(0, patches.shape[:2])

    def pooled(self, patches: Tensor) -> Tensor:
        return self.convolutions(patches)


def undecided(classifier: nn.Linear) -> nn.Linear:
    """Start a classifier at 0. A short training cannot undo random weights, which would pass for evidence."""
    for parameter in classifier.parameters():
        nn.init.zeros_(parameter)
    return classifier


class Head(nn.Module):
    """A layer of 64 features with batch norm, ReLU and dropout, and the classifier on them."""

    def __init__(self, layer: nn.Linear, classes: int, dropout: float) -> None:
        super().__init__()
        self.layer = layer
        self.activation = nn.Sequential(nn.BatchNorm1d(FEATURES), nn.ReLU(), nn.Dropout(dropout))
        self.classifier = undecided(nn.Linear(FEATURES, classes))

    def forward(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        with torch.autocast(inputs.device.type, enabled=False):  # Too small to gain from 16 bits.
            features = self.activation(self.layer(inputs.to(self.layer.weight.dtype)))
            return features, self.classifier(features)
