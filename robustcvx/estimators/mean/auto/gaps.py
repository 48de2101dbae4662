"""One variable: a minority that an almost empty stretch divides from the bulk."""

import numpy as np

from robustcvx.core.arrays import Mask
from robustcvx.core.univariate import MAD_OF_NORMAL
from robustcvx.estimators.mean.auto.marginal import Marginal

_EDGES = np.append(np.arange(1.5, 12.1, 0.25), np.inf)  # robust scales from the median
_WINDOW = 4  # bins
_DEPTH = 0.5  # a gap holds at most this share of what the fullest window beyond it does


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
