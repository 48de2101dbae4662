"""Order statistics and robust scales of one variable."""

import math
from statistics import NormalDist

import numpy as np

from robustcvx.core.arrays import Array

NORMAL = NormalDist()
MAD_OF_NORMAL = NORMAL.inv_cdf(0.75)
_WINDOW_WIDTH = 2.5  # standard deviations on each side
_QUANTILES = 5000  # evenly spaced ones stand for a longer sample


def count_at_most(share: float, n: int) -> int:
    """⌊share·n⌋, where a product such as 0.29·100 = 28.999… counts as the whole number."""
    return math.floor(share * n + 1e-9)


def count_at_least(share: float, n: int) -> int:
    """⌈share·n⌉ with the same care, and no more than n."""
    return min(math.ceil(share * n - 1e-9), n)


def lower_quantile(values: Array, share: float) -> float:
    """The least value that has at least this share of the values at or below it."""
    rank = count_at_least(share, len(values)) - 1
    return float(np.partition(values, rank)[rank])


def weighted_quantile(values: Array, weights: Array, share: float) -> float:
    """The least value that has at least this share of the weight at or below it."""
    order = np.argsort(values)
    cumulative = np.cumsum(weights[order])
    return float(values[order[np.searchsorted(cumulative, share * cumulative[-1] * (1 - 1e-12))]])


def tightest_window(values: Array, share: float) -> tuple[float, float]:
    """The mean and variance of the subset, of this share of the values, with least variance."""
    ordered = np.sort(values)
    size = count_at_least(share, len(values))
    offsets, count = ordered - ordered[len(values) // 2], len(values) - size + 1
    sums, squares = (
        running[size:] - running[:count] for running in map(_running_sums, (offsets, offsets**2))
    )
    start = int(np.argmin(squares - sums**2 / size))
    window = ordered[start : start + size]
    return float(window.mean()), float(window.var())


def central_variance(share: float) -> float:
    """The variance of the central part of a standard Gaussian that holds this share of it."""
    if share >= 1:
        return 1.0
    edge = NORMAL.inv_cdf((1 + share) / 2)
    return max(0.0, 1 - 2 * edge * NORMAL.pdf(edge) / share)


def slab_error(n: int, d: int) -> float:
    """About the most that a slab's share of n rows in d dimensions differs from its probability.

    In one dimension it is Kuiper's 99% point. The rest allows for a direction fitted to the rows.
    """
    return (2 + math.sqrt(d - 1) / 2) / math.sqrt(n)


def chi_square_quantile(share: float, degrees: float) -> float:
    """Wilson and Hilferty's approximation, which spares the import of SciPy."""
    spread = 2 / (9 * degrees)
    return degrees * max(0.0, 1 - spread + NORMAL.inv_cdf(share) * math.sqrt(spread)) ** 3


def bulk_variance(values: Array) -> float:
    """The variance of the values' main body. It is consistent for Gaussians.

    Near outliers inflate a window that grows from the tightest half, and far ones the median
    absolute deviation, so this takes the smaller.
    """
    stride = len(values) // _QUANTILES + 1
    ordered = np.sort(values)[stride // 2 :: stride].astype(float)
    ordered -= _middle(ordered)
    deviation = _middle(np.sort(np.abs(ordered))) / MAD_OF_NORMAL
    center, variance = tightest_window(ordered, 0.5)
    sums, squares = _running_sums(ordered), _running_sums(ordered**2)
    consistency = central_variance(2 * NORMAL.cdf(_WINDOW_WIDTH) - 1)
    for _ in range(30):
        reach = _WINDOW_WIDTH * math.sqrt(variance)
        low = ordered.searchsorted(center - reach)
        high = ordered.searchsorted(center + reach, "right")
        if high - low < 2:
            break
        center, previous = (sums[high] - sums[low]) / (high - low), variance
        variance = max((squares[high] - squares[low]) / (high - low) - center**2, 0) / consistency
        if variance <= 1.002 * previous:
            break
    return min(deviation**2, float(variance))


def _middle(ordered: Array) -> float:
    return float(ordered[(len(ordered) - 1) // 2] / 2 + ordered[len(ordered) // 2] / 2)


def _running_sums(terms: Array) -> Array:
    """Sums whose differences are the runs' sums, added outward so that far terms swamp nothing."""
    middle = len(terms) // 2
    below = -np.cumsum(terms[:middle][::-1])[::-1]
    return np.concatenate([below, [0], np.cumsum(terms[middle:])])
