"""Tests of whether weighted rows look Gaussian."""

import math

import numpy as np

from robustcvx.core.arrays import Array
from robustcvx.core.moments import squared_norms
from robustcvx.drivers.density.marginal import GAUSSIAN

# What `misfit` rarely exceeds on Gaussian rows, from simulation: along a direction chosen without
# looking at the shape, and along the worst one that pursuit finds in k dimensions.
FIXED_DIRECTION = 18.0
_PURSUED_BASE, _PURSUED_PER_DIMENSION = 26.0, 2.5

_BINS = 18
_MASSES = np.diff(GAUSSIAN.cdf(np.linspace(-4, 4, _BINS - 1)), prepend=0, append=1)
_JOINT_DIMENSIONS = 8


def pursued_threshold(k: int) -> float:
    """The misfit that pursuit in k dimensions finds by chance."""
    return _PURSUED_BASE + _PURSUED_PER_DIMENSION * k


def misfit(T: Array, weights: Array, scales: Array | None = None) -> Array:
    """How far each row of T is from Gaussian, in units of deviance.

    It is the larger of a histogram's deviance, which sees any shape, and the squared z-score of the
    skewness, which sees a near cluster sooner. `scales` are the standard deviations, if known.
    """
    total, weights32 = float(weights.sum()), weights.astype(np.float32)
    T = T - (T @ weights32 / total)[:, None]
    spreads = np.sqrt((T * T) @ weights32 / total) if scales is None else scales
    T /= np.maximum(spreads, 1e-15).astype(np.float32)[:, None]
    np.clip(T, -4.01, 4.01, out=T)
    skewness = (T * (T * T - 3)) @ weights32 / math.sqrt(6 * total)
    counts = np.zeros((len(T), _BINS))
    for count, values in zip(counts, T, strict=True):
        count += np.bincount((2 * values + 9).astype(np.intp), weights, _BINS)
    deviance = 2 * np.vecdot(counts, np.log(np.maximum(counts, 1e-9) / (total * _MASSES)))
    return np.where(spreads > 0, np.maximum(deviance - 24, skewness**2), 0)


def is_jointly_skewed_or_heavy(Z: Array, weights: Array) -> bool:
    """Mardia's two tests on the leading whitened coordinates, for effects too large to ignore.

    They pool all directions, so they tell real data from Gaussian when no single direction can.
    """
    Z = np.clip(Z[:, :_JOINT_DIMENSIONS], -1e3, 1e3)
    k, total = Z.shape[1], float(weights.sum())
    weighted = Z * (weights / total).astype(np.float32)[:, None]
    skewness = sum(float(np.sum(((weighted * Z[:, [j]]).T @ Z) ** 2)) for j in range(k))
    terms = k * (k + 1) * (k + 2) / 6
    by_chance = 6 * (terms + 7 * math.sqrt(2 * terms)) / total
    kurtosis = float(weights @ squared_norms(Z) ** 2) / total / (k * (k + 2))
    heavy_by_chance = 6 * math.sqrt(8 / (k * (k + 2) * total))
    return bool(skewness > 0.3 + by_chance or kurtosis > 1.1 + heavy_by_chance)
