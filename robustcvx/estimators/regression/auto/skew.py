"""Skewed noise, whose long tail a Gaussian's cut would take for outliers."""

import math

import numpy as np

from robustcvx.core.arrays import Array, Mask
from robustcvx.estimators.regression.fit import Fit

_EVIDENCE = 3.0  # standard errors of the skewness
_SHORT = 2.15  # standard deviations from the mean to the first percentile; a Gaussian has 2.33
_LEAST_ROWS = 50
_EM_STEPS = 12
_HEAVIER = 1.1  # times the fitted scale, since most real tails fall slower than that
_BINS, _RISE = 8, 3.0
_CHANCE = 1.0  # standard errors of a count


def with_long_tail(fit: Fit, eligible: Mask) -> Fit:
    """If the noise is skewed, take back the rows that an exponential tail accounts for.

    Outliers on one side skew the residuals too, but can't shorten their other side.
    """
    kept = fit.residuals[fit.weights > 0]
    if len(kept) < _LEAST_ROWS or not kept.std() > 0:
        return fit
    deviates = (kept - kept.mean()) / kept.std()
    skew = float(np.mean(deviates * deviates * deviates))
    side = math.copysign(1, skew)
    is_skewed = abs(skew) > _EVIDENCE * math.sqrt(6 / len(kept))
    if not (is_skewed and np.quantile(side * deviates, 0.01) > -_SHORT):
        return fit
    heights, is_kept = side * fit.residuals, fit.weights > 0
    edge = _tail_end(heights[eligible], float(heights[is_kept].max()))
    back = eligible & ~is_kept & (heights > 0) & (heights <= edge)
    return fit.reweighted(is_kept | back) if _thins_out(heights[is_kept | back]) else fit


def _thins_out(heights: Array) -> bool:
    """Whether the histogram of the upper third never rises by more than chance, as a hump would."""
    counts = np.histogram(heights, _BINS, tuple(np.quantile(heights, [2 / 3, 0.995])))[0]
    roots = 2 * np.sqrt(counts + 0.375)  # each has variance 1
    return bool(np.max(roots - np.minimum.accumulate(roots)) < _RISE)


def _tail_end(heights: Array, edge: float) -> float:
    """Where the heights grow twice as dense as their decay up to the edge accounts for."""
    start = float(np.median(heights[heights <= edge]))
    tail = np.sort(heights[heights > start]) - start
    inside = int(np.searchsorted(tail, edge - start, side="right"))
    if not 0 < inside < len(tail):
        return edge
    scale = mean = float(tail[:inside].mean())
    for _ in range(_EM_STEPS):  # the likeliest scale, given that the edge hides the rest
        hidden = 1 / math.expm1(min((edge - start) / scale, 700))
        scale = mean + hidden * (edge - start)
    beyond = len(tail) - np.arange(inside, len(tail) + 1)  # the last cut keeps all
    cuts = np.append(tail[inside:], math.inf)
    expected = inside * (1 + hidden) * np.exp(-cuts / (_HEAVIER * scale))
    end = inside + int(np.argmax(beyond - 2 * expected - _CHANCE * np.sqrt(expected)))
    return max(edge, start + float(tail[end - 1]) * (1 + 1e-9))
