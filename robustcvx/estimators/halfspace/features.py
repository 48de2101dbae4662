"""The features in coordinates where they have mean 0 and covariance I, and the way back."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from robustcvx.core.arrays import Array
from robustcvx.core.moments import principal_axes, row_blocks, squared_norms
from robustcvx.estimators.halfspace.scaled import ScaledRows

_ROWS_TO_WHITEN = 5  # for each column
_UNEVEN = 1e-3
_FLAT = 1e-13  # of the widest column's variance; less than that is rounding


@dataclass(frozen=True, eq=False)
class Features:
    """(X - origin) / scales @ basis, which leaves out the directions in which X is constant.

    Attributes:
        rows: In single precision.
        origin: The mean, in the data's units.
        scales: Each column's unit.
        basis: Orthogonal columns: the principal axes over their standard deviations.
    """

    rows: Array
    origin: Array
    scales: Array
    basis: Array

    @classmethod
    def whitened(cls, scaled: ScaledRows, weights: Array) -> Self:
        """With the mean and covariance under these weights, which are in [0, 1].

        With few rows all axes share one unit, as whitening would leave them equally far apart.
        """
        n, d = scaled.rows.shape
        if d <= n:
            mean, covariance = scaled.moments(weights)
            variances, axes = np.linalg.eigh(covariance)
        else:
            shares = weights / weights.sum(dtype=float)
            mean = shares @ scaled.rows
            variances, axes = principal_axes(scaled.rows - mean, shares)
        spread = variances > _FLAT * scaled.widest
        variances = variances[spread]
        if n < _ROWS_TO_WHITEN * d and spread.any():
            variances = variances.mean()
        else:  # were they exactly equal, rounding would choose the axes of later searches
            variances *= 1 + _UNEVEN * np.linspace(0, 1, len(variances))
        return cls.of(scaled, mean, axes[:, spread] / np.sqrt(variances))

    @classmethod
    def of(cls, scaled: ScaledRows, mean: Array, basis: Array, *, in_place: bool = False) -> Self:
        """With this mean and basis of the scaled rows, which a square one may overwrite."""
        rows, shape = scaled.rows, (len(scaled.rows), basis.shape[1])
        if not (in_place and rows.dtype == np.float32):
            rows = np.empty(shape, np.float32)
        shift, axes = (part.astype(scaled.rows.dtype, copy=False) for part in (mean @ basis, basis))
        for block in row_blocks(*scaled.rows.shape):
            np.subtract(scaled.rows[block] @ axes, shift, out=rows[block], casting="same_kind")
        return cls(rows, scaled.origin + mean * scaled.scales, scaled.scales, basis)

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
