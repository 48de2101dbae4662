"""Mixtures of round Gaussians."""

import math
from typing import Annotated

import numpy as np
from pydantic import Field

from robustcvx.core.arrays import Array
from robustcvx.datasets.laws.base import Inliers
from robustcvx.datasets.laws.normal import random_axes
from robustcvx.datasets.options import Count, Length


def mixture(
    rng: np.random.Generator,
    *,
    n: Count,
    d: Count,
    components: Count,
    separation: Length = 8.0,
    imbalance: Annotated[float, Field(ge=1, allow_inf_nan=False)] = 1.0,
) -> Inliers:
    """A mixture of N(μⱼ, I), with means at least `separation` apart (book 5.4).

    Args:
        rng: The source of randomness.
        n: The number of rows.
        d: The number of columns.
        components: The number of Gaussians.
        separation: The least distance between two means.
        imbalance: The largest share over the smallest. The shares fall by equal ratios.
    """
    centers = rng.standard_normal(d) + separation * separated_points(rng, components, d)
    shares = np.geomspace(imbalance, 1, components)
    shares /= shares.sum()
    labels = rng.choice(components, n, p=shares)
    mean = shares @ centers

    def covariance() -> Array:
        return np.asarray(np.eye(d) + (centers - mean).T * shares @ (centers - mean))

    rows = centers[labels] + rng.standard_normal((n, d))
    return Inliers(rows, mean, 1.0, covariance, centers=centers, labels=labels)


def separated_points(rng: np.random.Generator, count: int, d: int) -> Array:
    """Points at least 1 apart, the first at 0: a regular simplex if it fits, or else a grid."""
    if count <= d:
        corners = random_axes(rng, count, d) / math.sqrt(2)
        return np.asarray(corners - corners[0])
    used = min(d, count.bit_length())
    side = math.ceil(count ** (1 / used) - 1e-9)
    grid = np.column_stack(np.unravel_index(np.arange(count), (side,) * used))
    return np.asarray(grid @ random_axes(rng, used, d))
