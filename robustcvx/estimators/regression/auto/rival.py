"""Outliers that follow a linear model of their own, which crosses or nears the inliers'."""

import math

import numpy as np

from robustcvx.core.arrays import Array, Mask
from robustcvx.core.univariate import lower_quantile
from robustcvx.drivers.density.normality import FIXED_DIRECTION, misfit
from robustcvx.estimators.regression.auto.agreement import movement
from robustcvx.estimators.regression.design import RESOLUTION
from robustcvx.estimators.regression.fit import Fit

_ROWS_PER_PARAMETER = 3
_EXPLAINED = 0.6  # of the trimmed rows' squared residuals
_LARGEST_TAIL = 0.25
_MAX_STEPS = 40
_SETTLED = 0.3  # standard errors
_SLACK = 1.25  # times eps


def without_rival(fit: Fit, eligible: Mask, eps: float) -> Fit:
    """If the trimmed rows lie on a plane, weight each row by its chance of not belonging to it.

    Trimming leaves the rival's rows where the planes are near, and they all pull one way. This is
    EM for two Gaussian regressions. It is kept only if the inliers' residuals end up Gaussian,
    since two planes also fit skewed noise.
    """
    trimmed = eligible & ((fit.weights == 0) | _skewed_side(fit, eps))
    if trimmed.sum() < _ROWS_PER_PARAMETER * len(fit.hessian) + 10:
        return fit
    rival = Fit(fit.design, trimmed)
    if _variance(rival) > (1 - _EXPLAINED) * np.mean(fit.residuals[trimmed] ** 2):
        return fit
    main = fit.reweighted(eligible & ~trimmed)
    both = main.products + rival.products
    for _ in range(_MAX_STEPS):
        odds = np.exp(np.clip(_log_density(rival) - _log_density(main), -40, 40))
        # Rounded, so that a step costs a product over the doubtful rows only.
        weights = np.where(eligible, np.round(1 / (1 + odds), 2), 0)
        if weights.sum() <= eligible.sum() / 2 or np.sum(eligible - weights) <= len(fit.hessian):
            return fit
        before, main = main, main.reweighted(weights)
        rival = Fit(fit.design, eligible - weights, both - main.products)
        if movement(before, main) < _SETTLED * math.sqrt(_variance(main)):
            break
    is_affordable = rival.weights.sum() <= _SLACK * eps * len(eligible)
    deviates = main.residuals / math.sqrt(_variance(main))
    is_gaussian = misfit(deviates[None], main.weights)[0] <= FIXED_DIRECTION
    return main if is_affordable and is_gaussian else fit


def _skewed_side(fit: Fit, eps: float) -> Mask:
    """If the kept residuals are skewed, as a near and parallel plane leaves them, the long tail."""
    kept = fit.residuals[fit.weights > 0] / math.sqrt(_variance(fit))
    skew = float(np.sum(kept * (kept * kept - 3))) / math.sqrt(6 * len(kept))
    if skew**2 <= FIXED_DIRECTION:
        return np.zeros(len(fit.weights), dtype=bool)
    values = np.sign(skew) * fit.residuals
    return np.asarray(values > lower_quantile(values, 1 - min(eps, _LARGEST_TAIL)))


def _variance(fit: Fit) -> float:
    freedom = max(fit.weights.sum() - fit.parameters, 1)
    return max(float(fit.weights @ fit.residuals**2 / freedom), RESOLUTION**2)


def _log_density(fit: Fit) -> Array:
    variance = _variance(fit)
    return math.log(fit.weights.sum() / math.sqrt(variance)) - fit.residuals**2 / (2 * variance)
