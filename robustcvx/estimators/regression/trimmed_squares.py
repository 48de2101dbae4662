"""Least trimmed squares, for tables with too few rows for a histogram."""

import math
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from robustcvx.core.arrays import Array, Mask
from robustcvx.core.univariate import NORMAL, central_variance, count_at_least
from robustcvx.estimators.engine.problem import wide_budget
from robustcvx.estimators.regression.design import RESOLUTION, Design
from robustcvx.estimators.regression.problem import RegressionProblem
from robustcvx.estimators.regression.ridge import RidgeFit

FEW_ROWS = 150

_CUT = 2.5  # standard deviations
_REWEIGHTINGS = 10
_MAX_STARTS = 400
_WORK = 3e6  # multiplications a step
_LEAST_STARTS = 30
_FENCE = 5.0  # median absolute deviations
_SURVIVORS = (1.0, 0.25, 0.1, 0.05, 0.05)  # the share of the starts that takes each step


def reweighted_lts(problem: RegressionProblem, fit: RidgeFit, is_suspect: Mask) -> RidgeFit | None:
    """Least squares on the rows that agree with the best subset. None with too many columns.

    The subset avoids the suspect rows, since a far cluster can attract the fitted plane. Those that
    agree with the subset's plane are then restored.
    """
    design, n = problem.design, problem.n
    least = math.ceil(
        max((1 - wide_budget(problem.eps)) * n, (n + fit.degrees_of_freedom + 1) / 2) - 1e-9
    )
    inliers = max(count_at_least(1 - problem.eps, n), least)
    eligible = design.near & ~is_suspect
    eligible = eligible if eligible.sum() > least else design.near
    size = max(inliers - int(np.sum(design.near & ~eligible)), least)
    if (subset := _best_subset(replace(design, near=eligible), size, problem.rng)) is None:
        return None
    fit = fit.reweighted(subset)
    sizes = _studentized(fit)
    # The best subset is too narrow, so it is widened once as if all rows were inliers.
    variance = np.mean(sizes[subset] ** 2) / central_variance(size / (size + n - inliers))
    fit = fit.reweighted(subset | (sizes <= _CUT * math.sqrt(variance)))
    for _ in range(_REWEIGHTINGS):
        sizes = _studentized(fit)
        ordered, count, before = np.sort(sizes), inliers, 0
        while count > before:  # grow the rows that fix the scale, until the cut takes in no more
            variance = np.mean(ordered[:count] ** 2) / central_variance(2 * NORMAL.cdf(_CUT) - 1)
            freedom = max(count - fit.degrees_of_freedom, 1)
            # Wallace's approximation to the t quantile with the same tail as the normal's cut.
            student = math.sqrt(freedom * math.expm1(_CUT**2 / (freedom - 0.5)))
            cut = student * max(problem.noise or math.sqrt(variance), RESOLUTION)
            count, before = int(np.searchsorted(ordered, cut)), count
        kept = sizes <= max(cut, ordered[least - 1])
        if (kept == fit.weights).all():
            break
        fit = fit.reweighted(kept)
    return fit


def _studentized(fit: RidgeFit) -> Array:
    """|residual| / √(1 - leverage) for a row in the fit, and / √(1 + leverage) for any other."""
    inflation = np.where(fit.weights > 0, np.maximum(1 - fit.leverages, 1e-9), 1 + fit.leverages)
    return np.where(fit.design.near, np.abs(fit.residuals) / np.sqrt(inflation), np.inf)


def _best_subset(design: Design, size: int, rng: Generator) -> Mask | None:
    """The `size` rows that a plane fits best (Rousseeuw and Van Driessen's FAST-LTS).

    None if the data is too large for enough starts.
    """
    n, p = int(design.near.sum()), len(design.penalty)
    starts = min(int(_WORK / (n * (p + 3) ** 2)), _MAX_STARTS)
    if starts < _LEAST_STARTS or size >= n or p >= size:
        return None
    rows = design.table[design.near]
    products = (rows[:, :, None] * rows[:, None, :]).reshape(n, -1)
    kept = _smallest(rng.random((starts, n)), p)
    kept[0] = _central_responses(design, size)[design.near]
    for share in _SURVIVORS:
        grams = (kept[: int(share * starts)] @ products).reshape(-1, p + 1, p + 1)
        hessians, diagonal = grams[:, :p, :p], np.arange(p)
        hessians[:, diagonal, diagonal] *= 1 + 1e-10  # a subset may be singular
        hessians[:, diagonal, diagonal] += design.penalty + 1e-12
        coefficients = np.linalg.solve(hessians, grams[:, :p, p:])[:, :, 0]
        squares = (rows[:, p] - coefficients @ rows[:, :p].T) ** 2
        kept = _smallest(squares, size)
        kept = kept[np.argsort(np.vecdot(squares, kept) + coefficients**2 @ design.penalty)]
    subset = design.near.copy()
    subset[design.near] = kept[0]
    return subset


def _central_responses(design: Design, size: int) -> Mask:
    """At least `size` rows, without the responses that are far from the others on their own."""
    sizes = np.abs(design.responses - np.median(design.responses[design.near]))
    ordered = np.sort(sizes[design.near])
    fence = max(ordered[size - 1], _FENCE * ordered[len(ordered) // 2])
    return np.asarray(design.near & (sizes <= fence))


def _smallest(values: Array, count: int) -> Mask:
    """In each row, the `count` smallest values and any ties."""
    return np.asarray(values <= np.partition(values, count - 1, axis=1)[:, [count - 1]])
