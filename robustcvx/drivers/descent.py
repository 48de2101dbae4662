"""Projected gradient descent on the weights."""

import numpy as np

from robustcvx.core.arrays import Array
from robustcvx.core.capped_simplex import make_feasible, trimmed_score
from robustcvx.drivers.filter import first_weights
from robustcvx.drivers.search import Search

_GAIN = 0.9  # of the fall that a step of infinite length would bring
_MAX_DOUBLINGS = 40


def descent(search: Search) -> None:
    """Descend on the relaxation's value over the capped simplex (book 3.5).

    The value isn't convex in the weights, but each local minimum is good (Theorem 3.20), and a
    witness's scores are its gradient. The book leaves the descent method open. We smooth the
    gradient by mixing the violated witnesses, and project the sum of all steps so far, so that rows
    dropped for one witness stay dropped for the next. No fixed step suits outliers at many scales,
    so each is doubled until it has most of its possible gain. The error bound depends only on the
    final weights, and is unchanged.
    """
    weights = first_weights(search)
    position = weights - 1
    while (violation := search.check(weights)) and search.budget > 0:
        gradient = violation.blended_scores()
        value, least = violation.weights @ gradient, trimmed_score(gradient, search.budget)
        if value <= least * (1 + 1e-9):
            return
        step = gradient / gradient.max()
        for _ in range(_MAX_DOUBLINGS):
            step *= 2
            weights = project(position - step, search.budget)
            if weights @ gradient <= value - _GAIN * (value - least):
                break
        position -= step


def project(shares: Array, eps: float) -> Array:
    """The feasible weights nearest to `shares`, which are in units of the cap."""
    n = len(shares)
    # The sum of clip(shares + lift, 0, 1) is piecewise linear in the lift, with two knots a row.
    knots = np.concatenate([-shares, 1 - shares])
    order = np.argsort(knots)
    slopes = np.cumsum(np.where(order < n, 1, -1))[:-1]
    sums = np.concatenate([[0], np.cumsum(slopes * np.diff(knots[order]))])
    lifted = np.clip(shares + np.interp((1 - eps) * n, sums, knots[order]), 0, 1)
    return make_feasible(lifted / ((1 - eps) * n), eps, -shares)
