"""Weights for a built-in classifier's rows, from its features and labels in place of gradients."""

from dataclasses import replace

import numpy as np

from robustcvx.core.arrays import Array
from robustcvx.core.estimate import Round
from robustcvx.estimators.halfspace.problem import HalfspaceProblem
from robustcvx.estimators.halfspace.search import Attempt, without_clusters
from robustcvx.estimators.minimize.auto.flips import flip_rate
from robustcvx.estimators.minimize.losses import MarginLoss
from robustcvx.estimators.minimize.rows import FULL, dense

_ROWS_PER_COLUMN = 4
_EVIDENCE = 3.0  # of log-likelihood; clean labels gain this much once in 140 times
_REFITS = 3
_NO_FLIPS = 1e-9


def has_plain_rows(loss: MarginLoss) -> bool:
    """Whether the features are full and long enough to be whitened."""
    n, d = loss.X.shape
    return n >= _ROWS_PER_COLUMN * d and loss.design.filled >= FULL * d


def row_weights(
    loss: MarginLoss, eps: float, rng: np.random.Generator
) -> tuple[Array, list[Round]]:
    """Each row's chance of being neither planted nor flipped. Neither depends on the loss."""
    problem = HalfspaceProblem(dense(loss.X), loss.signs, eps, None, loss.design.has_intercept, rng)
    found, history = without_clusters(problem)
    return (found.weights * _trust(found, eps)).astype(float), history


def _trust(found: Attempt, eps: float) -> Array | float:
    """At the likeliest rate of flips, or 1 if overlapping classes explain the labels as well."""
    model, fit, weights = found.model, found.fit, found.weights
    for _ in range(_REFITS):
        rate = flip_rate(np.exp(-np.clip(fit.margins[weights > 0.5], -30, 30)), eps)
        if rate == 0:
            return 1.0
        model, before = replace(model, flip=rate), model
        fit = model.minimize(fit, weights)
        if rate > 0.8 * before.flip:
            break
    plain = replace(model, flip=_NO_FLIPS)
    gain = plain.loss(plain.minimize(fit, weights), weights) - model.loss(fit, weights)
    return model.trust(fit) if gain > _EVIDENCE else 1.0
