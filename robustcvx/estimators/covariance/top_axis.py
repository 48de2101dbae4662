"""The filter of exercise 4.1, which tests only the axis that it would return."""

import math

import numpy as np

from robustcvx.core.arrays import Array
from robustcvx.core.moments import principal_axes
from robustcvx.core.univariate import bulk_variance
from robustcvx.drivers import Search, universal_filter
from robustcvx.estimators.mean.driven import MAX_ROUNDS, budget_left, near_rows
from robustcvx.estimators.mean.problem import MeanProblem
from robustcvx.relaxations import Separation, Spectral

_STANDARD_ERRORS = 5


class _TopAxis(Spectral):
    """One cut a round: the target is the top axis's own, and says nothing about the others."""

    def separate(self, centered: Array, weights: Array, level: float) -> Separation:
        return super().separate(centered, weights, math.inf)


def top_axis_weights(X: Array, eps: float, rng: np.random.Generator) -> Array:
    """Weights whose top variance is within a factor 1 + O(eps) of the bulk's along that axis."""
    problem = MeanProblem(X, eps, None, "subgaussian", rng)
    frame, near = near_rows(problem)

    def target(centered: Array, weights: Array) -> float:
        along = centered @ principal_axes(centered, weights)[1][:, 0]
        return bulk_variance(along) * (1 + eps + _STANDARD_ERRORS / math.sqrt(len(X)))

    budget = budget_left(problem.wide_budget, near)
    search = Search(frame.standardized(X[near]), _TopAxis(), target, eps, budget, rng, MAX_ROUNDS)
    universal_filter(search)
    weights = np.zeros(len(X))
    weights[near] = search.best.weights
    return weights
