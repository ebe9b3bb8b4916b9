from math import log

import pytest
import torch

from hfcn.models.loss import hybrid_loss, level_losses, weights_of_classes


def logits(rows):
    """Turn each subject's probabilities of the second class into logits."""
    second = torch.tensor(rows)
    return torch.stack([1 - second, second], -1).log()


LOGITS = {
    "patch": logits([[0.8, 0.5, 0.6], [0.1, 0.4, 0.5]]),
    "region": logits([[0.9, 0.7], [0.2, 0.3]]),
    "subject": logits([[0.95], [0.25]]),
}
LABELS = torch.tensor([1, 0])


def test_the_loss_is_equation_1_times_the_number_of_classes():
    patch = -(log(0.8) + log(0.5) + log(0.6) + log(0.9) + log(0.6) + log(0.5)) / 3
    region = -(log(0.9) + log(0.7) + log(0.8) + log(0.7)) / 2
    subject = -(log(0.95) + log(0.75))
    equation_1 = (0.5 * patch + 2 * region + subject) / (2 * 2)  # Over N and C.
    loss = hybrid_loss(level_losses(LOGITS, LABELS, torch.ones(2)), {"patch": 0.5, "region": 2, "subject": 1})
    assert float(loss) == pytest.approx(2 * equation_1)


def test_class_weights_count_even_in_a_batch_of_one_class():
    weights = weights_of_classes(torch.tensor([0, 0, 0, 1]), 2, balance=True)
    assert weights.tolist() == pytest.approx([2 / 3, 2])
    loss = level_losses(LOGITS, torch.tensor([1, 1]), weights)["subject"]
    assert float(loss) == pytest.approx(-2 * (log(0.95) + log(0.25)) / 2)
