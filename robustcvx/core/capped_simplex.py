"""The feasible weights: 0 ≤ wᵢ ≤ 1/((1-eps)n) and Σ wᵢ = 1 (book Definition 2.9)."""

import math

import numpy as np

from robustcvx.core.arrays import Array
from robustcvx.core.univariate import count_at_most


def weight_cap(n: int, eps: float) -> float:
    """The most weight that one of n rows may have."""
    return 1 / ((1 - eps) * n)


def removed_share(weights: Array) -> float:
    """The least eps for which these weights are feasible."""
    return max(0.0, 1 - float(weights.sum() / (len(weights) * weights.max())))


def lightest_weights(scores: Array, eps: float) -> Array:
    """The feasible weights that minimise Σ wᵢ scoresᵢ: the cap on the lowest scores."""
    n = len(scores)
    cap = weight_cap(n, eps)
    full = min(count_at_most(1 - eps, n), n - 1)
    order = np.argpartition(scores, full)
    weights = np.zeros(n)
    weights[order[:full]] = cap
    remainder = 1 - full * cap
    weights[order[full]] = remainder if remainder > 1e-9 * cap else 0.0
    return weights


def trimmed_score(scores: Array, eps: float) -> float:
    """The mean of the lowest 1-eps share of the scores, which may include infinite ones."""
    weights = lightest_weights(scores, eps)
    kept = weights > 0
    return float(weights[kept] @ scores[kept])


def simplex_cutoff(values: Array, total: float) -> float:
    """The t with Σ max(values - t, 0) = total, which projects onto a simplex (Michelot, 1986)."""
    above, cutoff = values.ravel(), -math.inf
    while above.size and (raised := float(above.sum() - total) / above.size) > cutoff:
        above, cutoff = above[above > raised], raised
    return cutoff


def make_feasible(weights: Array, eps: float, scores: Array) -> Array:
    """Repair nearly feasible weights. Missing weight goes to the rows of lowest score."""
    cap = weight_cap(len(weights), eps)
    repaired = np.clip(weights, 0, cap, dtype=np.float64)
    missing = 1 - repaired.sum()
    if missing <= 1e-13:
        return np.asarray(repaired / repaired.sum())
    order = np.argsort(scores, kind="stable")
    room = cap - repaired[order]
    repaired[order] += np.clip(missing - (np.cumsum(room) - room), 0, room)
    return np.asarray(repaired)
