"""For inliers that aren't Gaussian: drop the rows far outside the most concentrated subset.

This is a regularised minimum covariance determinant. The ridge makes it care about directions in
proportion to the error that they can cause, and lets it work with fewer rows than columns
(`test_one_digit_polluted_by_another`).
"""

import math

import numpy as np

from robustcvx.core.arrays import Array, Indices, Mask
from robustcvx.core.moments import squared_norms
from robustcvx.core.univariate import MAD_OF_NORMAL, count_at_least, lower_quantile
from robustcvx.drivers.density.sample import WeightedSample

_RIDGE = 0.15  # of the top variance
_FENCE = 2.3  # robust standard deviations of the log squared distance
_LEAST_FENCE = 0.25  # rows of nearly equal length differ by the noise in their centre
_SEARCH_ROWS = 3000
_SEARCH_AXES = 24
_AXIS_STARTS = 3
_STEPS = 4


def far_from_the_core(sample: WeightedSample, subsample: Indices, max_outliers: int) -> Mask:
    """At most `max_outliers` rows, far outside the ellipsoid of the most concentrated subset."""
    alive, far = sample.weights > 0, np.zeros(len(sample.weights), bool)
    share = 1 - max(max_outliers, 0) / int(alive.sum())
    chosen = subsample[alive[subsample]]
    axes = np.linalg.eigh(sample.covariance)[1][:, ::-1]
    rows = sample.project(axes, chosen[:: math.ceil(len(chosen) / _SEARCH_ROWS)]).astype(float)
    center, whitener = _ridge_ellipsoid(rows[_tightest_subset(rows, share)])
    for _ in range(2):
        inside = _inside_fence(squared_norms((rows - center) @ whitener), share)
        center, whitener = _ridge_ellipsoid(rows[inside])
    distances = sample.squared_lengths(axes @ whitener, sample.mean + axes @ center)
    far[alive] = ~_inside_fence(distances[alive], share)
    return far


def _tightest_subset(rows: Array, share: float) -> Indices:
    """Concentration steps from several starts. The rows are in principal coordinates."""
    size = count_at_least(share, len(rows))
    variances = rows.var(axis=0)
    ridge = _RIDGE * variances[0] + 1e-300
    head, tail = rows[:, :_SEARCH_AXES], rows[:, _SEARCH_AXES:]
    rest = tail**2 @ (1 / (variances[_SEARCH_AXES:] + ridge))
    starts = [squared_norms(rows - np.median(rows, axis=0))]
    starts += [sign * axis for axis in head.T[:_AXIS_STARTS] for sign in (1, -1)]
    outcomes = []
    for distances in starts:
        for _ in range(_STEPS):
            subset = np.argpartition(distances, size - 1)[:size]
            center, whitener = _ridge_ellipsoid(head[subset], ridge)
            distances = squared_norms((head - center) @ whitener) + rest
        outcomes.append((rest[subset].mean() - 2 * np.linalg.slogdet(whitener)[1], subset))
    return min(outcomes, key=lambda outcome: outcome[0])[1]


def _ridge_ellipsoid(rows: Array, ridge: float | None = None) -> tuple[Array, Array]:
    """The rows' mean, and a matrix that whitens their covariance plus the ridge."""
    center = rows.mean(axis=0)
    variances, axes = np.linalg.eigh((rows - center).T @ (rows - center) / len(rows))
    ridge = ridge or max(_RIDGE * variances[-1], 1e-12)
    return center, axes / np.sqrt(np.maximum(variances, 0) + ridge)


def _inside_fence(distances: Array, kept_share: float) -> Mask:
    """At least `kept_share` of the rows."""
    logs = np.log(distances + 1e-30)
    middle = np.median(logs)
    spread = np.median(np.abs(logs - middle)) / MAD_OF_NORMAL
    fence = middle + max(_FENCE * spread, _LEAST_FENCE)
    return np.asarray(logs <= max(fence, lower_quantile(logs, kept_share)))
