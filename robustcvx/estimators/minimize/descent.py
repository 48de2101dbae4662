"""Gradient descent with a robust mean of the gradients at each step (book 7.4)."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from robustcvx.core.arrays import Array
from robustcvx.core.capped_simplex import removed_share
from robustcvx.core.checks import as_count, require_known
from robustcvx.core.estimate import Estimate, Round
from robustcvx.estimators.mean import MEAN_METHODS, robust_mean
from robustcvx.estimators.minimize.line_search import Gradient, Step
from robustcvx.estimators.minimize.objective import Fit, MinimizeProblem, Objective
from robustcvx.estimators.minimize.quasi_newton import Descent
from robustcvx.estimators.minimize.result import Minimum, minimum
from robustcvx.estimators.minimize.rows import Rows, scale_columns
from robustcvx.estimators.minimize.spread import Spread

MAX_ROUNDS = 100
_TOLERANCE = 0.1  # standard errors
_PATIENCE = 8
_NEED_SIGMA = {"adaptive_filter", "additive", "subtractive"}


def robust_descent(
    problem: MinimizeProblem, *, mean_method: str = "auto", max_rounds: int = MAX_ROUNDS
) -> Minimum:
    """Step against a robust mean of the gradients, until that mean is small (Theorem 7.15).

    If the inliers' gradients have covariance at most σ² I, a mean method with error O(σ √eps) stops
    where their mean gradient is O(σ √eps). The book's step is 1/(2B) for a known smoothness B. Ours
    is BFGS's, with the weights held fixed along each line, which gives up the bound on the number
    of steps. The result is the point of least robust gradient, and has converged if that is within
    sampling error plus √eps standard deviations.

    Args:
        mean_method: The inner step: any name in `MEAN_METHODS`. It sees each coordinate of the
            gradients scaled to a root mean square of 1, and gets sigma=1 if it needs a sigma.
        max_rounds: The most steps to take.
    """
    require_known("mean method", [mean_method], MEAN_METHODS)
    objective, max_rounds = problem.objective, as_count(max_rounds, "max_rounds")
    near, seed = ~objective.far(problem.eps), int(problem.rng.integers(2**32))
    x, weights, descent, first = objective.start, near / near.sum(), None, None
    history: list[Round] = []
    least, best, waited = math.inf, (x, weights, math.inf), 0
    for _ in range(max_rounds):
        rows = objective.gradients(Fit(x))[near]
        mean = _robust_mean(rows, weights[near], problem.eps, mean_method, seed)
        if mean.weights is not None:
            weights = np.zeros(objective.n)
            weights[near] = mean.weights
        here = Step(x, mean.value + objective.penalty_gradient(x) / near.sum())
        spread = Spread(rows, weights[near])
        # Without noise the spread vanishes with the gradient, so the first one measures progress.
        first = first or spread
        progress = first.standard_errors(here.gradient)
        size, waited = min(spread.standard_errors(here.gradient), 1e8 * progress), waited + 1
        history.append(Round(size, removed_share(weights)))
        if progress < least or size <= _TOLERANCE:
            least, best, waited = progress, (x, weights, size), 0
        if size <= _TOLERANCE or waited == _PATIENCE:
            break
        descent = descent or Descent(spread)
        step = descent.step(_frozen(objective, weights, here), here)
        if step.length == 0:
            break
        x = step.x
    x, weights, size = best
    is_small = size <= 1 + math.sqrt(problem.eps * objective.n / len(x))
    is_stopped = size <= _TOLERANCE or len(history) < max_rounds
    kept = None if mean.weights is None else weights
    return minimum(objective.restore(x), kept, is_small and is_stopped, history)


def descent_by(mean_method: str) -> Callable[..., Minimum]:
    """`robust_descent` with this inner step."""

    def method(problem: MinimizeProblem, *, max_rounds: int = MAX_ROUNDS) -> Minimum:
        return robust_descent(problem, mean_method=mean_method, max_rounds=max_rounds)

    method.__doc__ = f"Gradient descent (book 7.4), with {mean_method} as its robust mean."
    return method


def _robust_mean(rows: Rows, weights: Array, eps: float, method: str, seed: int) -> Estimate:
    """In units set by the last weights. A column that they leave empty keeps its own."""
    per_unit = Spread(rows[weights > 0], weights[weights > 0]).per_unit
    per_unit = np.where(per_unit, per_unit, 1.0)
    sigma = 1.0 if method in _NEED_SIGMA else None
    mean = robust_mean(scale_columns(rows, per_unit), eps, sigma=sigma, method=method, rng=seed)
    return replace(mean, value=mean.value / per_unit)


def _frozen(objective: Objective, weights: Array, here: Step) -> Gradient:
    """The gradient under fixed weights, shifted to agree with the robust one here."""
    used = np.flatnonzero(weights)

    def weighted(x: Array) -> Array:
        penalty = objective.penalty_gradient(x) / objective.n
        return np.asarray(weights[used] @ objective.gradients(Fit(x))[used] + penalty)

    shift = here.gradient - weighted(here.x)
    return lambda x: weighted(x) + shift
