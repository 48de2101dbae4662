"""The value at which a driver may stop: what the inliers alone would show."""

import math

import numpy as np

from robustcvx.core.arrays import Array
from robustcvx.core.moments import WeightedRows, row_blocks, squared_norms
from robustcvx.core.univariate import (
    bulk_variance,
    chi_square_quantile,
    count_at_least,
    tightest_window,
)
from robustcvx.drivers.search import Target
from robustcvx.estimators.engine.problem import MeanProblem
from robustcvx.relaxations import Relaxation, Spectral

MAX_AXES = 80  # along which the inliers' variance is estimated
_LEADING = 0.8  # of the top variance


def inlier_target(problem: MeanProblem, relaxation: Relaxation, unit: float) -> Target:
    """The target on rows divided by `unit`. With sigma unknown it follows the weighted data."""
    if problem.sigma is not None or relaxation.degree == 0:
        fixed = known_target(problem, relaxation, unit)
        return lambda weighted: fixed

    inliers, d = count_at_least(1 - problem.eps, problem.n), problem.X.shape[1]
    clean, reach = relaxation.threshold_on(inliers, d, problem.clean), relaxation.norm(d).reach

    def estimated(weighted: WeightedRows) -> float:
        variances, axes = weighted.spectrum
        top = top_inlier_variance(weighted, variances, axes, problem.eps)
        variance = _population_variance(top, float(variances.sum()), inliers, d)
        target = clean * variance ** (relaxation.degree / 2)
        # No witness scores more than its trace times the top variance.
        return float(target if relaxation.is_lifted else min(target, reach**2 * top))

    return estimated


def known_target(problem: MeanProblem, relaxation: Relaxation, unit: float) -> float:
    """The target if sigma is known, or if the relaxation's value doesn't depend on the scale."""
    inliers, d = count_at_least(1 - problem.eps, problem.n), problem.X.shape[1]
    clean = relaxation.threshold_on(inliers, d, problem.clean)
    return float(clean * ((problem.sigma or unit) / unit) ** relaxation.degree)


def _population_variance(top: float, trace: float, n: int, d: int) -> float:
    """The top variance less its sampling excess, which grows with the effective dimension."""
    variance = top
    for _ in range(5 if top > 0 else 0):
        variance = top / Spectral().threshold(n, min(d, math.ceil(trace / variance)))
    return variance


def survivors_target(problem: MeanProblem, relaxation: Relaxation, unit: float) -> Target:
    """For a known sigma, with no use of eps: what as many clean rows as are left would show."""
    variance = ((problem.sigma or 0.0) / unit) ** relaxation.degree

    def target(weighted: WeightedRows) -> float:
        survivors = round(1 / weighted.weights.max())
        return float(variance * relaxation.threshold(survivors, weighted.rows.shape[1]))

    return target


def top_inlier_variance(weighted: WeightedRows, variances: Array, axes: Array, eps: float) -> float:
    """The largest robust variance along the principal axes, plus its sampling margin."""
    rows, weights, n = weighted.rows, weighted.weights, len(weighted.rows)
    draws = round(weights.sum() / weights.max())
    suspect_share = max(0.0, 1 - (1 - eps) * n / draws)
    # Outliers spread over several axes look mild along each, but not in the sum of their squares.
    leading = np.flatnonzero(variances > _LEADING * variances[0])
    joint = 1.0
    if len(leading) > 1:
        white = (axes[:, leading] / np.sqrt(variances[leading])).astype(rows.dtype)
        center = weighted.mean @ white
        squares = [squared_norms(rows[part] @ white - center) for part in row_blocks(*rows.shape)]
        middle = np.median(_plain_sample(np.concatenate(squares), weights, draws))
        joint = float(middle) / chi_square_quantile(0.5, len(leading))

    top = 0.0
    for rank, variance in enumerate(variances[:MAX_AXES]):
        if variance <= top:
            break
        values = _plain_sample(rows @ axes[:, rank], weights, draws)
        bulk = min(bulk_variance(values), variance * joint if rank in leading else variance)
        # With many ties the bulk looks narrower than any trimming can make it.
        top = max(top, bulk, tightest_window(values, 1 - suspect_share)[1])
    return top * (1 + 4 / math.sqrt(draws))


def _plain_sample(values: Array, weights: Array, draws: int) -> Array:
    """Evenly spaced quantiles of the weighted values, which no order of the rows can change."""
    if np.count_nonzero(weights) == draws:
        return values[weights > 0]
    order = np.argsort(values)
    reached = np.rint(np.cumsum(weights[order]) * (draws / weights.sum())).astype(np.intp)
    return np.repeat(values[order], np.diff(reached, prepend=0))
