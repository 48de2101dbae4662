"""Subspace isotropic filtering (book 5.3.2)."""

import math

import numpy as np

from robustcvx.core.arrays import Array
from robustcvx.core.moments import principal_axes, squared_norms
from robustcvx.estimators.lists.known_sigma import in_each_ball, likely_an_inlier, tail_width
from robustcvx.estimators.lists.problem import ListProblem
from robustcvx.estimators.lists.reduction import TAIL, supported, thinned

_C = 4.0  # the least constant at which the inliers' mean score is half of everyone's


def sift(problem: ListProblem) -> Array:
    """Filter until few axes have large variance, and list random rows projected onto those.

    The error is O(sigma/√alpha) with no assumption beyond bounded covariance, which is optimal.
    The LP of 5.3.3 drops candidates that the data doesn't support, and the rest are thinned
    to 2/alpha.
    """

    def decode(X: Array, alpha: float) -> Array:
        mean, axes = wide_subspace(X, alpha)
        along = (X - mean) @ axes
        drawn = along[likely_an_inlier(len(X), alpha, problem.rng)]
        radius = tail_width(problem, TAIL * alpha / 2) + math.sqrt(axes.shape[1])
        if not axes.size:
            return np.asarray(mean[None])
        return np.asarray(mean + supported(along, drawn, alpha, radius) @ axes.T)

    found = in_each_ball(problem, "sift", decode)
    return thinned(found, problem.required_sigma("sift") / 2, problem.longest_list)


def wide_subspace(X: Array, alpha: float) -> tuple[Array, Array]:
    """A point and O(1/alpha) axes whose span passes near the inliers' mean (Proposition 5.26)."""
    weights: Array = np.full(len(X), 1 / len(X))
    while True:
        mass = weights.sum()
        mean = weights @ X / mass
        variances, axes = principal_axes(X - mean, weights / mass)
        wide = variances > _C / math.sqrt(mass)
        if wide.sum() < _C * math.sqrt(mass) / alpha or mass < alpha**2:
            return mean, axes[:, wide]
        scores = squared_norms((X - mean) @ (axes[:, wide] / np.sqrt(variances[wide])))
        weights = weights * (1 - scores / scores[weights > 0].max()).clip(0)
        if not weights.any():
            return mean, axes[:, wide]
