"""The hierarchical fully convolutional network (H-FCN §4.1)."""

from typing import Any, Self

import torch
from torch import Tensor, nn

from hfcn.models.coarse_level import CoarseLevel
from hfcn.models.patch_level import FEATURES, Head, PatchLevel
from hfcn.models.patch_network import PatchNetwork
from hfcn.models.region_level import RegionLevel


class HFCN(PatchNetwork):
    """Patches feed regions, and regions feed the subject; every level gives a diagnosis.

    Args:
        locations_mm: The patches' centres in the template, `(P, 3)`, RAS millimetres.
        members: Which patches each region holds, `(R, P)` booleans. With None the patches feed the subject directly.
        classes: The number of classes.
        patch_size: In voxels.
        width: Scales the channels of Conv1 to Conv5.
        dropout: After Conv6, Conv_R and Conv_S.
        coarse: Take the patch level of hfcn-plus.
        vote: Diagnose by the mean over all levels of their mean logits, which is given as a further level, `vote`.
    """

    def __init__(
        self,
        locations_mm: Tensor,
        members: Tensor | None,
        classes: int,
        *,
        patch_size: int = 25,
        width: float = 1.0,
        dropout: float = 0.5,
        coarse: bool = False,
        vote: bool = False,
    ) -> None:
        options: dict[str, Any] = {"patch_size": patch_size, "width": width, "dropout": dropout}
        patch = CoarseLevel(len(locations_mm), classes, **options) if coarse else PatchLevel(classes, **options)
        super().__init__(locations_mm, classes, patch_size, patch)
        self.options = options | {"coarse": coarse, "vote": vote}
        self.region = None if members is None else RegionLevel(members, classes, dropout=dropout)
        inputs = len(locations_mm if members is None else members) * (FEATURES + classes)
        self.subject = Head(nn.Linear(inputs, FEATURES, bias=False), classes, dropout)

    @classmethod
    def from_state(cls, state: dict[str, Tensor], **options: Any) -> Self:
        """Build the network, pruned or not, that a state dictionary describes."""
        classes = len(state["subject.classifier.bias"])
        network = cls(state["locations_mm"], state.get("region.members"), classes, **options)
        network.load_state_dict(state, strict=True)
        return network

    @property
    def deciding_level(self) -> str:
        return "vote" if self.options["vote"] else "subject"

    def from_patch_level(self, features: Tensor, logits: Tensor) -> dict[str, Tensor]:
        levels = {"patch": logits}
        if self.region is not None:
            features, logits = self.region(_with_scores(features, logits))
            levels["region"] = logits
        _, subject_logits = self.subject(_with_scores(features, logits).flatten(1))
        levels["subject"] = subject_logits[:, None]
        if self.options["vote"]:
            levels["vote"] = torch.stack([each.mean(1, keepdim=True) for each in levels.values()]).mean(0)
        return levels


def _with_scores(features: Tensor, logits: Tensor) -> Tensor:
    return torch.cat([features, logits.softmax(-1)], dim=-1)
