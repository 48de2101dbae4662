"""Evidence for an estimate that can be checked with NumPy alone."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Protocol, runtime_checkable

import numpy as np
from numpy.typing import ArrayLike

from robustcvx.core.arrays import Array
from robustcvx.core.capped_simplex import removed_share
from robustcvx.core.checks import as_samples
from robustcvx.core.moments import top_eigenvalue, weighted_mean
from robustcvx.core.norms import EUCLIDEAN, Assumption, Norm

TOLERANCE = 1e-5  # relative; covers sums that an estimator took in single precision
FARTHEST = 1e60  # units; squares and fourth powers of nearer rows can't overflow


class Proof(Protocol):
    """Bounds a relaxation's value from above, with no solver."""

    def __call__(self, centered: Array, weights: Array, /) -> float: ...


@runtime_checkable
class Certificate(Protocol):
    """What every estimate's evidence has. Each task's own class adds the details."""

    @property
    def value(self) -> float:
        """The figure that was measured on the data."""

    @property
    def threshold(self) -> float:
        """The largest value that counts as certified."""

    @property
    def error_bound(self) -> float:
        """A bound on the estimate's error, in the task's own measure. It may be infinite."""

    @property
    def assumption(self) -> object:
        """What the bound takes for granted about the inliers. `str` states it in words."""

    @property
    def verify(self) -> Callable[..., bool]:
        """Given the estimator's data, X or X and y, it recomputes every claim with NumPy."""


@dataclass(frozen=True, eq=False)
class MeanCertificate:
    """Feasible weights, how far the data spreads under them, and the error bound that follows.

    Attributes:
        weights: One a row, summing to 1, none above 1/((1 - max_removed) n).
        mean: The weighted mean, which the error bound is about.
        value: The relaxation's value at these weights. For the spectral relaxation this is the
            top eigenvalue of the weighted covariance.
        threshold: The largest value that the inliers alone would account for.
        error_bound: A bound on the Euclidean distance from `mean` to the true mean, under
            `assumption`. It is infinite when the value is above the threshold, which refutes that.
        max_removed: The share of the weight that the method was allowed to remove.
        assumption: What the bound takes for granted about the inliers.
        proof: Recomputes the value from centred rows, divided by `unit`, and their weights.
        unit: A length that keeps squares of the data far from overflow.
        degree: The power of the data's units that `value` is in.
        norm: The norm in which the relaxation controls the error.
        norm_bound: A bound on the error in that norm.
        is_refuted: Whether the data contradicts `assumption`. Then there is no bound to verify.
    """

    weights: Array = field(repr=False)
    mean: Array = field(repr=False)
    value: float
    threshold: float
    error_bound: float
    max_removed: float
    assumption: Assumption
    proof: Proof = field(repr=False)
    unit: float = field(repr=False)
    degree: int = field(default=2, repr=False)
    norm: Norm = field(default=EUCLIDEAN, repr=False)
    norm_bound: float = field(default=math.inf, repr=False)
    is_refuted: bool = field(default=False, repr=False, kw_only=True)

    def verify(self, X: ArrayLike) -> bool:
        """Recompute every claim from X with NumPy. True only if they all hold."""
        samples = self._read(X)
        weights = np.asarray(self.weights, dtype=float)
        if samples.shape != (weights.size, self.mean.size) or not self._is_feasible(weights):
            return False
        if self.is_refuted:
            return False
        with np.errstate(all="ignore"):
            mean, value = self._recompute(samples, weights)
            least = value * (1 - TOLERANCE) ** max(self.degree, 2)
            spread = spread_of(least, self.unit, self.degree)
            drift = np.abs(mean - self.mean) - 4 * np.spacing(np.abs(mean))
            if not (
                np.isfinite(value)
                and drift.max() <= 1e-9 * (spread if self.degree else self.unit)
                and in_data_units(least, self.unit, self.degree) <= self.value <= self.threshold
            ):
                return False
            euclidean, own = self.norm.bounds(
                self.assumption,
                spread,
                removed_share(weights),
                lambda: widest_deviation(samples, weights, mean, self.unit) * (1 - TOLERANCE),
            )
        slack = 1 + TOLERANCE
        return euclidean <= self.error_bound * slack and own <= self.norm_bound * slack

    def _read(self, X: ArrayLike) -> Any:
        return as_samples(X)

    def _recompute(self, samples: Any, weights: Array) -> tuple[Array, float]:
        """The weighted mean and the value, which is infinite if a far row has weight."""
        kept = weights > 0
        mean = weighted_mean(samples, weights)
        centered = (samples[kept] - mean) / self.unit
        is_near = np.abs(centered).max() < FARTHEST
        return mean, self.proof(centered, weights[kept]) if is_near else np.inf

    def _is_feasible(self, weights: Array) -> bool:
        return bool(
            len(weights) == self.assumption.n
            and (weights >= 0).all()
            and abs(weights.sum() - 1) <= 1e-9
            and removed_share(weights) <= self.max_removed + 1e-9
        )


def spread_of(value: float, unit: float, degree: int) -> float:
    """A value's root as a length in the data's units. A value of degree 0 has none, and stays."""
    return float(unit * np.float64(value) ** (1 / degree)) if degree else value


def in_data_units(value: float, unit: float, degree: int) -> float:
    """A value of rows that were divided by `unit`, as the value of the rows themselves."""
    with np.errstate(over="ignore"):
        return float(np.float64(spread_of(value, unit, degree)) ** max(degree, 1))


def widest_deviation(X: Array, weights: Array, mean: Array, unit: float) -> float:
    """The weighted standard deviation along the top principal axis, in the data's units."""
    kept = weights > 0
    return unit * math.sqrt(top_eigenvalue((X[kept] - mean) / unit, weights[kept]))
