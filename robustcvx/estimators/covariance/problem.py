"""A checked request for a covariance, in coordinates that are safe to square."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from robustcvx.core.arrays import Array, Mask
from robustcvx.core.errors import InputError
from robustcvx.core.moments import subsample, weighted_mean
from robustcvx.core.scaling import column_medians
from robustcvx.core.univariate import count_at_most
from robustcvx.drivers.density.table import ColumnSummary
from robustcvx.relaxations.covariance import OuterProducts
from robustcvx.relaxations.covariance_whitening import scatter

_FAR = 1e4  # standard deviations; such a row is as far in any affine frame
_MEDIAN_ROWS = 400
_EMPTY = 1e-20  # a variance of `rows` that is only rounding error
_COARSEST = 1e-4  # one badly rounded column must not hide the others' narrow directions


@dataclass(frozen=True, eq=False)
class CovarianceProblem:
    """The data, with each column robustly centred and scaled.

    Attributes:
        rows: The near rows of (X - origin) / units.
        near: Which rows of X those are. The others are so far out that they must be outliers.
        origin: The coordinate median, or a subsample's.
        units: The length that counts as 1 in each column.
        eps: An upper bound on the corrupted share of all the rows of X.
        rng: The only source of randomness.
    """

    rows: Array
    near: Mask
    origin: Array
    units: Array
    eps: float
    rng: np.random.Generator

    @classmethod
    def of(cls, X: Array, eps: float, rng: np.random.Generator) -> Self:
        table, origin = ColumnSummary.of(X, eps), rough_medians(X, eps)
        near = ~table.is_gross
        with np.errstate(over="ignore"):
            rows = X - origin
            near[~near] = (np.abs(rows[~near]) / table.scales <= _FAR).all(axis=1)
        rows = rows if near.all() else rows[near]
        reach = np.maximum(rows.max(axis=0), -rows.min(axis=0))
        if not np.isfinite(reach).all():
            raise InputError("X's spread overflows floating point. Rescale it.")
        units = np.maximum(table.scales, reach / _FAR)
        rows /= units
        return cls(rows, near, origin, units, eps, rng)

    @property
    def resolution(self) -> float:
        """The rounding error of X's cells, in the units of `rows`."""
        errors = np.spacing(np.abs(self.origin)) / self.units
        varies = (j for j in np.argsort(-errors) if self.rows[:, j].any())
        return min(4 * next((float(errors[j]) for j in varies), 0.0), _COARSEST)

    @property
    def n(self) -> int:
        return len(self.near)

    @property
    def max_outliers(self) -> int:
        """How many of the near rows may be outliers."""
        return count_at_most(self.eps, self.n) - int(np.sum(~self.near))

    def restricted(self, kept: Mask) -> Self:
        """The problem in which only these of the near rows are near."""
        near = self.near.copy()
        near[near] = kept
        return replace(self, rows=self.rows[kept], near=near)

    def relaxation(self) -> OuterProducts:
        """The witness set for these rows, with a fresh seed."""
        return OuterProducts(int(self.rng.integers(2**32)), self.resolution)

    def target(self, rank: int) -> float:
        """The value that Gaussian inliers of this rank would stay below."""
        return OuterProducts().threshold(max(round((1 - self.eps) * self.n), 1), rank)

    def on_all_rows(self, weights: Array) -> Array:
        """Weights of the near rows, as weights of the rows of X that sum to 1."""
        spread = np.zeros(self.n)
        spread[self.near] = weights / weights.sum()
        return spread

    def scaled_moments(self, weights: Array) -> tuple[Array, Array]:
        """The weighted mean and covariance of `rows`."""
        weights = weights / weights.sum()
        mean = weighted_mean(self.rows, weights)  # exact where the values are equal
        return mean, scatter(self.rows, weights, mean)

    def moments(
        self, weights: Array, scaled: tuple[Array, Array] | None = None
    ) -> tuple[Array, Array]:
        """The same in the data's units. Pass the `scaled` ones if they are at hand."""
        mean, covariance = scaled or self.scaled_moments(weights)
        return self.origin + self.units * mean, self.restored(covariance)

    def restored(self, covariance: Array) -> Array:
        """A covariance of `rows`, in the data's units."""
        with np.errstate(over="ignore"):
            restored = covariance * self.units * self.units[:, None]
        if not np.isfinite(restored).all():
            raise InputError(
                "X's covariance overflows floating point. Rescale X, or drop its far rows."
            )
        if (covariance.diagonal() > _EMPTY)[restored.diagonal() < np.finfo(float).tiny].any():
            raise InputError("X's covariance underflows floating point. Rescale X.")
        return np.asarray(restored / 2 + restored.T / 2)


def rough_medians(X: Array, eps: float) -> Array:
    """The column medians of enough rows that the outliers are very unlikely to be half of them."""
    size = math.ceil(_MEDIAN_ROWS / (0.5 - eps) ** 2)
    return column_medians(X[subsample(len(X), size)] if len(X) > 2 * size else X)
