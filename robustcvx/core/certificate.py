"""Evidence for an estimate that can be checked with NumPy alone."""

from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike

from robustcvx.core.arrays import Array
from robustcvx.core.capped_simplex import removed_share
from robustcvx.core.checks import as_samples
from robustcvx.core.moments import weighted_mean

TOLERANCE = 1e-5  # relative; covers sums that an estimator took in single precision
FARTHEST = 1e60  # units; squares and fourth powers of nearer rows can't overflow


class Proof(Protocol):
    """Bounds a relaxation's value from above, with no solver."""

    def __call__(self, centered: Array, weights: Array, /) -> float: ...


class Assumption(Protocol):
    """What is taken for granted about the inliers. `str` states it in words."""

    @property
    def n(self) -> int:
        """The number of rows that the bound is stated for."""
        ...

    def error_bound(self, spread: float, removed: float, /) -> float:
        """How far a weighted mean can be from the true mean.

        `spread` bounds the weighted standard deviation in every direction that counts, and
        `removed` is the share of the weight that was left out.
        """
        ...


@dataclass(frozen=True, eq=False)
class Certificate:
    """Feasible weights, how far the data spreads under them, and the error bound that follows.

    Attributes:
        weights: One a row, summing to 1, none above 1/((1 - max_removed) n).
        mean: The weighted mean, which the error bound is about.
        value: The relaxation's value at these weights. For the spectral relaxation this is the
            top eigenvalue of the weighted covariance.
        threshold: The largest value that the inliers alone would account for.
        error_bound: A bound on the distance from `mean` to the true mean, under `assumption`.
            It is infinite when the value is above the threshold, which refutes the assumption.
        max_removed: The share of the weight that the method was allowed to remove.
        assumption: What the bound takes for granted about the inliers.
        proof: Recomputes the value from centred rows, divided by `unit`, and their weights.
        unit: A length that keeps squares of the data far from overflow.
        degree: The power of the data's units that `value` is in.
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

    def verify(self, X: ArrayLike) -> bool:
        """Recompute every claim from X with NumPy. True only if they all hold."""
        samples = self._read(X)
        weights = np.asarray(self.weights, dtype=float)
        if samples.shape != (weights.size, self.mean.size) or not self._is_feasible(weights):
            return False
        with np.errstate(all="ignore"):
            mean, value = self._recompute(samples, weights)
            spread = np.float64(value) ** (1 / self.degree)
            spread *= self.unit * (1 - TOLERANCE)
            drift = np.abs(mean - self.mean) - 4 * np.spacing(np.abs(mean))
            return bool(
                np.isfinite(value)
                and drift.max() <= 1e-9 * spread
                and spread**self.degree <= self.value <= self.threshold
                and self.assumption.error_bound(float(spread), removed_share(weights))
                <= self.error_bound * (1 + TOLERANCE)
            )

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
