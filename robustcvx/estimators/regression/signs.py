"""Regression as robust means of sub-Gaussian rows (book exercise 7.3)."""

import math

import numpy as np
from numpy.typing import ArrayLike

from robustcvx.core.arrays import Array
from robustcvx.core.checks import as_samples
from robustcvx.core.errors import InputError
from robustcvx.core.linear import LinearEstimate
from robustcvx.estimators.covariance import robust_covariance
from robustcvx.estimators.engine.alternation import MAX_FITS
from robustcvx.estimators.engine.methods import Method
from robustcvx.estimators.mean import first_step, robust_mean
from robustcvx.estimators.regression.design import RESOLUTION
from robustcvx.estimators.regression.problem import RegressionProblem
from robustcvx.estimators.regression.reduction import GradientSteps, residual_scales
from robustcvx.estimators.regression.ridge import inverse_root


def residual_signs(
    problem: RegressionProblem,
    *,
    covariance: ArrayLike | None = None,
    mean_method: Method = "filter",
    max_rounds: int = MAX_FITS,
) -> LinearEstimate:
    """From `reduction`'s fit, step by a robust mean of sign(residual)·x (book exercise 7.3).

    The rows residual·x have exponential tails, which cost O(σ eps log(1/eps)). The exercise gets
    Gaussian rows, and O(σ eps √log(1/eps)), by rejection sampling on the residual. We multiply by
    its sign instead, which discards no row. For white Gaussian features the product is sub-Gaussian
    with second moment I, and its mean is √(2/π) times β's error over the residuals' deviation. So
    the same bound holds.

    The answer is not a weighted least squares fit, and on clean data its error is √(π/2) times as
    large.

    Args:
        covariance: The clean features', shape (d, d), which the book knows. Without it we use
            `robust_covariance`, whose guarantee needs well over d² rows.
        mean_method: The inner step: any name in `MEAN_METHODS`, or a driver. The features'
            moments are the filter's, unless this is "auto".
        max_rounds: The most steps to take, in `reduction` and again here.
    """
    design, steps = problem.design, GradientSteps(problem, mean_method, max_rounds)
    moment = _second_moment(problem, steps.features, covariance, first_step(mean_method))
    whitener, penalty = inverse_root(moment)[0], design.penalty / len(steps.features)
    root, white = inverse_root(moment + np.diag(penalty))[0], steps.features @ whitener
    steps.by_residuals()
    for _ in range(max_rounds if whitener.size else 0):
        residuals = design.residuals(steps.coefficients)[design.near, None]
        (scale,) = residual_scales(residuals, RESOLUTION)
        mean = steps.robust_mean(np.sign(residuals) * white, 1.0, scale)
        gradient = moment @ whitener @ mean * scale * math.sqrt(math.pi / 2)
        step = (gradient - penalty * steps.coefficients) @ root
        steps.coefficients = steps.coefficients + root @ step
        if steps.is_settled(float(np.linalg.norm(step)), scale):
            break
    return steps.estimate()


def _second_moment(
    problem: RegressionProblem, features: Array, covariance: ArrayLike | None, method: str
) -> Array:
    """E[x xᵀ] of the inliers. Whitened by the sample's own, any signs would pass the test."""
    d, width = problem.X.shape[1], problem.design.width
    columns, eps, rng = features[:, :width], problem.eps, problem.rng
    if covariance is None:
        found = robust_covariance(columns, eps, method=method, rng=rng)
        mean, spread = found.location, found.value
    else:
        spread, units = as_samples(covariance, "covariance"), problem.design.units[:d]
        if spread.shape != (d, d) or width != d:
            raise InputError(
                f"covariance must have shape {(d, d)}, and X at least as many rows as columns; "
                f"their shapes are {spread.shape} and {problem.X.shape}."
            )
        spread = spread / units / units[:, None]
        mean = robust_mean(columns, eps, covariance=spread, method=method, rng=rng).value
    mean = np.append(mean, np.ones(int(problem.fit_intercept)))
    return np.asarray(np.pad(spread, (0, len(mean) - width)) + np.outer(mean, mean))
