"""Where outliers show: in the rows' lengths, along dense axes, and along sparse ones."""

import math

import numpy as np

from robustcvx.core.arrays import Array, Indices, Mask
from robustcvx.core.robust_scale import robust_scale
from robustcvx.estimators.mean.auto.excess import shares_to_keep
from robustcvx.estimators.mean.driven import near_rows
from robustcvx.estimators.mean.problem import MeanProblem
from robustcvx.relaxations import Spectral
from robustcvx.relaxations.sparse_search import SparseSearch, column_variances, sparse_axes

_POWER_STEPS = 6
_AXES = 4


def of_usual_length(problem: MeanProblem) -> Mask:
    """All rows but those, up to an eps share, that are far longer than the others."""
    frame, near = near_rows(problem)
    spread = max(float(robust_scale(frame.distances, method="mad")), math.sqrt(0.5))
    fence = np.median(frame.distances) + spread * (1 + math.sqrt(2 * math.log(len(near))))
    return np.asarray(near & (frame.distances <= max(float(fence), frame.radius)))


def usual_along_dense_axes(
    centered: Array, spared: Indices, eps: float, rng: np.random.Generator
) -> Mask:
    """The rows that fit a bell curve along each principal axis of too much variance.

    The axes leave out the spared columns, so that a cut along them doesn't bias those.
    """
    n, d = centered.shape
    axes = rng.standard_normal((min(_AXES, n), d))
    for _ in range(_POWER_STEPS):
        axes[:, spared] = 0
        axes = np.linalg.qr(centered @ axes.T)[0].T @ centered
    axes[:, spared] = 0
    axes = np.linalg.svd(axes, full_matrices=False)[2]
    typical = np.median(column_variances(centered, np.full(n, 1 / n)))
    weights = np.ones(n)
    for values in axes @ centered.T:
        if len(spared) < d and values.var() > typical * Spectral().threshold(n, d):
            weights *= shares_to_keep(values, weights, eps, None)
    kept = rng.random(n) < weights
    return kept if kept.mean() >= 1 - min(2 * eps, 0.5) else np.ones(n, bool)


def wide_sparse_axes(
    centered: Array, weights: Array, k: int, sigma: float | None
) -> tuple[float, Array]:
    """The largest k-sparse variance found, and the directions with more than noise would have."""
    values, axes = sparse_axes(centered, weights, k)
    variance = sigma**2 if sigma else np.median(column_variances(centered, weights))
    return float(values[0]), axes[values > variance * SparseSearch(k).threshold(*centered.shape)]
