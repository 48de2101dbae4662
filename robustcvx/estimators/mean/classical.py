"""Baselines that search over subsets of the rows. Neither gives a certificate."""

import math
import warnings

import numpy as np

from robustcvx.core.arrays import Array
from robustcvx.core.capped_simplex import lightest_weights, trimmed_score
from robustcvx.core.checks import as_count, as_positive
from robustcvx.core.errors import InputError, TooLargeError
from robustcvx.core.estimate import Estimate
from robustcvx.core.moments import squared_norms, weighted_mean
from robustcvx.core.scaling import column_medians
from robustcvx.core.univariate import NORMAL, central_variance, tightest_window
from robustcvx.estimators.mean.hull import in_hull, tamed_rows
from robustcvx.estimators.mean.problem import MeanProblem

MAX_MIN_COV_DET_WORK = 10**10  # n·d²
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
    _, rows = tamed_rows(problem)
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


def check_min_cov_det(X: Array, support_fraction: float | None) -> None:
    """Raise unless `MinCovDet` can take this shape and option."""
    n, d = X.shape
    if (
        support_fraction is not None
        and not 0.5 <= as_positive(support_fraction, "support_fraction") <= 1
    ):
        raise InputError(f"support_fraction must be from 0.5 to 1; got {support_fraction}.")
    if n <= d:
        raise InputError(f"method='min_cov_det' needs more rows than columns; X is {n} by {d}.")
    if n * d * d > MAX_MIN_COV_DET_WORK:
        raise TooLargeError(
            f"method='min_cov_det' takes n·d² up to {MAX_MIN_COV_DET_WORK:.0e}; X is {n} by {d}. "
            f"Use method='auto'."
        )


def fit_min_cov_det(
    rows: Array, support_fraction: float | None, rng: np.random.Generator
) -> tuple[Array, Array]:
    """The location and covariance of scikit-learn's `MinCovDet`, which can fail on one column."""
    if rows.shape[1] == 1:
        return _univariate_min_cov_det(rows[:, 0], support_fraction)
    from sklearn.covariance import MinCovDet

    seed = int(rng.integers(2**32))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about singular subsets, which it goes on to handle
        try:
            fit = MinCovDet(support_fraction=support_fraction, random_state=seed).fit(rows)
        except ValueError as error:
            raise InputError(
                f"method='min_cov_det' needs rows with fewer ties. scikit-learn says: {error}"
            ) from error
    return fit.location_, fit.covariance_


def _univariate_min_cov_det(values: Array, support_fraction: float | None) -> tuple[Array, Array]:
    """The exact optimum, then the usual reweighting to the central 97.5%."""
    share = support_fraction or (len(values) // 2 + 1) / len(values)
    center, variance = tightest_window(values, share)
    reach = NORMAL.inv_cdf(0.9875) * math.sqrt(variance / central_variance(share))
    kept = values[np.abs(values - center) <= reach + 1e-12]
    return np.array([kept.mean()]), np.array([[kept.var() / central_variance(0.975)]])
