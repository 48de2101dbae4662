"""Gradient descent with a robust mean of the gradients at each step (book 7.4)."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from robustcvx.core.arrays import Array, Mask
from robustcvx.core.capped_simplex import removed_share
from robustcvx.core.checks import as_count, as_samples
from robustcvx.core.estimate import Estimate, Round
from robustcvx.core.rows import Rows, inverse_rms, scale_columns
from robustcvx.estimators.engine.methods import Method
from robustcvx.estimators.engine.problem import MeanProblem
from robustcvx.estimators.engine.run import Engine
from robustcvx.estimators.mean import require_mean_method, robust_mean
from robustcvx.estimators.minimize.margins import MarginObjective
from robustcvx.estimators.minimize.problem import MinimizeProblem, Objective, Parameters
from robustcvx.estimators.minimize.result import Minimum, minimum
from robustcvx.relaxations.intercept import beside_intercept
from robustcvx.solvers.gradient_moment import GradientMoment
from robustcvx.solvers.line_search import Gradient, Step
from robustcvx.solvers.quasi_newton import BFGS

MAX_ROUNDS = 100
_TOLERANCE = 0.1  # standard errors
_PATIENCE = 8  # rounds; fewer would stop while the weights are still shedding a cluster
_REVERSALS = 2  # one may be only an overshoot
_STEPS, _SHRINKAGE = 5, 0.1
_NEED_SIGMA = {"adaptive_filter", "additive", "subtractive"}


def robust_descent(
    problem: MinimizeProblem, *, mean_method: Method = "filter", max_rounds: int = MAX_ROUNDS
) -> Minimum:
    """Step against a robust mean of the gradients, until that mean is small (Theorem 7.15).

    If the inliers' gradients have covariance at most σ² I, a mean method with error O(σ √eps) stops
    where their mean gradient is O(σ √eps). The book takes one step of 1/(2B) for each
    robust mean, for a known smoothness B. A robust mean costs far more than a step, so we take up
    to five of BFGS's under its weights. That gives up the bound on the number of rounds. The result
    is the point of least robust gradient, and has converged if that is within sampling error plus
    √eps standard deviations.

    Args:
        mean_method: The inner step: any name in `MEAN_METHODS`, or a driver. It sees each
            coordinate of the gradients scaled to a root mean square of 1, and gets sigma=1 if it
            needs a sigma.
        max_rounds: The most robust means to take.
    """
    require_mean_method(mean_method)
    max_rounds, seed = as_count(max_rounds, "max_rounds"), int(problem.rng.integers(2**32))
    sigma = 1.0 if isinstance(mean_method, str) and mean_method in _NEED_SIGMA else None
    mean_of = partial(robust_mean, eps=problem.eps, sigma=sigma, method=mean_method, rng=seed)
    return _descend(problem, ~problem.objective.far(problem.eps), mean_of, max_rounds)


def by_engine(problem: MinimizeProblem, engine: Engine) -> Minimum:
    """`robust_descent`, with a driver for each robust mean."""
    objective, seed = problem.objective, int(problem.rng.integers(2**32))
    near = ~objective.far(problem.eps)
    has_intercept = isinstance(objective, MarginObjective) and objective.design.has_intercept
    inner = replace(
        engine.inner(near), relaxation=beside_intercept(engine.relaxation, has_intercept)
    )

    def mean_of(rows: Rows) -> Estimate:
        rng = np.random.default_rng(seed)
        return inner.mean(MeanProblem(as_samples(rows), problem.eps, None, "subgaussian", rng))

    return _descend(problem, near, mean_of, engine.max_rounds or MAX_ROUNDS)


def _descend(
    problem: MinimizeProblem, near: Mask, mean_of: Callable[[Rows], Estimate], max_rounds: int
) -> Minimum:
    objective = problem.objective
    x, weights, bfgs, first = objective.start, near / near.sum(), None, None
    history: list[Round] = []
    least, best, waited = math.inf, (x, weights, math.inf), 0
    previous, reversals = x, 0
    for _ in range(max_rounds):
        rows = objective.gradients(Parameters(x))[near]
        mean = _robust_mean(rows, weights[near], mean_of)
        if mean.weights is not None:
            weights = np.zeros(objective.n)
            weights[near] = mean.weights
        here = Step(x, mean.value + objective.penalty_gradient(x) / near.sum())
        moment = GradientMoment(rows, weights[near])
        # Without noise the spread vanishes with the gradient, so the first one measures progress.
        first = first or moment
        progress = first.standard_errors(here.gradient)
        size = min(moment.standard_errors(here.gradient), 1e8 * progress)
        value = mean.certificate.value if mean.certificate else math.nan
        history.append(Round(value, removed_share(weights), size))
        waited += 1
        if progress < least or size <= _TOLERANCE:
            least, best, waited = progress, (x, weights, size), 0
        # Within sampling error, new weights that lead back the way we came only make x oscillate.
        reversals += bool(size <= 1 and here.gradient @ (x - previous) > 0)
        if size <= _TOLERANCE or waited == _PATIENCE or reversals == _REVERSALS:
            break
        bfgs = bfgs or BFGS(moment)
        previous, x = x, _after_steps(bfgs, _frozen(objective, weights, here), here, moment, size)
        if np.array_equal(x, previous):
            break
    x, weights, size = best
    is_small = size <= 1 + math.sqrt(problem.eps * objective.n / len(x))
    is_stopped = size <= _TOLERANCE or len(history) < max_rounds
    kept = None if mean.weights is None else weights
    return minimum(objective.restore(x), kept, is_small and is_stopped, history)


def _after_steps(
    bfgs: BFGS, gradient: Gradient, here: Step, moment: GradientMoment, size: float
) -> Array:
    """The point after a few steps, or once the gradient is a small share of `size`."""
    for _ in range(_STEPS):
        here = bfgs.step(gradient, here)
        if here.length == 0 or moment.standard_errors(here.gradient) <= _SHRINKAGE * size:
            break
    return here.x


def _robust_mean(rows: Rows, weights: Array, mean_of: Callable[[Rows], Estimate]) -> Estimate:
    """In units set by the last weights. A column that they leave empty keeps its own."""
    per_unit = inverse_rms(rows[weights > 0], weights[weights > 0])
    mean = mean_of(scale_columns(rows, per_unit))
    return replace(mean, value=mean.value / per_unit)


def _frozen(objective: Objective, weights: Array, here: Step) -> Gradient:
    """The gradient under fixed weights, shifted to agree with the robust one here."""

    def weighted(x: Array) -> Array:
        return objective.mean_gradient(x, weights) + objective.penalty_gradient(x) / objective.n

    shift = here.gradient - weighted(here.x)
    return lambda x: weighted(x) + shift
