"""One stage of training H-FCN (§4.4.1)."""

from collections.abc import Iterable, Mapping

import torch
from pytorch_lightning import LightningModule
from torch import Tensor
from torchmetrics.functional.classification import multiclass_auroc

from hfcn.lightning_modules.seeds import derive_seed
from hfcn.lightning_modules.statistics import recompute_statistics
from hfcn.models.loss import hybrid_loss, level_losses
from hfcn.models.patch_network import PatchNetwork


class HFCNStage(LightningModule):
    """Trains some levels on their terms of the hybrid loss, with the others frozen.

    Args:
        network: Changed in place.
        level_weights: The levels to train, each with the weight of its term.
        class_weights: `(C,)`.
        statistics_batches: Unaugmented training people, from whom batch norm is set before each evaluation.
        lr: Adam's learning rate.
        seed: With the epoch, it decides dropout.
    """

    class_weights: Tensor

    def __init__(
        self,
        network: PatchNetwork,
        level_weights: Mapping[str, float],
        *,
        class_weights: Tensor,
        statistics_batches: Iterable[list[Tensor]],
        lr: float,
        seed: int,
    ) -> None:
        super().__init__()
        self.network = network
        self.level_weights = level_weights
        self.register_buffer("class_weights", class_weights)
        self.statistics_batches, self.lr, self.seed = statistics_batches, lr, seed
        self._validated: list[tuple[dict[str, Tensor], Tensor]] = []
        self._freeze()

    def _freeze(self) -> None:
        for name in self.network.levels:
            level = self.network.get_submodule(name)
            level.requires_grad_(name in self.level_weights)
            level.train(name in self.level_weights)  # Batch-norm statistics move even without gradients.

    def configure_optimizers(self) -> torch.optim.Optimizer:
        return torch.optim.Adam([weight for weight in self.parameters() if weight.requires_grad], lr=self.lr)

    def on_train_epoch_start(self) -> None:
        self._freeze()
        torch.manual_seed(derive_seed(self.seed, "dropout", self.current_epoch))

    def losses(self, logits: Mapping[str, Tensor], labels: Tensor) -> dict[str, Tensor]:
        """Give this stage's `loss` and each level's term."""
        terms = level_losses(logits, labels, self.class_weights)
        return {"loss": hybrid_loss(terms, self.level_weights)} | {f"loss_{name}": terms[name] for name in terms}

    def training_step(self, batch: list[Tensor]) -> Tensor:
        patches, labels = batch
        losses = self.losses(self.network(patches), labels)
        self.log_dict(
            {f"train_{name}": loss for name, loss in losses.items()},
            on_step=False,
            on_epoch=True,
            batch_size=len(labels),
        )
        return losses["loss"]

    def on_validation_epoch_start(self) -> None:
        with self.trainer.precision_plugin.forward_context():
            recompute_statistics(self.network, self.level_weights, self.statistics_batches)

    def validation_step(self, batch: list[Tensor]) -> None:
        patches, labels = batch
        self._validated.append((self.network(patches), labels))

    def on_validation_epoch_end(self) -> None:
        logits = {level: torch.cat([outputs[level] for outputs, _ in self._validated]) for level in self.network.levels}
        labels = torch.cat([labels for _, labels in self._validated])
        self._validated.clear()
        metrics = self.losses(logits, labels)
        if len(labels.unique()) == self.network.classes and metrics["loss"].isfinite():
            for level, values in logits.items():
                probabilities = values.double().softmax(-1).mean(1)
                metrics[f"auc_{level}"] = multiclass_auroc(probabilities, labels, self.network.classes)
        self.log_dict({f"val_{name}": value for name, value in metrics.items()})
