"""Baselines that search over subsets of the rows. Neither gives a certificate."""

import math

import numpy as np

from robustcvx.core.arrays import Array
from robustcvx.core.capped_simplex import lightest_weights, trimmed_score
from robustcvx.core.checks import as_count
from robustcvx.core.errors import InputError
from robustcvx.core.estimate import Estimate
from robustcvx.core.moments import squared_norms, weighted_mean
from robustcvx.core.scaling import column_medians
from robustcvx.estimators.engine.problem import MeanProblem
from robustcvx.estimators.mean.hull import clipped_rows, in_hull
from robustcvx.estimators.min_cov_det import check_min_cov_det, fit_min_cov_det

_CLEAN_CHANCE = 0.1


def ransac(problem: MeanProblem, *, trials: int = 100, subset: int | None = None) -> Estimate:
    """The mean of the rows nearest to the best of many small subsets' means.

    The best has the least trimmed squared distance, and its consensus is the nearest 1-eps share.
    Distances can't tell outliers among the inliers' norms, so the worst error grows as eps·√d.

    Args:
        trials: How many subsets to draw.
        subset: Their size. By default the largest that is free of outliers one time in ten.
    """
    n = len(problem.X)
    largest = math.log(_CLEAN_CHANCE) / math.log1p(-max(problem.eps, 1e-9))
    size = max(int(min(largest, n / 2)), 1) if subset is None else as_count(subset, "subset")
    if size > n:
        raise InputError(f"subset may be at most the {n} rows; got {size}.")
    _, rows = clipped_rows(problem)
    lengths = squared_norms(rows)

    def squared_distances(center: Array) -> Array:
        return np.asarray(lengths - 2 * (rows @ center) + center @ center)

    draws = (problem.rng.choice(n, size, replace=False) for _ in range(as_count(trials, "trials")))
    best = min(
        (rows[draw].mean(axis=0) for draw in draws),
        key=lambda center: trimmed_score(squared_distances(center), problem.eps),
    )
    weights = lightest_weights(squared_distances(best), problem.eps)
    return Estimate(weighted_mean(problem.X, weights), weights)


def min_cov_det(problem: MeanProblem, *, support_fraction: float | None = None) -> Estimate:
    """The location of scikit-learn's `MinCovDet`, for n > d and n·d² ≤ 10¹⁰.

    A tight cluster lowers the determinant, so it can attract the estimate. On one variable we
    find the optimum by sorting, since scikit-learn's shortcut fails on small samples.

    Args:
        support_fraction: The share of rows whose covariance's determinant is minimised. By default
            scikit-learn's (n + d + 1) / 2n, which has the highest breakdown point.
    """
    check_min_cov_det(problem.X, support_fraction)

    def locate(rows: Array) -> Array:
        center = column_medians(rows)
        is_exact_fit = 2 * np.isclose(rows, center).all(axis=1).sum() > len(rows)  # it refuses one
        return center if is_exact_fit else fit_min_cov_det(rows, support_fraction, problem.rng)[0]

    return in_hull(problem, locate)
