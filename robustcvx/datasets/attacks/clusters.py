"""Attacks that put all their outliers in one place."""

import math

import numpy as np

from robustcvx.datasets.attacks.base import Corruption, Direction, Target
from robustcvx.datasets.options import Length


def none(target: Target) -> Corruption:
    """No outliers. Methods are still told eps, so this shows what their caution costs."""
    return Corruption(target.inliers.rows[:0])


def cluster(
    target: Target, *, distance: Length = 3.0, spread: Length = 1.0, direction: Direction = "random"
) -> Corruption:
    """A round Gaussian cluster at `distance` from the mean."""
    center = distance * target.direction(direction)
    return Corruption(target.place(center + spread * target.noise()))


def point_mass(
    target: Target, *, distance: Length = 3.0, direction: Direction = "random"
) -> Corruption:
    """Copies of one point at `distance` from the mean."""
    return cluster(target, distance=distance, spread=0, direction=direction)


def shell(target: Target, *, direction: Direction = "random") -> Corruption:
    """A tight cluster at the inliers' own distance from the mean, √d, which pruning misses."""
    radius = math.sqrt(target.d)
    offsets = radius * target.direction(direction) + 0.1 * target.noise()
    offsets *= radius / np.linalg.norm(offsets, axis=1, keepdims=True)
    return Corruption(target.place(offsets))
