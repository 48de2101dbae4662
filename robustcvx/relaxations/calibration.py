"""Thresholds from simulated clean data."""

from collections.abc import Callable

import numpy as np

from robustcvx.core.arrays import Array

_DRAWS = 20
_SEED = 2027
# The 99.9% point is 3.5 deviations out for a top eigenvalue, and 4.9 for a largest entry.
_DEVIATIONS = 4.5


def calibrated(clean_value: Callable[[np.random.Generator], float]) -> float:
    """A level that a random value exceeds a few times in a thousand. It is the same every time."""
    rng = np.random.default_rng(_SEED)
    values = np.array([clean_value(rng) for _ in range(_DRAWS)])
    return float(max(values.mean() + _DEVIATIONS * values.std(ddof=1), values.max()))


def clean_second_moment(n: int, d: int, rng: np.random.Generator) -> Array:
    """YᵀY/n for n standard Gaussian rows. Bartlett's factor draws it in time free of n."""
    rank = min(n, d)
    factor = np.triu(rng.standard_normal((rank, d)), 1)
    factor[np.diag_indices(rank)] = np.sqrt(rng.chisquare(n - np.arange(rank)))
    return np.asarray(factor.T @ factor / n)
