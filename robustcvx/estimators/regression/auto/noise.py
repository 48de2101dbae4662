"""The noise level that residuals show, and the size from which a residual is an outlier's."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from robustcvx.core.arrays import Array
from robustcvx.core.univariate import NORMAL, central_variance
from robustcvx.drivers.density.marginal import GAUSSIAN
from robustcvx.drivers.density.normality import FIXED_DIRECTION, misfit
from robustcvx.estimators.regression.design import RESOLUTION

_WINDOW = 2.5  # standard deviations
_WINDOW_VARIANCE = central_variance(2 * NORMAL.cdf(_WINDOW) - 1)
_CHANCE = 0.5  # standard errors of a count, so that few rows are cut by luck
_ENOUGH = 2000
_APPROXIMATION = 2e-4  # misfit a value
_CUTS = np.arange(2.0, 6.0, 0.02)  # as Gaussian deviates
_TAILS = 2 * GAUSSIAN.cdf(-_CUTS)


@dataclass(frozen=True)
class Noise:
    """A Gaussian that is fitted to the smaller residuals.

    Attributes:
        scale: Its standard deviation.
        cut: Beyond this size, residuals are over twice as dense as it accounts for.
        freedom: The degrees of freedom behind `scale`.
    """

    scale: float
    cut: float
    freedom: float

    @classmethod
    def of(cls, sizes: Array, trusted: int, parameters: float, sigma: float | None) -> Self:
        """Grow a window from the `trusted` smallest sizes, or from `sigma`, until it is stable."""
        ordered = np.sort(sizes)
        squares = np.cumsum(ordered**2)
        count = min(trusted, len(ordered))
        while True:
            freedom = max(count - parameters, 1.0)
            variance = squares[count - 1] / count / _WINDOW_VARIANCE
            scale = max(sigma or math.sqrt(variance), RESOLUTION)
            window = scale * student_deviates(np.array(_WINDOW), freedom)
            inside = int(np.searchsorted(ordered, window))
            if inside <= count:
                break
            count = inside
        cuts = scale * student_deviates(_CUTS, math.inf if sigma else freedom)
        beyond = len(ordered) - np.searchsorted(ordered, cuts)
        expected = count * _TAILS
        gains = beyond - 2 * expected - _CHANCE * np.sqrt(expected)
        return cls(scale, float(cuts[np.argmax(gains)]), freedom)


def looks_gaussian(values: Array) -> bool:
    """Whether the histogram and the extremes are a Gaussian's, with enough values to tell."""
    if len(values) < _ENOUGH or not (spread := values.std()) > 0:
        return False
    deviates = (values - values.mean()) / spread
    if np.abs(deviates).max() > math.sqrt(2 * math.log(len(values))) + 1:
        return False
    allowed = FIXED_DIRECTION + _APPROXIMATION * len(values)
    return bool(misfit(deviates[None], np.ones(len(values)))[0] <= allowed)


def student_deviates(deviates: Array, freedom: float) -> Array:
    """Student's quantiles at the levels of these Gaussian ones, by Wallace's approximation."""
    freedom = min(freedom, 1e9)
    return np.asarray(np.sqrt(freedom * np.expm1(deviates**2 / (freedom - 0.5))))
