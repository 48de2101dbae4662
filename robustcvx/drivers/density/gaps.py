"""One variable: a minority that a gap or a dip divides from the bulk."""

import numpy as np

from robustcvx.core.arrays import Mask
from robustcvx.drivers.density.marginal import Marginal

_DEPTH = 0.7
_WIDTHS = 2.0 ** np.arange(-1.5, 12, 0.5)  # of the windows, in lengths of the shortest half
_STEPS = 4  # to a window
_WINDOWS = 12 * _STEPS
_STANDARD_ERRORS = 3.5  # some thousand pairs of windows are compared


def beyond_a_gap(marginal: Marginal, largest_share: float) -> Mask:
    """The rows past a gap on either side, if they hold at most this share of the weight.

    A tail, however heavy, only thins out. Weight that rises again further out is another group.
    So we look for two windows of one width, of which the nearer holds significantly less, and at
    most 0.7 times as much. Windows of all widths are tried.
    """
    edges = marginal.quantiles(np.linspace(0, 1, 41))
    first = int(np.argmin(edges[20:] - edges[:-20]))
    center, length = edges[first + 10], edges[first + 20] - edges[first]
    length = length or (edges[-2] - edges[1]) / 4
    apart, most = np.zeros(len(marginal.values), dtype=bool), largest_share * marginal.total
    for side in (1, -1) if length > 0 else ():
        places = center + side * length * np.outer(_WIDTHS, np.arange(_WINDOWS) / _STEPS)
        below = marginal.below(places.clip(-1e37, 1e37))
        beyond = marginal.total - below if side == 1 else below
        windows = np.maximum(beyond[:, :-_STEPS] - beyond[:, _STEPS:], 0)
        fullest = np.maximum.accumulate(windows[:, ::-1], axis=1)[:, ::-1]
        is_gap = fullest - windows > _STANDARD_ERRORS * np.sqrt(fullest + windows)
        is_gap &= (windows < _DEPTH * fullest) & (beyond[:, _STEPS // 2 : -_STEPS // 2] <= most)
        if is_gap.any():
            deepest = np.argmin(np.where(is_gap, (windows + 1) / (fullest + 1), np.inf))
            cut = places[:, _STEPS // 2 : -_STEPS // 2].flat[deepest]
            apart |= side * (marginal.values - cut) > 0
    return apart if marginal.weights @ apart <= most else apart & False
