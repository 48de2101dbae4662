"""Naive pruning: the rows that are plainly far, in the metric of the bulk."""

import math

import numpy as np

from robustcvx.core.arrays import Array, Mask
from robustcvx.core.moments import squared_norms, subsample
from robustcvx.relaxations.covariance_whitening import whitened, whitener

_FAR = 3  # times the radius that holds all the rows that must be inliers
_STEPS = 4
_SUBSAMPLE, _SUBSAMPLE_PER_COLUMN = 10_000, 50


def within_reach(rows: Array, max_outliers: int, resolution: float) -> Mask:
    """The rows within three times the radius that holds all but `max_outliers` of them.

    The metric comes from concentration steps on a subsample, so that no outlier masks another.
    """
    n, d = rows.shape
    if max_outliers <= 0 or n - max_outliers < 2 * d + 2:
        return np.ones(n, dtype=bool)
    some = rows[subsample(n, max(_SUBSAMPLE, _SUBSAMPLE_PER_COLUMN * d))]
    m, squares = len(some), squared_norms(some)
    # The sample's outliers are hypergeometric. Allow three standard deviations above their mean.
    size = m - math.ceil(max_outliers * m / n + 3 * math.sqrt(max_outliers * m * (n - m)) / n)
    for step in range(_STEPS):
        weights = np.full(m, 1e-9 / m)  # so that a direction that the core lacks still has a length
        weights[np.argpartition(squares, size - 1)[:size]] = 1 / size
        weights /= weights.sum()
        center, basis = weights @ some, whitener(some, weights, resolution)
        measured = rows if step == _STEPS - 1 else some
        squares = squared_norms(whitened(measured, np.arange(len(measured)), center, basis))
    return np.asarray(squares <= _FAR**2 * max(np.sort(squares)[n - max_outliers - 1], 4))
