"""Where outliers show: in the rows' lengths, along dense axes, and along sparse ones."""

import math

import numpy as np

from robustcvx.core.arrays import Array, Indices, Mask
from robustcvx.core.moments import row_blocks
from robustcvx.core.robust_scale import robust_scale
from robustcvx.core.scaling import Frame
from robustcvx.drivers.density.excess import shares_to_keep
from robustcvx.estimators.engine.problem import MeanProblem
from robustcvx.estimators.sparse.problem import gaussian_reach
from robustcvx.relaxations import Spectral
from robustcvx.relaxations.sparse_search import (
    SparseSearch,
    column_variances,
    projected,
    sparse_axes,
)

_POWER_STEPS = 6
_AXES = 4


def compacted(rows: Array, kept: Mask) -> Array:
    """rows[kept], made in the memory of `rows`."""
    chosen = np.flatnonzero(kept)
    front = rows[: len(chosen)]
    for block in row_blocks(*front.shape) if len(chosen) < len(rows) else ():
        front[block] = rows[chosen[block]]
    return front


def recentered(rows: Array, shares: Array) -> Array:
    """Subtract the weighted mean from the rows, and return it."""
    mean = shares.astype(rows.dtype) @ rows
    rows -= mean
    return np.asarray(mean)


def of_usual_length(standard: MeanProblem) -> Mask:
    """All rows but those, up to an eps share, that are far longer than the others."""
    n, d = standard.X.shape
    origin, least_unit = np.zeros(d), standard.sigma or 0.0
    frame = Frame.around(standard.X, standard.eps, origin=origin, least_unit=least_unit)
    spread = max(float(robust_scale(frame.distances, method="mad")), math.sqrt(0.5))
    fence = float(np.median(frame.distances)) + spread * gaussian_reach(n)
    return frame.distances <= (max(fence, frame.radius) if frame.radius or least_unit else 0)


def usual_along_dense_axes(
    centered: Array, spared: Indices, eps: float, rng: np.random.Generator
) -> Mask:
    """The rows that fit a bell curve along each principal axis of too much variance.

    The axes leave out the spared columns, so that a cut along them doesn't bias those.
    """
    n, d = centered.shape
    axes = rng.standard_normal((min(_AXES, n), d)).astype(centered.dtype)
    for _ in range(_POWER_STEPS):
        axes[:, spared] = 0
        axes = np.linalg.qr(centered.T @ (centered @ axes.T))[0].T
    axes[:, spared] = 0
    along = projected(centered, axes)
    typical = np.median(column_variances(centered, np.full(n, 1 / n)))
    weights = np.ones(n)
    for values in np.linalg.eigh(along @ along.T)[1].T[::-1] @ along:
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
