"""Regression as a sequence of robust means (book 7.2)."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from robustcvx.core.arrays import Array
from robustcvx.core.capped_simplex import removed_share
from robustcvx.core.checks import as_count, require_known
from robustcvx.core.estimate import Estimate, Round
from robustcvx.core.linear import LinearEstimate
from robustcvx.core.univariate import bulk_variance
from robustcvx.estimators.mean.api import MEAN_METHODS, robust_mean
from robustcvx.estimators.regression.design import RESOLUTION
from robustcvx.estimators.regression.problem import RegressionProblem

MAX_ROUNDS = 20
_FAR_SPREAD = math.sqrt(2)  # along β's error, the gradients have up to twice the variance (7.2.1)
_NEAR = 0.2  # of the residuals' scale; after so short a step the gradients are nearly white (7.2.3)
_SLACK = 1.05  # for the error in that scale
_SETTLED = 0.5  # of the sampling error


def reduction(
    problem: RegressionProblem, *, mean_method: str = "filter", max_rounds: int = MAX_ROUNDS
) -> LinearEstimate:
    """Add a robust mean of residual·x to β, and repeat on the new residuals (book 7.2).

    For white features that mean is β's error, and its spread is about the residuals'. So each round
    shrinks the error by O(√eps), down to O(σ eps log(1/eps)) for Gaussian data (Theorem 7.2).

    The book knows the features' covariance and σ. We whiten with the weights of the last round, at
    first with those of the default mean estimator on the features, and estimate the residuals'
    scale. The theorem covers neither, so the result is not certified.

    Args:
        mean_method: The inner step: any name in `MEAN_METHODS`.
        max_rounds: The most steps to take.
    """
    require_known("mean method", [mean_method], MEAN_METHODS)
    max_rounds = as_count(max_rounds, "max_rounds")
    design = problem.design
    inner = partial(robust_mean, eps=problem.eps, rng=problem.rng)
    features = design.features[design.near]
    fit = problem.fit(_kept_shares(problem, inner(features)))
    coefficients, history = fit.coefficients, []
    sampling = math.sqrt(len(coefficients) / len(features))
    # The gradients' kurtosis is three times a Gaussian's, so their sample spreads more.
    near_spread = _SLACK * (1 + math.sqrt(3) * sampling) / (1 + sampling)
    spread = _FAR_SPREAD * near_spread
    for _ in range(max_rounds if fit.whitener.size else 0):
        residuals = design.residuals(coefficients)[design.near]
        scale = math.hypot(np.median(residuals), math.sqrt(bulk_variance(residuals)))
        scale = max(scale, problem.noise or RESOLUTION)
        white = features @ fit.whitener * math.sqrt(fit.weights.sum())
        mean = inner(white * (residuals / scale)[:, None], sigma=spread, method=mean_method)
        gradient = fit.hessian @ fit.whitener @ mean.value * scale / math.sqrt(fit.weights.sum())
        fit = fit if mean.weights is None else fit.reweighted(_kept_shares(problem, mean))
        step = fit.solve(fit.weights.sum() * gradient - design.penalty * coefficients)
        coefficients = coefficients + step
        history.append(Round(float(scale * design.units[-1]), removed_share(fit.weights)))
        length = math.sqrt(max(step @ fit.hessian @ step, 0) / fit.weights.sum()) / scale
        if spread == near_spread and length <= _SETTLED * sampling:
            break
        spread = near_spread if length <= _NEAR else _FAR_SPREAD * near_spread
    estimate = problem.estimate(fit, coefficients)
    has_weights = not history or mean.weights is not None
    return replace(
        estimate, weights=estimate.weights if has_weights else None, history=tuple(history)
    )


def reduction_by(mean_method: str) -> Callable[..., LinearEstimate]:
    """The reduction with this inner step."""

    def method(problem: RegressionProblem, *, max_rounds: int = MAX_ROUNDS) -> LinearEstimate:
        return reduction(problem, mean_method=mean_method, max_rounds=max_rounds)

    method.__doc__ = f"The reduction to robust means (book 7.2), with {mean_method} as its step."
    return method


def _kept_shares(problem: RegressionProblem, mean: Estimate) -> Array:
    """The weights of a mean of the near rows, as the share of each row of X that is kept."""
    assert mean.weights is not None
    shares = np.zeros(len(problem.y))
    shares[problem.design.near] = mean.weights / mean.weights.max()
    return shares
