"""Distances and densities under a covariance that may be singular, in any units."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from robustcvx.core.arrays import Array
from robustcvx.core.moments import squared_norms

_NULL = 1e-14  # of the top correlation eigenvalue: anything smaller is rounding error
_LEAST_UNIT = 1e-6  # of a constant column's value, whose rounding must add no distance
_FARTHEST = 1e100  # deviations; the squares stay finite


def standardized(X: Array, location: Array, units: Array | float) -> Array:
    """(X - location) / units, with absurd cells pulled in so that they are safe to square."""
    with np.errstate(over="ignore"):
        return np.asarray(np.clip((X - location) / units, -_FARTHEST, _FARTHEST))


@dataclass(frozen=True, eq=False)
class Mahalanobis:
    """A covariance's metric. A direction without variance counts as having that of rounding error.

    So a row that leaves the covariance's range is very far, where a pseudo-inverse would ignore it.
    The rank is judged on the correlations, so that a column in small units isn't mistaken for an
    empty one.

    Attributes:
        basis: Whitens the range, once the columns are divided by `units`.
        null_basis: The same for the directions without variance.
    """

    location: Array
    units: Array
    basis: Array
    null_basis: Array
    log_determinant: float

    @classmethod
    def of(cls, location: Array, covariance: Array, X: Array) -> Self:
        """A column without variance takes its unit from the rows of X that differ in it."""
        deviations = np.sqrt(covariance.diagonal())
        units = deviations.copy()
        for j in np.flatnonzero(deviations == 0):
            steps = np.abs(standardized(X[:, j], location[j], 1.0))
            step = steps[steps > 0].min() if steps.any() else 0.0
            units[j] = max(step, _LEAST_UNIT * abs(location[j])) or 1.0
        variances, axes = np.linalg.eigh(covariance / units / units[:, None])
        floor = _NULL * len(units) * max(variances[-1], 1)
        used = variances > floor
        # The product of the non-zero eigenvalues is the squared volume that these vectors span.
        spanning = axes[:, used] * np.sqrt(variances[used]) * deviations[:, None]
        sides = np.diagonal(np.linalg.qr(spanning[np.argsort(-deviations)], mode="r"))
        basis = axes[:, used] / np.sqrt(variances[used])
        null_basis = axes[:, ~used] / math.sqrt(floor)
        return cls(location, units, basis, null_basis, 2 * float(np.log(np.abs(sides)).sum()))

    @property
    def precision(self) -> Array:
        """The covariance's inverse, or a generalised one."""
        root = self.basis / self.units[:, None]
        return np.asarray(root @ root.T)

    def squared_distances(self, X: Array) -> Array:
        """Each row's squared distance from the location."""
        rows = standardized(X, self.location, self.units)
        return squared_norms(rows @ self.basis) + squared_norms(rows @ self.null_basis)

    def log_densities(self, X: Array) -> Array:
        """Each row's Gaussian log density on the covariance's range. Off it, it is very low."""
        constant = self.log_determinant + self.basis.shape[1] * math.log(2 * math.pi)
        return np.asarray(-(self.squared_distances(X) + constant) / 2)
