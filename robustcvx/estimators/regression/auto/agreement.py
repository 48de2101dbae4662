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


def readmitted(core: Fit, groups: list[Mask], noise: Noise) -> tuple[Fit, list[Mask]]:
    """Take back, in order, each group's plausible rows if they agree. Also returns the rejected."""
    fit, rejected = core, []
    for group in groups:
        rows, plausible = np.flatnonzero(group), group.copy()
        plausible[rows] = fit.surprises(rows) <= noise.cut
        joined = fit.reweighted((fit.weights > 0) | plausible)
        if not agrees(fit, joined, noise):
            rejected.append(group)
            continue
        fit = joined
        if plausible.sum() < group.sum() / 2:  # or the rest would creep back one by one
            rejected.append(group & ~plausible)
    return fit, rejected


def movement(before: Fit, after: Fit) -> float:
    """How far the predictions of the first fit's rows move, in Euclidean length."""
    step = after.coefficients - before.coefficients
    return math.sqrt(max(float(step @ before.hessian @ step), 0.0))
