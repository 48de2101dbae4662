"""Attacks on a covariance. Their lengths are Mahalanobis ones, so conditioning doesn't matter."""

import numpy as np

from robustcvx.core.arrays import Array
from robustcvx.datasets.attacks.base import NO_ROWS, Corruption, Target
from robustcvx.datasets.laws.normal import random_axes
from robustcvx.datasets.options import Count, Length


def white_cluster(target: Target, *, distance: Length = 3.0, spread: Length = 1.0) -> Corruption:
    """A cluster of the inliers' shape, `spread` times as wide, `distance` deviations away."""
    return _unwhitened(target, distance * target.direction() + spread * target.noise())


def at_the_mean(target: Target) -> Corruption:
    """Copies of the true mean, which shrink the covariance: "Being Robust"'s isotropic case."""
    return Corruption(target.place(np.zeros((target.budget, target.d))))


def white_scales(target: Target, *, count: Count = 20, farthest: Length = 1e6) -> Corruption:
    """`count` tight clusters in random directions, from 2 deviations out to `farthest`."""
    distances = np.geomspace(2, max(farthest, 2), count)
    centers = np.array([distance * target.direction() for distance in distances])
    return _unwhitened(target, centers[np.arange(target.budget) % count] + 0.1 * target.noise())


def stretch(
    target: Target, *, count: Count = 1, spread: Length = 3.0, rest: Length = 1.0
) -> Corruption:
    """Centred rows, `spread` deviations wide in `count` random directions and `rest` in others."""
    axes, noise = random_axes(target.rng, min(count, target.d), target.d), target.noise()
    return _unwhitened(target, rest * noise + (spread - rest) * noise @ axes.T @ axes)


def skewed_box(target: Target) -> Corruption:
    """A lattice box with one long side, turned at random: the skewed case of "Being Robust".

    Half the coordinates are 0.5·U{-1,0,1}, one is U{-100,…,100}, and the rest 0.8·U{-2,…,2}.
    """
    is_narrow = np.arange(target.d) < target.d // 2
    half_width, step = np.where(is_narrow, 1, 2), np.where(is_narrow, 0.5, 0.8)
    half_width[-1], step[-1] = 100, 1
    box = step * target.rng.integers(-half_width, half_width + 1, (target.budget, target.d))
    return Corruption(target.inliers.mean + box @ random_axes(target.rng, target.d, target.d))


def europe_box(target: Target) -> Corruption:
    """Half the coordinates U{0,1,2}/24, half U{2,3}/24: the noise "Being Robust" adds to Europe.

    It keeps every clean row, and is turned as they were.
    """
    is_low = np.arange(target.d) < target.d // 2
    shape, rotation = (target.room, target.d), target.inliers.rotation
    box = target.rng.integers(np.where(is_low, 0, 2), np.where(is_low, 3, 4), shape) / 24
    return Corruption(box if rotation is None else box @ rotation, NO_ROWS)


def _unwhitened(target: Target, offsets: Array) -> Corruption:
    variances, axes = np.linalg.eigh(target.inliers.covariance())
    return Corruption(target.inliers.mean + offsets * np.sqrt(np.maximum(variances, 0)) @ axes.T)
