"""Attacks in many batches, which cost a filter that finds one batch a round many rounds."""

import math

import numpy as np

from robustcvx.core.arrays import Array
from robustcvx.core.errors import InputError
from robustcvx.datasets.attacks.base import Corruption, Target
from robustcvx.datasets.laws.normal import random_axes
from robustcvx.datasets.options import Count, Length


def many_directions(
    target: Target, *, count: Count = 10, distance: Length | None = None, spread: Length = 0.0
) -> Corruption:
    """Equal batches along `count` orthogonal directions, by default at distance √d (book 3.3).

    The book takes the sample's top eigenvectors. These directions are random, and at most d.
    """
    radius = math.sqrt(target.d) if distance is None else distance
    axes = random_axes(target.rng, min(count, target.d), target.d)
    return _in_batches(target, radius * axes, spread)


def many_scales(
    target: Target,
    *,
    count: Count = 20,
    nearest: Length = 3.0,
    farthest: Length = 1e6,
    spread: Length = 1.0,
    aligned: bool = False,
) -> Corruption:
    """Equal batches at `count` distances in geometric progression, each hiding the nearer ones.

    Each has a random direction of its own, unless they are `aligned`.
    """
    if not 0 < nearest <= farthest:
        raise InputError(f"It needs 0 < nearest <= farthest; got {nearest}, {farthest}.")
    batches = max(1, min(count, target.budget))
    directions = np.array([target.direction() for _ in range(1 if aligned else batches)])
    distances = np.geomspace(nearest, farthest, batches)
    return _in_batches(target, distances[:, None] * directions, spread)


def _in_batches(target: Target, centers: Array, spread: float) -> Corruption:
    batch = np.arange(target.budget) % len(centers)
    return Corruption(target.place(centers[batch] + spread * target.noise()))
