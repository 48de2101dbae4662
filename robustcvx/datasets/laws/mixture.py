"""Mixtures of Gaussians."""

import math
from typing import Annotated

import numpy as np
from pydantic import Field

from robustcvx.core.arrays import Array
from robustcvx.datasets.laws.base import Inliers
from robustcvx.datasets.laws.normal import random_axes
from robustcvx.datasets.options import Count, Length

Ratio = Annotated[float, Field(ge=1, allow_inf_nan=False)]


def mixture(
    rng: np.random.Generator,
    *,
    n: Count,
    d: Count,
    components: Count,
    separation: Length = 8.0,
    imbalance: Ratio = 1.0,
) -> Inliers:
    """A mixture of N(μⱼ, I), with means at least `separation` apart (book 5.4).

    Args:
        components: The number of Gaussians.
        separation: The least distance between two means.
        imbalance: The largest share over the smallest. The shares fall by equal ratios.
    """
    centers = rng.standard_normal(d) + separation * separated_points(rng, components, d)
    shares = _shares(components, imbalance)
    labels = rng.choice(components, n, p=shares)
    mean = shares @ centers

    def covariance() -> Array:
        return np.asarray(np.eye(d) + (centers - mean).T * shares @ (centers - mean))

    rows = centers[labels] + rng.standard_normal((n, d))
    return Inliers(rows, mean, 1.0, covariance, centers=centers, labels=labels)


def pancakes(
    rng: np.random.Generator,
    *,
    n: Count,
    d: Count,
    components: Count = 3,
    separation: Length = 8.0,
    imbalance: Ratio = 1.0,
    condition: Ratio = 10.0,
) -> Inliers:
    """Parallel pancakes: Gaussians on a line, each thin along it, under a random linear map.

    Before the map the mixture's covariance is I, so its principal axes don't reveal the line.

    Args:
        separation: The distance between neighbours, in their deviations along the line.
        imbalance: The largest share over the smallest.
        condition: The map's condition number.
    """
    shares = _shares(components, imbalance)
    centers, deviations = np.zeros((components, d)), np.ones((components, d))
    places = separation * (np.arange(components) - shares @ np.arange(components))
    deviations[:, 0] = 1 / math.sqrt(1 + shares @ places**2)
    centers[:, 0] = places * deviations[:, 0]
    return _mapped(rng, n, shares, centers, deviations[:, None] * np.eye(d), condition)


def concentric(
    rng: np.random.Generator,
    *,
    n: Count,
    d: Count,
    components: Count = 2,
    ratio: Ratio = 4.0,
    imbalance: Ratio = 1.0,
    condition: Ratio = 10.0,
) -> Inliers:
    """Gaussians with one centre, each wide along its own random half of the axes, under a map.

    Args:
        ratio: A component's wide deviation over its narrow one.
        imbalance: The largest share over the smallest.
        condition: The random linear map's condition number.
    """
    deviations = np.where(np.arange(d) < d / 2, ratio, 1.0)[:, None]
    factors = np.array([deviations * random_axes(rng, d, d) for _ in range(components)])
    shares = _shares(components, imbalance)
    return _mapped(rng, n, shares, np.zeros((components, d)), factors, condition)


def _shares(components: int, imbalance: float) -> Array:
    shares = np.geomspace(imbalance, 1, components)
    return np.asarray(shares / shares.sum())


def _mapped(
    rng: np.random.Generator,
    n: int,
    shares: Array,
    centers: Array,
    factors: Array,
    condition: float,
) -> Inliers:
    """The centred mixture of N(centersⱼ, factorsⱼᵀ factorsⱼ), mapped and shifted at random."""
    d = centers.shape[1]
    matrix = random_axes(rng, d, d) * np.geomspace(1, condition, d) @ random_axes(rng, d, d)
    centers, factors, mean = centers @ matrix, factors @ matrix, rng.standard_normal((d,))
    labels, rows = rng.choice(len(shares), n, p=shares), rng.standard_normal((n, d))
    for j, factor in enumerate(factors):
        rows[labels == j] = mean + centers[j] + rows[labels == j] @ factor
    covariance = centers.T * shares @ centers + np.tensordot(shares, factors.mT @ factors, 1)
    scale = math.sqrt(np.trace(covariance) / d)
    return Inliers(rows, mean, scale, covariance.copy, centers=mean + centers, labels=labels)


def separated_points(rng: np.random.Generator, count: int, d: int) -> Array:
    """Points at least 1 apart, the first at 0: a regular simplex if it fits, or else a grid."""
    if count <= d:
        corners = random_axes(rng, count, d) / math.sqrt(2)
        return np.asarray(corners - corners[0])
    used = min(d, count.bit_length())
    side = math.ceil(count ** (1 / used) - 1e-9)
    grid = np.column_stack(np.unravel_index(np.arange(count), (side,) * used))
    return np.asarray(grid @ random_axes(rng, used, d))
