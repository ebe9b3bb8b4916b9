"""The hybrid cross-entropy loss (H-FCN §4.2)."""

from collections.abc import Mapping

import torch
from torch import Tensor


def unit_losses(logits: Tensor, labels: Tensor, class_weights: Tensor) -> Tensor:
    """Give each patch or region its cross-entropy against the subjects' labels, averaged over the subjects.

    Args:
        logits: One level's, `(B, U, C)`.
        labels: `(B,)`.
        class_weights: `(C,)`. The mean divides by `B`: dividing by the batch's weights would undo them in a batch
            of one class.

    Returns:
        `(U,)`.
    """
    weighted_truth = torch.diag(class_weights)[labels]
    return -(logits.log_softmax(-1) * weighted_truth[:, None]).sum(-1).mean(0)


def level_losses(logits: Mapping[str, Tensor], labels: Tensor, class_weights: Tensor) -> dict[str, Tensor]:
    """Give the terms of Equation 1, without its constant factor 1/C."""
    return {level: unit_losses(values, labels, class_weights).mean() for level, values in logits.items()}


def hybrid_loss(losses: Mapping[str, Tensor], level_weights: Mapping[str, float]) -> Tensor:
    return torch.stack([weight * losses[level] for level, weight in level_weights.items()]).sum()


def weights_of_classes(labels: Tensor, classes: int, *, balance: bool) -> Tensor:
    """With `balance` each class counts alike, and otherwise each person. Even classes get 1."""
    return len(labels) / (classes * torch.bincount(labels, minlength=classes)) if balance else torch.ones(classes)


def chance_loss(labels: Tensor, class_weights: Tensor) -> float:
    """Give the lowest loss that can be had without looking at the scans."""
    shares = torch.bincount(labels, minlength=len(class_weights)) * class_weights
    return float(unit_losses(shares.log().expand(len(labels), 1, -1), labels, class_weights))
