"""Where outliers show: in the rows' lengths, along dense axes, and along sparse ones."""

import math

import numpy as np

from robustcvx.core.arrays import Array, Indices, Mask
from robustcvx.core.moments import row_blocks, squared_norms
from robustcvx.core.robust_scale import robust_scale
from robustcvx.core.scaling import Frame
from robustcvx.drivers.density.filter import DensityFilter
from robustcvx.estimators.engine.problem import MeanProblem
from robustcvx.estimators.sparse.problem import gaussian_reach
from robustcvx.relaxations import Spectral
from robustcvx.relaxations.sparse_search import (
    SparseSearch,
    along_axes,
    column_variances,
    sparse_axes,
)

ROUNDS = 4  # of choosing columns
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


def usual_in_other_columns(
    centered: Array, excluded: Indices, eps: float, rng: np.random.Generator
) -> Mask:
    """The rows that the density filter keeps, by their lengths and their too wide principal axes.

    Both leave out the excluded columns, so that a cut doesn't bias those. The axes show a small
    bias in many columns, and the lengths show a narrow cluster.
    """
    n, d = centered.shape
    if len(excluded) == d:
        return np.ones(n, bool)
    axes = rng.standard_normal((min(_AXES, n), d)).astype(centered.dtype)
    for _ in range(_POWER_STEPS):
        axes[:, excluded] = 0
        axes = np.linalg.qr(centered.T @ (centered @ axes.T))[0].T
    axes[:, excluded] = 0
    along = along_axes(centered, axes)
    typical = np.median(column_variances(centered, np.full(n, 1 / n)))
    variances, turn = np.linalg.eigh(along @ along.T / n)
    is_wide = variances > typical * Spectral().threshold(n, d)
    squares = squared_norms(centered) - squared_norms(centered.take(excluded, axis=1))
    # The cube root of a chi-square is nearly Gaussian (Wilson and Hilferty).
    columns = np.column_stack([np.cbrt(squares), along.T @ turn[:, is_wide]])
    return np.asarray(rng.random(n) < DensityFilter.on_table(columns, eps, rng).run())


def wide_columns(
    centered: Array, weights: Array, k: int, sigma: float | None
) -> tuple[float, Indices]:
    """The largest k-sparse variance found, and the columns of the top axes that exceed noise."""
    values, axes = sparse_axes(centered, weights, k)
    variance = sigma**2 if sigma else np.median(column_variances(centered, weights))
    wide = axes[values > variance * SparseSearch(k).threshold(*centered.shape)]
    return float(values[0]), np.flatnonzero(wide[:_AXES].any(axis=0))
