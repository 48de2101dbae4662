"""Whether a group of rows agrees with the fit to the others."""

import math

import numpy as np

from robustcvx.core.arrays import Mask
from robustcvx.core.univariate import NORMAL, chi_square_quantile
from robustcvx.estimators.regression.auto.noise import Noise, student_deviates
from robustcvx.estimators.regression.fit import Fit

_CONFIDENCE = 0.995


def agrees(without: Fit, joined: Fit, noise: Noise) -> bool:
    """Whether the added rows move the others' predictions no more than inliers' noise would.

    This is Cook's distance for a group. For inliers it is Σ λⱼ χ², where λⱼ is their share of the
    information along axis j, and Satterthwaite's approximation gives its quantile. It sees a
    cluster that the joined fit passes through, and passes a category that has its own coefficient.
    """
    shares = joined.whitener.T @ (joined.hessian - without.hessian) @ joined.whitener
    total, squares = float(shares.trace()), float(np.sum(shares**2))
    if total <= 1e-9:
        return True
    quantile = squares / total * chi_square_quantile(_CONFIDENCE, total**2 / squares)
    deviate = np.array(NORMAL.inv_cdf(_CONFIDENCE))
    uncertainty = student_deviates(deviate, noise.freedom) / deviate
    return bool(movement(without, joined) <= noise.scale * uncertainty * math.sqrt(quantile))


def movement(before: Fit, after: Fit) -> float:
    """How far the predictions of the first fit's rows move, in Euclidean length."""
    step = after.coefficients - before.coefficients
    return math.sqrt(max(step @ before.hessian @ step, 0.0))


def discord(fit: Fit, group: Mask) -> float:
    """A cheap stand-in, to rank groups by: the shift that the group's own intercept would explain.

    In the residuals' units. It is infinite if the fit leaves out much of the group already.
    """
    members = np.flatnonzero(group & (fit.weights > 0))
    if len(members) <= 0.8 * group.sum():
        return math.inf
    explained = fit.design.features[members].sum(axis=0) @ fit.whitener
    free = max(len(members) - explained @ explained, 1e-9 * len(members))
    return float(abs(fit.residuals[members].sum()) / math.sqrt(free))
