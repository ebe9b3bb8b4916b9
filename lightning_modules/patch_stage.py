"""What the training of any network on patches does in a step, on one rank or several."""

from abc import abstractmethod
from collections.abc import Mapping

import torch
from pytorch_lightning import LightningModule
from torch import Tensor
from torchmetrics.functional.classification import multiclass_auroc

from hfcn.lightning_modules.ranks import from_all, joined, rank, rank_count
from hfcn.lightning_modules.seeds import derive_seed
from hfcn.models.patch_network import PatchNetwork


class PatchStage(LightningModule):
    """Minimises the `loss` among `losses`.

    Args:
        network: Changed in place.
        class_weights: `(C,)`.
        seed: With the epoch and the rank, it decides dropout.
    """

    class_weights: Tensor

    def __init__(self, network: PatchNetwork, *, class_weights: Tensor, seed: int) -> None:
        super().__init__()
        self.network, self.seed = network, seed
        self.register_buffer("class_weights", class_weights)
        self._validated: list[tuple[dict[str, Tensor], Tensor]] = []

    @abstractmethod
    def losses(self, logits: Mapping[str, Tensor], labels: Tensor) -> dict[str, Tensor]:
        """Give means over these people."""

    def on_train_epoch_start(self) -> None:
        torch.manual_seed(derive_seed(self.seed, "dropout", self.current_epoch) + rank())

    def training_step(self, batch: list[Tensor]) -> Tensor:
        patches, labels = batch
        # DDP averages gradients over the ranks, as Lightning does logged values, and their shares may differ.
        people = sum(from_all(len(labels)))
        weight = len(labels) * rank_count() / people
        losses = {f"train_{name}": weight * loss for name, loss in self.losses(self.network(patches), labels).items()}
        self.log_dict(losses, on_step=False, on_epoch=True, batch_size=people, sync_dist=True)
        return losses["train_loss"]

    def validation_step(self, batch: list[Tensor]) -> None:
        patches, labels = batch
        self._validated.append((self.network(patches), labels))

    def on_validation_epoch_end(self) -> None:
        batches, labels = zip(*self._validated, strict=True)
        self._validated.clear()
        known = joined(torch.cat(labels))
        counted = known >= 0  # The others only made the ranks' shares even.
        logits = {
            level: joined(torch.cat([outputs[level] for outputs in batches]).float())[counted] for level in batches[0]
        }
        metrics = self.losses(logits, known := known[counted])
        if len(known.unique()) == self.network.classes and metrics["loss"].isfinite():
            for level, values in logits.items():
                probabilities = values.double().softmax(-1).mean(1)
                metrics[f"auc_{level}"] = multiclass_auroc(probabilities, known, self.network.classes)
        self.log_dict({f"val_{name}": value for name, value in metrics.items()}, sync_dist=True)
