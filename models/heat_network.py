"""The network whose class activation maps locate the evidence inside a patch (H-FCN §5.10)."""

import torch
from torch import Tensor, nn

from hfcn.models.convolutions import Convolutions
from hfcn.models.patch_level import CHANNELS, FEATURES, undecided
from hfcn.models.patch_network import PatchNetwork

_KERNELS = (3, 3, 3, 3, 3, 1)  # Conv1's kernel of 4 would move the map by half a voxel.


class HeatLevel(nn.Module):
    """The patch network, padded and without pooling, then a global average and a classifier without bias.

    A patch's average differs far more between locations than between people, and a short training finds nothing beside
    that. So the averages are centred at each location, and then scaled alike at all.
    """

    def __init__(self, locations: int, classes: int, *, patch_size: int, width: float) -> None:
        super().__init__()
        channels = [1, *(max(round(count * width), 1) for count in (*CHANNELS, FEATURES))]
        layers: list[nn.Module] = []
        for in_channels, out_channels, kernel in zip(channels[:-1], channels[1:], _KERNELS, strict=True):
            layers.append(nn.Conv3d(in_channels, out_channels, kernel, padding=kernel // 2, bias=False))
            layers += [nn.BatchNorm3d(out_channels), nn.ReLU(inplace=True)]
        self.convolutions = Convolutions(layers, sum(channels[1:]) * patch_size**3)
        # The averages' variances are far below this eps, so the first only centres.
        self.centre = nn.BatchNorm1d(locations * channels[-1], eps=1, affine=False)
        self.scale = nn.BatchNorm1d(channels[-1], affine=False)
        self.classifier = undecided(nn.Linear(channels[-1], classes, bias=False))

    def forward(self, patches: Tensor) -> tuple[Tensor, Tensor]:
        features = self.convolutions(patches)
        return features, self.classify(features)

    def classify(self, features: Tensor) -> Tensor:
        """Map `(N, P, F)` to logits `(N, P, C)`. In eval mode this is affine, so it commutes with the average."""
        with torch.autocast(features.device.type, enabled=False):
            centred = self.centre(features.flatten(1)).view(-1, features.shape[-1])
            return self.classifier(self.scale(centred)).unflatten(0, features.shape[:2])


class HeatNetwork(PatchNetwork):
    patch: HeatLevel

    def __init__(self, locations_mm: Tensor, classes: int, *, patch_size: int, width: float) -> None:
        level = HeatLevel(len(locations_mm), classes, patch_size=patch_size, width=width)
        super().__init__(locations_mm, classes, patch_size, level)

    def class_maps(self, patches: Tensor) -> Tensor:
        """Map one person's patches `(P, 1, S, S, S)` to each voxel's logits, `(P, C, S, S, S)`, in eval mode.

        Their mean over a patch is the patch's logits.
        """
        features = torch.cat([self.patch.convolutions.layers(patch) for patch in patches.split(1)])
        logits = self.patch.classify(features.flatten(2).permute(2, 0, 1))
        return logits.permute(1, 2, 0).unflatten(2, patches.shape[2:])
