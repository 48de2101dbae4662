"""The features in coordinates where they have mean 0 and covariance I, and the way back."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from robustcvx.core.arrays import Array
from robustcvx.core.moments import principal_axes, row_blocks, squared_norms, weighted_mean
from robustcvx.core.scaling import column_medians
from robustcvx.drivers.density.table import ColumnSummary

_ROWS_TO_WHITEN = 5  # for each column
_UNEVEN = 1e-3
_FLAT = 1e-13  # of the top variance; less than that is rounding
_SINGLE_SUFFICES = 1e-4  # the least ratio of variances that single precision resolves well
_OVERFLOWING = 1e20  # times a column's scale


def scales_and_near(X: Array, eps: float) -> tuple[Array, Array]:
    """Each column's unit, and weights of 0 for the gross errors and 1 for the other rows.

    A rare category gets a larger unit than its deviation, or a ridge would hardly hold it back
    (digits in the manual's table). Rows that would overflow go even if eps doesn't cover them.
    """
    table = ColumnSummary.of(X, eps)
    near = ~table.is_gross
    if table.is_gross.sum() + 1 > eps * len(X):
        units = ColumnSummary.of(X, 0.5).scales
        with np.errstate(over="ignore"):
            is_far = np.max(np.abs(X - column_medians(X)) / units, axis=1) > _OVERFLOWING
        if 0 < is_far.sum() < len(X) / 2:
            table, near = ColumnSummary.of(X[~is_far], 0.0), ~is_far
    return np.maximum(table.scales, 2 * (table.steps - table.units)), near.astype(float)


@dataclass(frozen=True, eq=False)
class Whitener:
    """(x - origin) / scales @ basis, which leaves out the directions in which X is constant.

    Attributes:
        origin: The mean, in the data's units.
        scales: Each column's unit.
        basis: Orthogonal columns: the principal axes over their standard deviations.
    """

    origin: Array
    scales: Array
    basis: Array

    @classmethod
    def of(cls, X: Array, scales: Array, weights: Array) -> Self:
        """In double precision, since a boundary may lie across the thinnest direction.

        With few rows all axes share one unit, as whitening would leave them equally far apart.
        """
        shares, kept = weights / weights.sum(dtype=float), weights > 0
        origin = weighted_mean(X, shares)
        rows = (X if kept.all() else X[kept]) - origin
        rows /= scales
        # Gross errors that eps didn't cover mustn't make the other columns look constant.
        if max(rows.max(), -rows.min()) > len(rows):
            excess = np.maximum(np.abs(rows).max(axis=0) / len(rows), 1)
            rows, scales = rows / excess, scales * excess
        variances, axes = principal_axes(rows, shares[kept])
        spread = variances > _FLAT * variances[0]
        variances = variances[spread]
        if len(X) < _ROWS_TO_WHITEN * len(scales) and spread.any():
            variances = variances.mean()
        else:  # were they exactly equal, rounding would choose the axes of later searches
            variances *= 1 + _UNEVEN * np.linspace(0, 1, len(variances))
        return cls(origin, scales, axes[:, spread] / np.sqrt(variances))

    def transform(self, X: Array, weights: Array) -> Array:
        """The rows' coordinates in single precision, and zeros for those of no weight."""
        variances, rows = self.variances, np.empty((len(X), self.basis.shape[1]), np.float32)
        is_round = (variances > _SINGLE_SUFFICES * variances.max(initial=0)).all()
        basis = self.basis.astype(np.float32 if is_round else float)
        with np.errstate(over="ignore", invalid="ignore"):
            for block in row_blocks(*X.shape):
                scaled = np.empty(X[block].shape, basis.dtype)
                np.divide(X[block] - self.origin, self.scales, out=scaled, casting="same_kind")
                np.matmul(scaled, basis, out=rows[block], casting="same_kind")
        rows[weights == 0] = 0
        return rows

    @property
    def variances(self) -> Array:
        """The variance that each axis had before it was whitened."""
        return 1 / squared_norms(self.basis.T)

    def constraint(self, fit_intercept: bool) -> Array | None:
        """The unit vector that (coefficients, intercept) must be orthogonal to, if there is one.

        It keeps the boundary through the data's zero. A constant column frees it again.
        """
        if fit_intercept or self._constant() is not None:
            return None
        zero = np.append(-(self.origin / self.scales) @ self.basis, 1)
        return np.asarray(zero / np.linalg.norm(zero))

    def restore(
        self, coefficients: Array, intercept: float, fit_intercept: bool
    ) -> tuple[Array, float]:
        """A halfspace of these coordinates in the data's, up to a positive factor."""
        scaled = self.basis @ coefficients
        offset = float(intercept - scaled @ (self.origin / self.scales))
        if not fit_intercept:
            constant = self._constant()
            scaled, offset = scaled if constant is None else scaled + offset * constant, 0.0
        least = float(self.scales.min())  # dividing by tiny scales could overflow
        return scaled * (least / self.scales), offset * least

    def _constant(self) -> Array | None:
        """The mix of scaled columns that is 1 in every row, if there is one."""
        center = self.origin / self.scales
        flat = center - self.basis @ (center @ self.basis * self.variances)
        length, whole = (np.hypot.reduce(vector, initial=0.0) for vector in (flat, center))
        return flat / length / length if length > 1e-6 + 1e-12 * whole else None
