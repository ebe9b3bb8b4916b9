"""One stage of training H-FCN (§4.4.1)."""

from collections.abc import Iterable, Mapping

import torch
from pytorch_lightning.utilities.types import OptimizerLRScheduler
from torch import Tensor
from torch.optim.lr_scheduler import OneCycleLR

from hfcn.lightning_modules.patch_stage import PatchStage
from hfcn.lightning_modules.statistics import recompute_statistics
from hfcn.models.loss import hybrid_loss, level_losses
from hfcn.models.patch_network import PatchNetwork

WEIGHT_DECAY = 0.05
_RISING_SHARE = 0.15


class HFCNStage(PatchStage):
    """Trains some levels on their terms of the hybrid loss, with the others frozen.

    Args:
        level_weights: The levels to train, each with the weight of its term.
        statistics_batches: Unaugmented training people, from whom batch norm is set before each evaluation.
        lr: Adam's learning rate.
        one_cycle: Rise to that rate and fall to 0 along a cosine, with AdamW's weight decay.
    """

    def __init__(
        self,
        network: PatchNetwork,
        level_weights: Mapping[str, float],
        *,
        class_weights: Tensor,
        statistics_batches: Iterable[list[Tensor]],
        lr: float,
        seed: int,
        one_cycle: bool = False,
    ) -> None:
        super().__init__(network, class_weights=class_weights, seed=seed)
        self.level_weights, self.statistics_batches, self.lr = level_weights, statistics_batches, lr
        self.one_cycle = one_cycle
        self._freeze()

    def _freeze(self) -> None:
        for name in self.network.levels:
            level = self.network.get_submodule(name)
            level.requires_grad_(name in self.level_weights)
            level.train(name in self.level_weights)  # Batch-norm statistics move even without gradients.

    def configure_optimizers(self) -> OptimizerLRScheduler:
        weights = [weight for weight in self.parameters() if weight.requires_grad]
        if not self.one_cycle:
            return torch.optim.Adam(weights, lr=self.lr)
        optimizer = torch.optim.AdamW(weights, lr=self.lr, weight_decay=WEIGHT_DECAY)
        steps = max(int(self.trainer.estimated_stepping_batches), 10)  # With fewer, the rise would have no step.
        schedule = OneCycleLR(optimizer, self.lr, steps, pct_start=_RISING_SHARE, cycle_momentum=False)
        return {"optimizer": optimizer, "lr_scheduler": {"scheduler": schedule, "interval": "step"}}

    def on_train_epoch_start(self) -> None:
        self._freeze()
        super().on_train_epoch_start()

    def losses(self, logits: Mapping[str, Tensor], labels: Tensor) -> dict[str, Tensor]:
        """Give this stage's `loss` and each level's term."""
        terms = level_losses(logits, labels, self.class_weights)
        return {"loss": hybrid_loss(terms, self.level_weights)} | {f"loss_{name}": terms[name] for name in terms}

    def on_validation_epoch_start(self) -> None:
        with self.trainer.precision_plugin.forward_context():
            recompute_statistics(self.network, self.level_weights, self.statistics_batches)
