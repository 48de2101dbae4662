"""The reweighting problem over any witness set, from its oracle alone."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from robustcvx.core.arrays import Array
from robustcvx.core.capped_simplex import lightest_weights, make_feasible, trimmed_score, weight_cap

# Given weights, a bound on every witness's weighted mean score, and some witnesses' scores (k, n).
Oracle: TypeAlias = Callable[[Array], tuple[float, Array]]

MAX_ROUNDS = 150
_TOLERANCE = 5e-3  # the relative gap; well below a threshold's own margin
_ROUGH = 0.1  # the gap that will do once the level is out of reach
_KINK = 20  # in units of the softness; beyond it the rounding is under 1e-8
_PATIENCE = 10  # rounds in which the gap must fall by a tenth
_SOFTNESS = 0.03  # of the value; it costs a gap of about its square


def reweight_by_cuts(
    oracle: Oracle, start: Array, eps: float, level: float | None
) -> tuple[Array, float, float]:
    """Weights for min_w max_H (weighted mean score), and bounds on the optimum from both sides.

    Each round mixes the witnesses found so far to make the trimmed mean score largest, which is
    the lower bound, and asks the oracle about that mixture's weights, which gives the upper one.
    Kelley's method would solve an LP here. Softening the trimming keeps the weights from jumping
    between vertices, and leaves a smooth problem with one variable a witness.
    """
    weights = best = lightest_weights(start, eps)
    scores = np.empty((0, len(start)))
    mixture: Array = np.empty(0)
    lower, upper, gaps = 0.0, np.inf, []
    for _ in range(MAX_ROUNDS):
        value, found = oracle(weights)
        if value < upper:
            best, upper = weights, value
        lower = max(lower, trimmed_score(found[0], eps))
        gap = _ROUGH if level is not None and lower > level else _TOLERANCE
        if upper <= (level or 0) or upper - lower <= gap * upper or eps == 0:
            break
        gaps.append(upper - lower)
        if len(gaps) > _PATIENCE and gaps[-1] > 0.9 * gaps[-1 - _PATIENCE]:
            break  # what is left is the oracle's own gap
        used = mixture > 1e-9
        scores = np.vstack([scores[used], found])
        mixture = np.concatenate([mixture[used], np.full(len(found), 0.01)])
        mixture, weights = best_mixture(scores / upper, mixture / mixture.sum(), eps)
        lower = max(lower, trimmed_score(mixture @ scores, eps))
    return best, min(lower, upper), upper


def best_mixture(scores: Array, mixture: Array, eps: float) -> tuple[Array, Array]:
    """The mixture of largest softly trimmed mean score, and the weights that trim it."""
    from scipy.optimize import minimize
    from scipy.special import expit

    k, n = scores.shape
    cap = weight_cap(n, eps)

    def margins(point: Array) -> Array:
        return np.asarray((point[k] - point[:k] @ scores) / _SOFTNESS)

    def loss(point: Array) -> tuple[float, Array]:
        """Of a mixture and a cut-off τ: minus τ - cap Σ (τ - scoreᵢ)₊, with the kink rounded."""
        margin = margins(point)
        near = np.flatnonzero(np.abs(margin) < _KINK)  # exponentials are the costly part
        weights = cap * (margin > 0)
        weights[near] = cap * expit(margin[near])
        rounding = np.log1p(np.exp(-np.abs(margin[near]))).sum()
        value = cap * _SOFTNESS * (np.maximum(margin, 0).sum() + rounding) - point[k]
        return value, np.append(-scores @ weights, weights.sum() - 1)

    in_mixture = np.append(np.ones(k), 0)
    point = minimize(
        loss,
        np.append(mixture, np.quantile(mixture @ scores, 1 - eps)),
        jac=True,
        method="SLSQP",
        bounds=[(0, 1)] * k + [(None, None)],
        constraints={
            "type": "eq",
            "fun": lambda p: in_mixture @ p - 1,
            "jac": lambda p: in_mixture,
        },
        options={"ftol": 1e-8, "maxiter": 200},
    ).x
    mixture = np.maximum(point[:k], 0)
    weights = make_feasible(cap * expit(margins(point)), eps, mixture @ scores)
    return mixture / mixture.sum(), make_feasible(weights, eps, mixture @ scores)
