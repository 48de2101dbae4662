"""Whether a sample is Gaussian but for k replaced values, whatever those values are.

Replacing k values changes the number below any point by at most k₁ upward and k₂ downward, with
k₁ + k₂ ≤ k. So each order statistic lies between two of the clean sample's, whose laws are known.
It also moves at most k values between the bins of a histogram. docs/guarantees.md has the details.
"""

import itertools
import math
from collections.abc import Iterator

import numpy as np

from robustcvx.core.arrays import Array, Indices
from robustcvx.core.univariate import MAD_OF_NORMAL, NORMAL

FALSE_ALARM = 1e-3  # for each bound: on the tails, the bulk, the histogram and subsampling
_QUANTILES = 65
_SPLITS = 8
_EDGES = np.linspace(-2.4, 2.4, 25)  # deviations; more bins would add more sampling error
_MASSES = np.diff([NORMAL.cdf(edge) for edge in _EDGES], prepend=0, append=1)
_GRIDS = (1, 7, 61)  # means and deviations tried; nearly every sample fits on a coarse grid


def first_not_gaussian(samples: Array, outliers: int) -> int | None:
    """A sample, of those one a row, that is no Gaussian sample with `outliers` values replaced.

    Order statistics see a tail or a cluster best. The histogram adds up several small misfits, and
    without it uniform rows pass at eps=0.1.
    """
    ordered = np.sort(samples, axis=1)
    if (misfits := _outside_their_limits(ordered, outliers)).size:
        return int(misfits[0])
    n, level = samples.shape[1], math.log(len(samples) / FALSE_ALARM)
    # The Bretagnolle-Huber-Carol inequality bounds a clean histogram's total variation.
    allowed = outliers / n + math.sqrt((len(_MASSES) * math.log(2) + level) / (2 * n))
    return next((i for i, row in enumerate(ordered) if not _histogram_fits(row, allowed)), None)


def _histogram_fits(ordered: Array, allowed: float) -> bool:
    """Whether the values are within this total variation of some Gaussian, on that one's bins.

    Its mean then lies between their quantiles 1/2 ± `allowed`, and its interquartile range between
    the shortest intervals that hold those shares. From 1/4 up, these may be too wide to search.
    """
    if allowed >= 0.25:
        return True
    n = len(ordered)
    low, high = math.floor((0.5 - allowed) * n), math.ceil((0.5 + allowed) * n)
    least, most = ((ordered[k:] - ordered[:-k]).min() / (2 * MAD_OF_NORMAL) for k in (low, high))
    if least == 0:  # the order statistics allowed these ties, so the Gaussian is a point
        return True
    for size in _GRIDS:
        steps = (np.arange(size) + 0.5) / size
        means = ordered[low] + steps * (ordered[high] - ordered[low])
        deviations = least ** (1 - steps) * most**steps
        below = np.searchsorted(ordered, means + deviations[:, None] * _EDGES[:, None, None]) / n
        shares = np.diff(below, axis=0, prepend=0, append=1)
        if np.abs(shares - _MASSES[:, None, None]).sum(axis=0).min() <= 2 * allowed:
            return True
    return False


def _outside_their_limits(ordered: Array, outliers: int) -> Indices:
    """The sorted samples whose order statistics no Gaussian fits.

    A Gaussian fits if its standardised order statistics all lie within their limits. Each pair of
    them confines its deviation to an interval, and it exists exactly if those intervals meet.
    """
    ranks, limits = _limits(ordered.shape[1], outliers, len(ordered))
    below, above = np.triu_indices(len(ranks), 1)
    gaps = ordered[:, ranks[above] - 1] - ordered[:, ranks[below] - 1]
    left = np.arange(len(ordered))
    for low, high in limits:
        most, least = high[above] - low[below], low[above] - high[below]
        narrowest = (gaps / most).max(axis=1, initial=0.0)
        widest = (gaps[:, least > 0] / least[least > 0]).min(axis=1, initial=np.inf)
        gaps, left = gaps[narrowest > widest], left[narrowest > widest]
        if not left.size:
            break
    return left


def _limits(n: int, outliers: int, tests: int) -> tuple[Indices, Iterator[tuple[Array, Array]]]:
    """Some ranks, from 1, and the limits of their standardised values under each split.

    The outliers, and the sampling error that Kuiper's law allows, are each split between raising
    and lowering the distribution function. Neighbouring splits overlap, so they cover all others.
    """
    shifts = np.ceil(outliers * np.arange(1, _SPLITS + 1) / _SPLITS).astype(int)
    spaced = np.linspace(1, n, _QUANTILES).astype(int)
    ranks = np.unique(np.concatenate([spaced, shifts + 1, n - shifts]).clip(1, n))
    level, square = math.log(tests / FALSE_ALARM), 1.0
    for _ in range(4):  # Kuiper's statistic exceeds √(square/n) with chance 8·square·exp(-2·square)
        square = (level + math.log(8 * square)) / 2
    errors = math.sqrt(square / n) * np.arange(1, _SPLITS + 1) / _SPLITS
    level += math.log(2 * len(ranks))

    def lowest(ranks: Indices, shift: int, error: float) -> Array:
        # The r-th least of n uniform values is below u with chance at most (e n u / r)^r.
        clean = np.maximum(ranks - shift, 1)
        shares = np.maximum(clean / n - error, clean / n * np.exp(-1 - level / clean))
        return np.where(ranks > shift, [NORMAL.inv_cdf(share) for share in shares], -np.inf)

    even_first = sorted(range(_SPLITS), key=lambda j: abs(2 * j + 1 - _SPLITS))
    return ranks, (
        (lowest(ranks, shifts[i], errors[j]), -lowest(n + 1 - ranks, shifts[~i], errors[~j]))
        for i, j in itertools.product(even_first, even_first)
    )
