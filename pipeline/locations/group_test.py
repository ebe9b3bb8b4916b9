"""Compare two groups' descriptors at many points, by Hotelling's T² with a shrunk covariance."""

from collections.abc import Iterable
from itertools import islice

import numpy as np
from scipy import stats

_PEOPLE_AT_ONCE = 32
_LEAST_VARIANCE = 1e-6
"""Descriptors are shares between 0 and 1. One that varies less is taken as constant, not scaled up."""


def p_values(descriptors: Iterable[np.ndarray], is_patient: np.ndarray, ridge: float | None = None) -> np.ndarray:
    """Test each point for a difference between the groups. Memory does not grow with the number of people.

    The statistic is the share of the labels' variance that a ridge regression on the standardised descriptor explains,
    which rises with the shrunk T². If the groups are alike, its mean and variance are known, and the p-value comes
    from the beta distribution that has them. Without shrinkage that is exactly Hotelling's F test.

    Args:
        descriptors: Each person's, `(points, D)`.
        is_patient: `(N,)` booleans.
        ridge: Added to the diagonal of each correlation matrix. By default `D / N`, so that small cohorts work.

    Returns:
        `(points,)`, not corrected for the number of points.
    """
    labels = (is_patient - is_patient.mean()) / is_patient.std()
    covariance, with_labels = _moments(descriptors, labels)
    length, freedom = with_labels.shape[1], len(labels) - 1
    ridge = length / len(labels) if ridge is None else ridge
    spread = np.sqrt(np.maximum(np.einsum("pdd->pd", covariance), _LEAST_VARIANCE))
    correlation, with_labels = covariance / spread[:, :, None] / spread[:, None, :], with_labels / spread
    inverse = np.linalg.inv(correlation + ridge * np.eye(length))
    explained = np.einsum("pi,pij,pj->p", with_labels, inverse, with_labels)

    smoother = inverse @ correlation
    mean = np.einsum("pdd->p", smoother) / freedom
    variance = 2 * (np.einsum("pij,pji->p", smoother, smoother) / freedom - mean**2) / (freedom + 2)
    varies = (mean > 1e-9) & (variance > 0)
    mean, size = mean[varies], mean[varies] * (1 - mean[varies]) / variance[varies] - 1
    p = np.ones(len(explained))
    p[varies] = stats.beta.sf(explained[varies], mean * size, (1 - mean) * size)
    return np.maximum(p, np.finfo(float).tiny)


def _moments(descriptors: Iterable[np.ndarray], labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Give the covariances among descriptors, `(points, D, D)`, and with the standardised labels, `(points, D)`."""
    people = iter(descriptors)
    sums = products = with_labels = np.zeros(())
    for start in range(0, len(labels), _PEOPLE_AT_ONCE):
        batch = np.stack(list(islice(people, _PEOPLE_AT_ONCE)), axis=-1, dtype=float)
        sums = sums + batch.sum(-1)
        products = products + batch @ batch.transpose(0, 2, 1)
        with_labels = with_labels + batch @ labels[start : start + _PEOPLE_AT_ONCE]
    means = sums / len(labels)
    return products / len(labels) - means[:, :, None] * means[:, None, :], with_labels / len(labels)
