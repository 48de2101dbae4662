"""Tests of whether weighted rows look Gaussian."""

import math
from functools import cache

import numpy as np

from robustcvx.core.arrays import Array, Indices
from robustcvx.core.univariate import weighted_quantile
from robustcvx.drivers.density.marginal import normal_cdf, normal_quantiles

# What `misfit` rarely exceeds on Gaussian rows: along a direction chosen without looking at the
# shape, and after a search in k dimensions. experiments/benchmarks/thresholds.py simulates each.
FIXED_DIRECTION = 18.0
_PURSUED_BASE, _PURSUED_PER_DIMENSION = 26.0, 2.5

_BINS = 18
_REFERENCE, _EXACT, _KNOTS = 2**16, 12, 64
_MASSES = np.diff(normal_cdf(np.linspace(-4, 4, _BINS - 1)), prepend=0, append=1)


def pursued_threshold(k: int) -> float:
    """The misfit that pursuit in k dimensions finds by chance."""
    return _PURSUED_BASE + _PURSUED_PER_DIMENSION * k


def form_threshold(k: int) -> float:
    """The same for a quadratic form that was fitted to the rows."""
    return pursued_threshold(k) + k * k / 16


def misfit(T: Array, weights: Array, scales: Array | None = None) -> Array:
    """How far each row of T is from Gaussian, in units of deviance.

    It is the larger of a histogram's deviance, which sees any shape, and the squared z-score of the
    skewness, which sees a near cluster sooner. `scales` are the standard deviations, if known.
    """
    total = float(weights.sum())
    shares = (weights / total).astype(np.float32)
    T = T - (T @ shares)[:, None]
    spreads = np.sqrt(np.vecdot(T * shares, T)) if scales is None else scales
    T /= np.maximum(spreads, 1e-15).astype(np.float32)[:, None]
    np.clip(T, -4.01, 4.01, out=T)
    skewness = (T * (T * T - 3)) @ shares * math.sqrt(total / 6)
    counts = np.array([np.bincount(bins, weights, _BINS) for bins in (2 * T + 9).astype(np.uint8)])
    counts = counts.reshape(len(T), _BINS)  # there may be no rows
    deviance = 2 * np.vecdot(counts, np.log(np.maximum(counts, 1e-9) / (total * _MASSES)))
    return np.where(spreads > 0, np.maximum(deviance - 24, skewness**2), 0)


def normal_forms(values: Array, eigenvalues: Array) -> Array:
    """Values of zᵀAz, as values that are standard normal if z is, from the eigenvalues of A.

    Their law is simulated. The small eigenvalues share one draw, with the right three cumulants.
    """
    draws, ranks, scores = _reference(min(_REFERENCE, 2 ** (len(values).bit_length() + 2)))
    ordered = np.pad(eigenvalues[np.argsort(-np.abs(eigenvalues))], (0, _EXACT))
    large, small = ordered[:_EXACT], ordered[_EXACT:]
    variance = 2 * float(small @ small)
    skew = 4 / 3 * float(np.sum(small**3)) / (variance or 1)
    terms = np.append(large, [skew, math.sqrt(max(variance - 2 * skew**2, 0))])
    law = np.sort(terms.astype(np.float32) @ draws) + (small.sum() - skew)
    return np.interp(values, law[ranks], scores).astype(np.float32)


@cache
def _reference(size: int) -> tuple[Array, Indices, Array]:
    """Rows of squared normal draws, then the last one's root; some ranks, and their normal scores.

    The scores are evenly spaced, so a few ranks describe the tails as well as the middle.
    """
    draws = np.random.default_rng(0).standard_normal((_EXACT + 1, size), np.float32)
    ranks = np.unique((normal_cdf(np.linspace(-5, 5, _KNOTS)) * (size - 1)).round().astype(np.intp))
    return np.vstack([draws**2, draws[-1]]), ranks, normal_quantiles((ranks + 0.5) / size)


def normal_lengths(squares: Array, weights: Array, k: int) -> Array:
    """Squared lengths in k dimensions, as values that are nearly Gaussian for Gaussian rows.

    In few dimensions their law is taken to be the chi-square with the same median. In more, the
    cube root is enough (Wilson and Hilferty), and suits axes of unequal variance too.
    """
    if k >= 8:
        return np.cbrt(np.where(weights > 0, squares, 0))
    grid = np.geomspace(1e-9, 100, 2000)
    masses = grid ** (k / 2) * np.exp(-grid / 2)
    below = (np.cumsum(masses) - masses / 2) / masses.sum()
    unit = weighted_quantile(squares, weights, 0.5) / np.interp(0.5, below, grid) or 1.0
    scores = normal_quantiles(below).clip(-7, 7)
    return np.asarray(np.interp(squares / unit, grid, scores), np.float32)
