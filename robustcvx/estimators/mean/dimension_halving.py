"""The recursion of Lai, Rao and Vempala."""

import math

import numpy as np

from robustcvx.core.arrays import Array
from robustcvx.core.capped_simplex import lightest_weights
from robustcvx.core.estimate import Estimate
from robustcvx.core.scaling import column_medians, distances_from
from robustcvx.estimators.engine.problem import MeanProblem
from robustcvx.estimators.mean.hull import clipped_rows, wide_axes
from robustcvx.relaxations import Spectral

_LENGTH_MARGIN = 2.0  # a Gaussian row's length is rarely this many sigmas above √d


def dimension_halving(problem: MeanProblem) -> Estimate:
    """Trust the mean along the narrow half of the axes; recurse on the rest (book exercise 2.6).

    Each level prunes by distance, after which outliers can widen few axes. The last axis gets the
    median. For a spherical Gaussian the error is O(σ eps √log d). With sigma known, a level keeps
    only axes wider than clean data's. Each level has its own weights, so there is no certificate.
    """
    frame, rows = clipped_rows(problem)
    sigma = (problem.sigma or 0.0) / frame.unit

    def locate(rows: Array) -> Array:
        n, d = rows.shape
        center = column_medians(rows)
        if d <= 1:
            return center
        distances = distances_from(rows, center)
        plausible = distances <= sigma * (math.sqrt(d) + _LENGTH_MARGIN)
        kept = plausible | (lightest_weights(distances, problem.eps) > 0)
        weights = kept / kept.sum()
        mean = weights @ rows
        centered = rows - mean
        variances, axes = wide_axes(centered, weights)
        too_wide = np.sqrt(variances / Spectral().threshold(n, d)) > sigma
        suspect = axes[:, : min(np.count_nonzero(too_wide), (d + 1) // 2)]
        return np.asarray(mean + suspect @ locate(centered @ suspect))

    return Estimate(frame.restore(locate(rows)))
