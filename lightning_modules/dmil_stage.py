"""The training of DMIL."""

from collections.abc import Callable, Iterable, Mapping

import torch
from torch import Tensor, nn

from hfcn.lightning_modules.patch_stage import PatchStage
from hfcn.models.dmil import DMIL
from hfcn.models.loss import unit_losses

Optimiser = Callable[[Iterable[nn.Parameter]], torch.optim.Optimizer]


class DMILStage(PatchStage):
    def __init__(self, network: DMIL, *, class_weights: Tensor, optimiser: Optimiser, seed: int) -> None:
        super().__init__(network, class_weights=class_weights, seed=seed)
        self.optimiser = optimiser

    def configure_optimizers(self) -> torch.optim.Optimizer:
        return self.optimiser(self.parameters())

    def losses(self, logits: Mapping[str, Tensor], labels: Tensor) -> dict[str, Tensor]:
        return {"loss": unit_losses(logits["subject"].float(), labels, self.class_weights).mean()}
