"""The region-level sub-networks, each with weights of its own (H-FCN §4.1.3)."""

import torch
from torch import Tensor, nn
from torch.nn.functional import one_hot

from hfcn.models.patch_level import FEATURES


class RegionLevel(nn.Module):
    """Conv_R and Class_R of all regions, as one batched product.

    A link is one patch's place in one region. Weights are kept per link, so regions may differ in size without padding.

    Args:
        members: Which patches each region holds, `(R, P)` booleans.
        classes: The number of classes.
        dropout: After Conv_R.
    """

    members: Tensor
    link_patch: Tensor
    link_region: Tensor

    def __init__(self, members: Tensor, classes: int, *, dropout: float) -> None:
        super().__init__()
        regions, patches = members.shape
        region_of_link, patch_of_link = members.nonzero(as_tuple=True)
        self.register_buffer("members", members.clone())
        # Products with one-hot matrices gather and sum in a fixed order, which indexing on a GPU does not.
        self.register_buffer("link_patch", one_hot(patch_of_link, patches).float(), persistent=False)
        self.register_buffer("link_region", one_hot(region_of_link, regions).float(), persistent=False)
        inputs = FEATURES + classes
        fan_in = inputs * members.sum(1)[region_of_link]
        uniform = torch.empty(len(fan_in), inputs, FEATURES).uniform_(-1, 1)
        self.weight = nn.Parameter(uniform / fan_in.sqrt()[:, None, None])
        self.norm = nn.BatchNorm1d(regions * FEATURES)
        self.dropout = nn.Dropout(dropout)
        self.class_weight = nn.Parameter(torch.zeros(regions, FEATURES, classes))
        self.class_bias = nn.Parameter(torch.zeros(regions, classes))

    def forward(self, patch_outputs: Tensor) -> tuple[Tensor, Tensor]:
        """Map `(B, P, 64 + C)` to features `(B, R, 64)` and logits `(B, R, C)`."""
        with torch.autocast(patch_outputs.device.type, enabled=False):
            links = torch.einsum("bli,lif->blf", self.link_patch @ patch_outputs, self.weight)
            summed = self.link_region.T @ links
            features = self.dropout(self.norm(summed.flatten(1)).relu()).view_as(summed)
            return features, torch.einsum("brf,rfc->brc", features, self.class_weight) + self.class_bias
