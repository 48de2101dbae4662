"""Attacks from published experiments, as the authors' code has them, set about the true mean."""

import math

import numpy as np

from robustcvx.datasets.attacks.base import Corruption, Target
from robustcvx.datasets.attacks.clusters import cluster, none
from robustcvx.datasets.options import Count

BATCH_GROWTH = 1.1


def being_robust(target: Target) -> Corruption:
    """Diakonikolas et al., "Being Robust Can Be Practical": half on a cube, half at one point.

    With their mean of all ones, the cube is {0, 1}^d and the point is (12, -2, 0, …, 0).
    """
    rows = np.zeros((target.budget, target.d))
    half = target.budget // 2
    rows[:half] = target.rng.integers(0, 2, (half, target.d))
    rows[half:, :2] = (12, -2)[: target.d]
    return Corruption(target.place(rows - 1))


def quantum_entropy(target: Target, *, count: Count = 3) -> Corruption:
    """Dong, Hopkins and Li: tight pairs of clusters at ±√(count/eps) on `count` coordinates.

    Each pair is 1.1 times the size of the one before, and there are at most d. The pairs
    cancel in the mean, so this tests outlier scores more than estimates.
    """
    if target.budget == 0:
        return none(target)
    count = min(count, target.d)
    sizes = BATCH_GROWTH ** np.arange(1 - count, 1)
    rows = np.arange(target.budget)
    coordinates = np.searchsorted(np.cumsum(sizes) / sizes.sum(), (rows + 0.5) / target.budget)
    offsets = 0.1 * target.noise()
    offsets[rows, coordinates] += (-1) ** rows * math.sqrt(count / target.eps)
    return Corruption(target.place(offsets))


def anderson_phillips(target: Target) -> Corruption:
    """Anderson and Phillips' main attack: N(μ + √d·v, I/10) for a random unit vector v."""
    return cluster(target, distance=math.sqrt(target.d), spread=math.sqrt(0.1))
