"""One variable: a minority that a gap or a dip divides from the bulk."""

import itertools

import numpy as np

from robustcvx.core.arrays import Array, Mask
from robustcvx.core.univariate import MAD_OF_NORMAL
from robustcvx.drivers.density.marginal import Marginal

_EDGES = np.append(np.arange(1.5, 12.1, 0.25), np.inf)  # robust scales from the median
_WINDOW = 4  # bins
_DEPTH = 0.5  # a gap holds at most this share of what the fullest window beyond it does
_DIP = 0.8  # likewise for a dip, with two standard errors added to it
_LEAST_HUMP = 0.04  # of the weight


def beyond_a_gap(marginal: Marginal, largest_share: float) -> Mask:
    """The rows past a gap on either side, if they hold at most this share of the weight.

    A tail, however heavy, only thins out. Weight that rises again further out is another group.
    """
    low, middle, high = marginal.quantiles(np.array([0.25, 0.5, 0.75]))
    scale = min(middle - low, high - middle) / MAD_OF_NORMAL  # outliers stretch only their own side
    apart = np.zeros(len(marginal.values), dtype=bool)
    for side in (1, -1) if scale > 0 else ():
        edges = middle + side * scale * _EDGES
        below = marginal.below(edges)
        beyond = np.abs(below[-1] - below)
        windows = beyond[:-_WINDOW] - beyond[_WINDOW:]
        fullest = np.maximum.accumulate(windows[::-1])[::-1]
        is_gap = windows + np.sqrt(windows) + 1 < _DEPTH * fullest
        is_gap &= beyond[_WINDOW // 2 : -_WINDOW // 2] <= largest_share * marginal.total
        if is_gap.any():
            deepest = np.argmin(np.where(is_gap, (windows + 1) / (fullest + 1), np.inf))
            apart |= side * (marginal.values - edges[deepest + _WINDOW // 2]) > 0
    return apart if marginal.weights @ apart <= largest_share * marginal.total else apart & False


def beyond_a_dip(marginal: Marginal, largest_share: float) -> Mask:
    """The rows past a dip between two humps, if they hold at most this share of the weight.

    It finds a group so large and near that it stretches the scale by which gaps are judged.
    """
    deepest, apart = _DIP, np.zeros(len(marginal.values), dtype=bool)
    for side, share in itertools.product((1, -1), np.arange(largest_share, _LEAST_HUMP, -0.02)):
        ranks = np.array([0.25, 0.75, 1]) * (1 - share)
        low, high, cut = marginal.quantiles(ranks if side == 1 else 1 - ranks)
        step = (high - low) / 2
        dip = float(_weight_around(marginal, np.array(cut), step))
        # Counts and ratings rise and fall from value to value. So a hump must last through several
        # windows, and a dip must be deeper than any within the bulk.
        beyond = _weight_around(marginal, cut + step * np.arange(0.25, 8, 0.25), step)
        hump = np.minimum.reduce([beyond[:-2], beyond[1:-1], beyond[2:]]).max()
        bulk = _weight_around(marginal, np.linspace(low, high, 9), step).min()
        depth = (dip + 2 * np.sqrt(dip) + 1) / max(min(hump, bulk), 1e-9)
        if depth < deepest:
            deepest, apart = depth, side * (marginal.values - cut) > 0
    return apart


def _weight_around(marginal: Marginal, centers: Array, width: float) -> Array:
    above, below = marginal.below(centers + width / 2), marginal.below(centers - width / 2)
    return np.asarray(np.abs(above - below))
