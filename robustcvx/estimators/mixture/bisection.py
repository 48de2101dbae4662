"""Ways to cut some rows in two, as starts for EM.

Two Gaussians that barely overlap differ in their means along a direction, in their variances along
one, or in their covariances in relative Frobenius norm (exercise 6.6). Each case has a start here.
"""

from functools import cache

import numpy as np

from robustcvx.core.arrays import Array, Mask
from robustcvx.core.moments import squared_norms, unit_rows
from robustcvx.core.univariate import NORMAL

_BINS, _REACH = 128, 4.0  # of a projection's histogram, and its half-width in deviations
_TERMS = 6
_STEPS = 15
_RANDOM_STARTS = 24


def bisections(white: Array, rng: np.random.Generator) -> list[Mask]:
    """Cuts of rows that have mean 0 and covariance I. No rotation of the rows favours any."""
    along = white @ least_gaussian_direction(white, rng)
    spreads = [np.abs(along - np.median(along)), squared_norms(white), _widest_form(white, rng)]
    return [along > _threshold(along), *(spread > np.median(spread) for spread in spreads)]


def least_gaussian_direction(white: Array, rng: np.random.Generator) -> Array:
    """Projection pursuit by FastICA's fixed-point step, from many starts at once.

    The index is Σⱼ (E cos jπΦ(v·x))², which is 0 for a Gaussian. It is bounded, so a few outliers
    add little to it, and it sees mixtures whose kurtosis is a Gaussian's.
    """
    (n, d), radii = white.shape, squared_norms(white)
    kurtosis_axes = np.linalg.eigh(white.T / (d + radii) @ white)[1].T
    skew = 1 / (d + radii) @ white
    V = np.vstack([kurtosis_axes, skew, rng.standard_normal((_RANDOM_STARTS, n)) @ white])
    values, slopes, curvatures = _cosines()
    firsts, best, found = _BINS * np.arange(len(V))[:, None], -1.0, V[0]
    for _ in range(_STEPS):
        V = unit_rows(V)
        bins = (V * (_BINS / 2 / _REACH)) @ white.T + _BINS / 2
        cells = bins.clip(0, _BINS - 1, out=bins).astype(np.intp) + firsts
        histograms = np.bincount(cells.ravel(), minlength=len(V) * _BINS).reshape(-1, _BINS) / n
        means = histograms @ values.T
        if (indices := squared_norms(means)).max() > best:
            best, found = indices.max(), V[indices.argmax()]
        bends = np.vecdot(means @ curvatures, histograms)
        V = (means @ slopes).take(cells) @ white / n - bends[:, None] * V
    return np.asarray(found)


@cache
def _cosines() -> tuple[Array, Array, Array]:
    """cos jπΦ(u) at the bins' middles, and its first two derivatives."""
    width = 2 * _REACH / _BINS
    middles = width * (np.arange(_BINS) + 0.5) - _REACH
    values = np.cos(np.pi * np.outer(np.arange(1, _TERMS + 1), list(map(NORMAL.cdf, middles))))
    slopes = np.gradient(values, width, axis=1)
    return values, slopes, np.gradient(slopes, width, axis=1)


def _threshold(along: Array) -> float:
    """The cut whose two sides are likeliest as two Gaussians."""
    ordered, counts = np.sort(along), np.arange(1, len(along))

    def costs(values: Array) -> Array:
        means, squares = (np.cumsum(values[:-1] ** power) / counts for power in (1, 2))
        variances = np.maximum(squares - means**2, 0) + 1 / counts  # a few rows prove no tightness
        return np.asarray(counts * np.log(variances / counts**2))

    return float(ordered[np.argmin(costs(ordered) + costs(ordered[::-1])[::-1])])


def _widest_form(white: Array, rng: np.random.Generator) -> Array:
    """The values of the quadratic form that varies most over the rows' directions."""
    directions, values = unit_rows(white), rng.standard_normal(len(white))
    for _ in range(_STEPS):
        form = directions.T * (values - values.mean()) @ directions
        values = np.vecdot(directions @ form, directions) / (np.abs(form).max() or 1.0)
    return values
