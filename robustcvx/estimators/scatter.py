"""Whitening by a weighted covariance or a Student law's scatter matrix, and that law's density."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from robustcvx.core.arrays import Array
from robustcvx.core.moments import second_moment, squared_norms
from robustcvx.core.univariate import weighted_quantile

_FLAT = 1e-12  # of the largest variance
_TIED = 1e-6  # a squared length, among white rows, that is only rounding error


@dataclass(frozen=True, eq=False)
class Whitening:
    """The map x ↦ (x - center) @ basis, under which some weighted rows are white, or nearly so."""

    center: Array
    basis: Array

    @classmethod
    def of(cls, rows: Array, weights: Array, shrinkage: float = 0.0, least: float = 0.0) -> Self:
        """By the covariance, moved by `shrinkage` toward the multiple of I with the same trace.

        Variances are raised to `least`. With no shrinkage, axes that have none are dropped.
        """
        shares = weights / weights.sum()
        center = shares @ rows
        variances, axes = np.linalg.eigh(second_moment(rows - center, shares))
        variances = (1 - shrinkage) * variances + shrinkage * max(variances.mean(), _TIED)
        variances = np.maximum(np.abs(variances), least)
        used = variances > (0 if shrinkage else _FLAT * variances.max())
        return cls(center, axes[:, used] / np.sqrt(variances[used]))

    def __call__(self, rows: Array) -> Array:
        return np.asarray((rows - self.center) @ self.basis)

    def squares(self, rows: Array) -> Array:
        """Each row's squared Mahalanobis distance."""
        return squared_norms(self(rows))

    def student_weights(self, rows: Array, degrees: float) -> Array:
        """EM's weights for a Student law with these degrees of freedom, which bound a row's pull.

        Whitening by them again and again converges to the law's centre and scatter matrix.
        """
        return 1 / (degrees + self.squares(rows))

    def unit_at(self, share: float, rows: Array, weights: Array) -> Self:
        """Rescaled so that this share of the weight has a mean square entry of at most 1."""
        square = weighted_quantile(self.squares(rows), weights, share) / len(self.center)
        return replace(self, basis=self.basis / math.sqrt(square if square > _TIED else 1))


def log_student(rows: Array, degrees: float) -> Array:
    """Each row's log density under the Student law with scatter I. One degree gives Cauchy's."""
    d = rows.shape[1]
    constant = math.lgamma((degrees + d) / 2) - math.lgamma(degrees / 2)
    constant -= d / 2 * math.log(degrees * math.pi)
    return np.asarray(constant - (degrees + d) / 2 * np.log1p(squared_norms(rows) / degrees))
