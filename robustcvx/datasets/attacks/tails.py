"""Attacks that cut off a tail of the sample (book 3.4)."""

import math

import numpy as np

from robustcvx.datasets.attacks.base import Corruption, Direction, Target
from robustcvx.datasets.attacks.marginal import Projection


def tail_removal(target: Target, *, direction: Direction = "random") -> Corruption:
    """Removes the rows lowest along a direction and adds none, so fewer than n rows remain."""
    rows = target.inliers.rows
    return Corruption(rows[:0], np.argsort(rows @ target.direction(direction))[: target.budget])


def tail_swap(target: Target, *, direction: Direction = "random") -> Corruption:
    """Moves the lowest rows to the other side, just so far that the variance is as it was.

    A Gaussian's mean moves by Θ(eps √log(1/eps)), and the covariance shows nothing.
    """
    marginal = Projection.along(target, direction)
    tail, rest = np.split(np.argsort(marginal.positions), [target.budget])
    if not (tail.size and rest.size):
        return Corruption(marginal.rows[tail], tail)
    kept, share = marginal.positions[rest], len(tail) / len(marginal.positions)
    # A point mass at `gap` from the others' mean adds share·(1 - share)·gap² to the variance.
    missing = max(marginal.positions.var() - (1 - share) * kept.var(), 0)
    gap = math.sqrt(missing / (share * (1 - share)))
    return Corruption(marginal.moved(tail, kept.mean() + gap), tail)
