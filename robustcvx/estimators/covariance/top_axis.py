"""Exercise 4.1, which tests only the axis that it would return, and that axis's certificate."""

import math
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from robustcvx.core.arrays import Array
from robustcvx.core.capped_simplex import removed_share
from robustcvx.core.certificate import TOLERANCE, widest_deviation
from robustcvx.core.checks import as_samples
from robustcvx.core.estimate import Estimate
from robustcvx.core.moments import WeightedRows, weighted_mean
from robustcvx.core.univariate import NORMAL, bulk_variance, slab_error
from robustcvx.drivers.search import Target
from robustcvx.estimators.engine.assumptions import UnknownCovariance
from robustcvx.estimators.engine.problem import MeanProblem
from robustcvx.estimators.engine.run import Engine
from robustcvx.relaxations import Relaxation, Separation, Spectral

_STANDARD_ERRORS = 5
_SHARES = np.linspace(0.3, 0.9, 13)  # of the rows, in the intervals that bound a variance below


class _TopAxis(Spectral):
    """One cut a round: the target is the top axis's own, and says nothing about the others."""

    def separate_spectrum(self, values: Array, axes: Array, level: float) -> Separation:
        return super().separate_spectrum(values, axes, math.inf)


def top_axis_weights(problem: MeanProblem, engine: Engine) -> Estimate:
    """Weights whose top variance is within a factor 1 + O(eps) of the bulk's along that axis.

    Another witness set is held to what the bulk of the rows would show, as for a mean.
    """
    if engine.relaxation is not None and type(engine.relaxation) is not Spectral:
        return engine.mean(problem)

    def top_axis_target(problem: MeanProblem, relaxation: Relaxation, unit: float) -> Target:
        def target(weighted: WeightedRows) -> float:
            along = weighted.rows @ weighted.spectrum[1][:, 0]
            return bulk_variance(along) * _allowance(problem.n, problem.eps)

        return target

    return replace(engine, relaxation=_TopAxis()).mean(problem, top_axis_target)


@dataclass(frozen=True, eq=False)
class AxisCertificate:
    """The inliers have nearly their top variance along the first axis v (book exercise 4.1).

    No feasible weights make Gaussian rows look much narrower than they are, so the weighted top
    variance bounds ‖Σ‖ from above. No eps share of outliers makes an interval along v look much
    emptier than it is, so the shortest interval that holds a given share bounds vᵀΣv from below.

    Attributes:
        value: The weighted top variance, over the variance of the bulk of the rows along v.
        threshold: The largest value that counts as certified, 1 + O(eps).
        error_bound: On 1 - vᵀΣv/‖Σ‖. It is infinite with too few rows, or too large a value.
        is_refuted: Whether the data contradicts `assumption`. Then there is no bound to verify.
    """

    axis: Array = field(repr=False)
    weights: Array = field(repr=False)
    eps: float
    value: float
    threshold: float
    error_bound: float
    is_refuted: bool = field(default=False, repr=False)

    @classmethod
    def of(cls, X: Array, axis: Array, weights: Array, widest: float, eps: float) -> Self:
        """From the weighted standard deviation along the top principal axis."""
        n, d = X.shape
        with np.errstate(all="ignore"):
            along = (X @ axis - X[weights.argmax()] @ axis) / widest
        along = np.sort(np.nan_to_num(along, nan=1e100).clip(-1e100, 1e100))
        bulk = bulk_variance(along) if widest else 0.0
        value, threshold = 1 / bulk if bulk else math.inf, _allowance(n, eps) / (1 - eps)
        least = 0.0
        for share in _SHARES[_SHARES + eps + slab_error(n, d) < 1]:
            count = math.ceil(share * n)
            width = float((along[count - 1 :] - along[: n - count + 1]).min())
            least = max(least, width / 2 / NORMAL.inv_cdf((1 + share + eps + slab_error(n, d)) / 2))
        most = UnknownCovariance(n, d, eps).largest_deviation(1.0, removed_share(weights))
        is_bounded = value <= threshold and least > 0 and most < math.inf
        bound = max(1 - (least / most) ** 2, 0) if is_bounded else math.inf
        return cls(axis, weights, eps, value, threshold, bound)

    @property
    def assumption(self) -> str:
        return "Gaussian inliers with any covariance"

    def verify(self, X: ArrayLike) -> bool:
        """Recompute every claim from X with NumPy. True only if they all hold."""
        rows, weights = as_samples(X), self.weights
        if self.is_refuted or rows.shape != (len(weights), len(self.axis)) or weights.min() < 0:
            return False
        if abs(weights.sum() - 1) > 1e-9 or abs(self.axis @ self.axis - 1) > 1e-9:
            return False
        mean = weighted_mean(rows, weights)
        unit = float(np.abs(rows[weights > 0] - mean).max()) or 1.0
        found = self.of(
            rows, self.axis, weights, widest_deviation(rows, weights, mean, unit), self.eps
        )
        return (
            found.value * (1 - 100 * TOLERANCE) <= self.value <= self.threshold <= found.threshold
            and found.error_bound - TOLERANCE <= self.error_bound
        )


def _allowance(n: int, eps: float) -> float:
    return 1 + eps + _STANDARD_ERRORS / math.sqrt(n)
