"""The density filter on the features, and then the capped logistic fit. Both classifiers use it.

The filter judges the features, so flipping labels can't get clean rows thrown out. Benchmarks that
the docstrings name are tables of experiments/benchmarks/halfspace.py.
"""

from dataclasses import replace

import numpy as np

from robustcvx.core.arrays import Array
from robustcvx.core.estimate import Round
from robustcvx.core.moments import squared_norms, subsample
from robustcvx.drivers.density.excess import TOLERATED, Excess
from robustcvx.drivers.density.filter import DensityFilter
from robustcvx.drivers.density.gaussian import APPROXIMATION
from robustcvx.drivers.density.normality import FIXED_DIRECTION, misfit, normal_lengths
from robustcvx.estimators.halfspace.problem import HalfspaceProblem
from robustcvx.estimators.halfspace.weighted_fit import WeightedFit
from robustcvx.estimators.halfspace.whitener import Whitener, scales_and_near

_PART_ROWS, _PART_ROWS_PER_COLUMN = 10_000, 50
_LEAST_CLASS = 20  # rows of the part, beyond one for each column
_COSTLY = 3.5  # times a kept row's loss; the zeros among the digits below 5 cost 2.3
_STEPS = 3
_STARTS, _NEIGHBOURS = 100, 1000  # rows, in the search for the densest point


def filtered_fit(problem: HalfspaceProblem) -> tuple[WeightedFit, list[Round]]:
    """The fit without gross errors and planted rows, and a record of each fit on the way.

    For speed, a long table is first filtered on a random part. The whole is filtered only if the
    part lost rows, and the part's fit isn't sharp on the whole.
    """
    (n, d), (scales, near) = problem.X.shape, scales_and_near(problem.X, problem.eps)
    size = max(_PART_ROWS, _PART_ROWS_PER_COLUMN * d)
    if n > 2 * size:
        chosen = subsample(n, size, problem.rng)
        signs = problem.signs[chosen]
        if min(np.sum(signs < 0), np.sum(signs > 0)) >= d + _LEAST_CLASS:
            part = replace(problem, X=problem.X[chosen], signs=signs)
            fits = _fits(part, scales, near[chosen])
            fits.append(whole := fits[-1].extended(problem, near))
            if len(fits) == 2 or whole.is_sharp(problem.eps):
                return whole, [one.record() for one in fits]
    fits = _fits(problem, scales, near)
    return fits[-1], [one.record() for one in fits]


def _fits(problem: HalfspaceProblem, scales: Array, near: Array) -> list[WeightedFit]:
    """The fit to the near rows, and then the fit to those that the filter keeps, if it is accepted.

    A sharp fit needs no filter, which saves most of the time. Real classes have clusters that lie
    apart, so the filter may not take most of a class. Unless the features are Gaussian, what it
    takes must also cost the fit far more than other rows do (`digits, below 5`).
    """
    X, eps = problem.X, problem.eps
    first = WeightedFit.of(problem, whitener := Whitener.of(X, scales, near), near)
    if eps * problem.n < 1 or not first.model.rows.size or first.is_sharp(eps):
        return [first]
    kept = _without_tight_cluster(first.model.rows, near, eps)
    if (kept < near).any() and not first.has_few_rows:
        other = replace(first, fit=first.model.minimize(first.fit, kept.astype(np.float32)))
        if other.is_sharp(eps):
            return [first, replace(other, weights=kept.astype(np.float32))]
    kept, is_gaussian = _filtered(problem, first, kept)
    removed, signs = near - kept, problem.signs
    if not removed.any() or any(removed @ rows >= kept @ rows for rows in (signs < 0, signs > 0)):
        return [first]
    if X.shape[1] <= len(X):  # otherwise the coordinates are only a rotation
        whitener = Whitener.of(X, scales, kept)
    second = WeightedFit.of(problem, whitener, kept)
    is_costly = (first.loss - second.loss) / removed.sum() > _COSTLY * second.loss / kept.sum()
    return [first, _given_labels(second)] if is_gaussian or is_costly else [first]


def _filtered(problem: HalfspaceProblem, first: WeightedFit, kept: Array) -> tuple[Array, bool]:
    """The filter's weights, starting from `kept`, and whether the features are Gaussian."""
    X, eps = problem.X, problem.eps
    rows = X if X.shape[1] <= len(X) else first.model.rows  # those are in the rows' span
    density = DensityFilter.on_table(rows, eps, problem.rng, first.weights)
    density.reweight(density.sample.weights * kept)
    has_categories = np.any(density.steps)  # a Gaussian fit would take the rare ones for outliers
    if not has_categories and density.could_be_gaussian() and density.as_gaussian():
        return density.sample.weights, True
    density.as_unknown(with_core=False)
    return density.sample.weights, False


def _without_tight_cluster(rows: Array, weights: Array, eps: float) -> Array:
    """The weights without the excess of short distances from the white rows' densest point.

    A tight cluster inside the features hardly shows along any one direction (`overlap`).
    """
    order = np.argsort(np.where(weights > 0, squared_norms(rows), np.inf))
    chosen = order[: np.count_nonzero(weights) : len(rows) // _NEIGHBOURS + 1]
    some, size = rows[chosen], max(int(eps * len(chosen) / 2), 2)
    if len(some) <= size:
        return weights
    starts = some[:: len(some) // _STARTS + 1]
    squares = squared_norms(starts)[:, None] - 2 * starts @ some.T + squared_norms(some)
    densest = np.partition(squares, size, axis=1)[:, size].argmin()
    nearest = chosen[np.argpartition(squares[densest], size)[:size]]
    distances = squared_norms(rows - rows[nearest].mean(axis=0))
    distances[nearest] *= (size / (size - 1)) ** 2  # from the mean of the others
    values = normal_lengths(distances, weights, rows.shape[1])
    limit = FIXED_DIRECTION + APPROXIMATION * len(rows)
    if misfit(values[None], weights)[0] <= limit:
        return weights
    shares = Excess(values, weights, eps, None, limit).shares_to_keep()
    kept = weights * np.where(values < np.median(values[weights > 0]), shares, 1)
    return kept if np.mean(1 - kept) <= min(TOLERATED * eps, 0.5) else weights


def _given_labels(found: WeightedFit) -> WeightedFit:
    """Update the filter's weights by Bayes' rule, and the fit with them.

    Where outliers overlap the inliers, the filter takes the same share of every row. An inlier's
    label follows the model, and an outlier's the labels removed so far (`overlap`).
    """
    model, fit, prior = found.model, found.fit, found.weights
    weights, is_positive = prior, model.signs > 0
    for _ in range(_STEPS if np.any(prior % 1) else 0):
        positive = ((1 - weights) @ is_positive + 0.5) / (np.sum(1 - weights) + 1)
        inlier = prior * model.likelihoods(fit)
        weights = inlier / (inlier + (1 - prior) * np.where(is_positive, positive, 1 - positive))
        fit = model.minimize(fit, weights)
    return replace(found, weights=weights, fit=fit)
