"""Gaussian inliers whose mean or leading component has few non-zeros."""

import math
from dataclasses import replace

import numpy as np

from robustcvx.core.arrays import Array
from robustcvx.datasets.laws.base import Inliers, require_at_most_d
from robustcvx.datasets.laws.normal import gaussian
from robustcvx.datasets.options import Count, Length


def sparse_gaussian(
    rng: np.random.Generator, *, n: Count, d: Count, k: Count, height: Length = 1.0
) -> Inliers:
    """N(μ, I), where k random entries of μ equal `height` and the others are zero."""
    return replace(gaussian(rng, n=n, d=d, mean=height * random_indicator(rng, d, k)), sparsity=k)


def spiked(
    rng: np.random.Generator, *, n: Count, d: Count, k: Count, strength: Length = 1.0
) -> Inliers:
    """N(0, I + strength·vvᵀ), for a unit vector v with k equal entries at random places."""
    spike = random_indicator(rng, d, k) / math.sqrt(k)
    noise = gaussian(rng, n=n, d=d, mean=0.0)
    return replace(
        noise,
        rows=noise.rows + np.outer(math.sqrt(strength) * rng.standard_normal(n), spike),
        spike=spike,
        covariance=lambda: np.eye(d) + strength * np.outer(spike, spike),
    )


def random_indicator(rng: np.random.Generator, d: int, k: int) -> Array:
    """A vector of k ones and d - k zeros, in random order."""
    require_at_most_d(k, d)
    return np.asarray(rng.permutation(d) < k, float)
