"""Error O(eps) when rows were only added, or only removed (book 3.4).

Either kind alone can move the mean by more than O(eps) only along axes whose variance it changes.
Those axes are few, so the directional-median LP can afford to fix them. The book marks an axis at
a variance of 1 ± C·eps; we mark it outside the range that a clean sample of this size shows.
"""

import math

import numpy as np

from robustcvx.core.arrays import Array
from robustcvx.core.estimate import Estimate
from robustcvx.core.moments import principal_axes, weighted_mean
from robustcvx.drivers import subspace_filter
from robustcvx.estimators.engine.certify import moved, only_if_certified
from robustcvx.estimators.engine.problem import MeanProblem
from robustcvx.estimators.engine.run import Engine, near_rows
from robustcvx.estimators.mean.projections import center_of_medians, sample_directions
from robustcvx.estimators.mean.small_dimension import MAX_DIMENSION
from robustcvx.relaxations import Spectral


def additive(problem: MeanProblem) -> Estimate:
    """For N(μ, σ² I) with rows added: filter in the span of the wide axes, then take medians there.

    The filter loses only O(eps²) of the inliers, so it may leave near outliers in. Up to ten axes
    that stay too wide are re-centred on their medians, and the value is then not the weighted mean.
    A certificate is given only if the weights earn one, and its bound covers that move.
    """
    problem.require_known_covariance("additive")
    filtered = Engine(subspace_filter).mean(problem)
    move = _median_move(problem, np.asarray(filtered.weights), filtered.value, too_wide=True)
    return only_if_certified(moved(filtered, filtered.value + move))


def subtractive(problem: MeanProblem) -> Estimate:
    """For N(μ, σ² I) with rows removed: medians along the narrow axes, the mean along the rest.

    Up to ten axes are re-centred. It drops absurdly far rows, but is not robust to added ones.
    """
    problem.require_known_covariance("subtractive")
    _, near = near_rows(problem)
    weights = near / near.sum()
    mean = weighted_mean(problem.X, weights)
    return Estimate(mean + _median_move(problem, weights, mean, too_wide=False))


def _median_move(problem: MeanProblem, weights: Array, mean: Array, *, too_wide: bool) -> Array:
    """From the mean to the directional median, within the axes that are too wide or too narrow."""
    kept = weights > weights.max() / 2
    rows = problem.X[kept] - mean
    unit = max(float(np.abs(rows).max()), problem.sigma or 0.0)
    rows /= unit
    n, d = rows.shape
    variances, axes = principal_axes(rows, np.full(n, 1 / n))
    deviations, sigma = np.sqrt(variances), (problem.sigma or 0.0) / unit
    edge = math.sqrt(Spectral().threshold(n, d))  # the lower edge mirrors it about 1
    if too_wide:
        suspect = axes[:, deviations > sigma * edge][:, :MAX_DIMENSION]
    else:
        suspect = axes[:, deviations < sigma * (2 - edge)][:, -MAX_DIMENSION:]
    if suspect.size == 0:
        return np.zeros(d)
    directions = sample_directions(suspect.shape[1], None, problem.rng)
    return np.asarray(unit * suspect @ center_of_medians(rows @ suspect, directions, None))
