"""Means of one variable (book 1.4). With more columns, each is treated on its own."""

import numpy as np

from robustcvx.core.checks import as_positive
from robustcvx.core.errors import InputError
from robustcvx.core.estimate import Estimate
from robustcvx.core.scaling import column_medians
from robustcvx.core.univariate import count_at_least
from robustcvx.estimators.engine.problem import MeanProblem


def median(problem: MeanProblem) -> Estimate:
    """The median, which errs by O(σ eps) for a Gaussian (book Corollary 1.15).

    With d columns it is the coordinate median, whose worst error is √d times that.
    """
    return Estimate(column_medians(problem.X))


def trimmed_mean(problem: MeanProblem, *, trim: float | None = None) -> Estimate:
    """The mean without the lowest and highest values (book Proposition 1.18).

    Unlike the median it needs no symmetry. It errs by O(σ eps √log(1/eps)) for sub-Gaussian
    inliers and O(σ √eps) for any with variance σ². With d columns each is trimmed on its own, and
    the worst error is √d times that.

    Args:
        trim: The share cut from each end, rounded up to whole values. By default eps.
    """
    share = problem.eps if trim is None else as_positive(trim, "trim")
    if share >= 0.5:
        raise InputError(f"trim is the share cut from each end, and must be below 0.5; got {trim}.")
    n = len(problem.X)
    cut = min(count_at_least(share, n), (n - 1) // 2)
    columns = problem.X.T.copy()
    columns.sort(axis=1)
    middle = columns[:, n // 2].copy()  # sums about it lose nothing to a large offset
    kept = columns[:, cut : n - cut]
    kept -= middle[:, None]
    return Estimate(middle + kept @ np.full(n - 2 * cut, 1 / (n - 2 * cut)))
