"""Gradient descent with a robust mean of the gradients at each step (book 7.4)."""

import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from robustcvx.core.arrays import Array
from robustcvx.core.capped_simplex import removed_share
from robustcvx.core.checks import as_count, require_known
from robustcvx.core.estimate import Round
from robustcvx.estimators.mean import MEAN_METHODS, robust_mean
from robustcvx.estimators.minimize.line_search import Gradient, Step
from robustcvx.estimators.minimize.objective import Fit, MinimizeProblem, Objective
from robustcvx.estimators.minimize.quasi_newton import Descent
from robustcvx.estimators.minimize.result import Minimum, minimum
from robustcvx.estimators.minimize.rows import scale_columns
from robustcvx.estimators.minimize.spread import Spread

_TOLERANCE = 0.1  # standard errors
_PATIENCE = 8


def robust_descent(
    problem: MinimizeProblem,
    *,
    mean_method: str = "auto",
    mean_options: Mapping[str, Any] | None = None,
    max_rounds: int = 200,
) -> Minimum:
    """Algorithm Gradient-Descent, whose oracle is a robust mean (Theorem 7.15)."""
    require_known("mean method", [mean_method], MEAN_METHODS)
    objective, max_rounds = problem.objective, as_count(max_rounds, "max_rounds")
    near = np.flatnonzero(~objective.far(problem.eps))
    x, history, descent = objective.start, [], None
    best: tuple[float, Array, Array] = (math.inf, x, np.ones(objective.n))
    for _ in range(max_rounds):
        rows = objective.gradients(Fit(x))[near]
        per_unit = Spread(rows, np.ones(len(near))).per_unit
        mean = robust_mean(
            scale_columns(rows, per_unit),
            problem.eps,
            method=mean_method,
            rng=0,
            **(mean_options or {}),
        )
        weights = np.zeros(objective.n)
        weights[near] = 1 / len(near) if mean.weights is None else mean.weights
        spread = Spread(rows, weights[near])
        gradient = (
            mean.value / np.where(per_unit, per_unit, 1)
            + objective.penalty_gradient(x) / objective.n
        )
        size = spread.standard_errors(gradient)
        history.append(Round(size, removed_share(weights)))
        best = min(best, (size, x, weights), key=lambda entry: entry[0])
        if size <= _TOLERANCE or min(r.value for r in history[-_PATIENCE:]) > best[0]:
            break
        descent = descent or Descent(spread)
        x = descent.step(_frozen(objective, weights, x, gradient), Step(x, gradient)).x
    return minimum(objective.restore(best[1]), best[2], best[0] <= 2, history)


def descent_by(mean_method: str) -> Callable[..., Minimum]:
    """`robust_descent` with one mean method."""

    def method(
        problem: MinimizeProblem,
        *,
        mean_options: Mapping[str, Any] | None = None,
        max_rounds: int = 200,
    ) -> Minimum:
        return robust_descent(
            problem, mean_method=mean_method, mean_options=mean_options, max_rounds=max_rounds
        )

    method.__doc__ = f"Gradient descent on `robust_mean(gradients, method={mean_method!r})`."
    return method


def _frozen(objective: Objective, weights: Array, x: Array, gradient: Array) -> Gradient:
    """The gradient under fixed weights, shifted to agree with the robust one at x."""
    used = np.flatnonzero(weights)

    def weighted(point: Array) -> Array:
        penalty = objective.penalty_gradient(point) / objective.n
        return np.asarray(weights[used] @ objective.gradients(Fit(point))[used] + penalty)

    shift = gradient - weighted(x)
    return lambda point: weighted(point) + shift
