"""The features in coordinates where no answer depends on units, correlations or far rows."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from robustcvx.core.arrays import Array, Mask
from robustcvx.core.moments import principal_axes, row_blocks, squared_norms
from robustcvx.core.scaling import column_medians
from robustcvx.core.univariate import lower_quantile
from robustcvx.estimators.halfspace.problem import HalfspaceProblem

_SCALING_ROWS = 500
_FAR = 2.0  # times the radius that holds all but an eps share of the rows
_FARTHEST = 1e5  # scales of a column; beyond it one row would swamp the covariance
_FLAT = 1e-13  # of the top variance; less than that is rounding
_SHRINKAGES = np.append(0, np.logspace(-4, 1, 11))


@dataclass(frozen=True, eq=False)
class Features:
    """Rows in new coordinates, (X - origin) / scales @ basis, and the way back.

    Attributes:
        rows: Every row. The far ones are no longer where they were.
        near: The rows that aren't far.
        origin: The centre, in the data's units.
        scales: Each column's unit.
        basis: From scaled columns to the new coordinates. None until the rows are whitened.
    """

    rows: Array
    near: Mask
    origin: Array
    scales: Array
    basis: Array | None = None

    @classmethod
    def scaled(cls, problem: HalfspaceProblem, *, centered: bool) -> Self:
        """Each column on a robust scale. Rows far outside the bulk are marked and zeroed."""
        X, (n, d) = problem.X, problem.X.shape
        few = X if n <= 2 * _SCALING_ROWS else X[problem.rng.integers(n, size=_SCALING_ROWS)]
        origin = column_medians(few) if centered else np.zeros(d)
        with np.errstate(over="ignore"):
            if problem.sigma is None:
                scales = _column_scales(X, few, origin, problem.eps)
            else:
                scales = np.full(d, problem.sigma)
            rows = X - origin
            rows /= scales
            squares = squared_norms(rows)
        bulk = max(lower_quantile(squares, 1 - problem.eps), d)
        near = squares <= min(_FAR**2 * bulk, _FARTHEST**2 * max(lower_quantile(squares, 0.5), d))
        rows[~near] = 0
        return cls(rows, near, origin, scales)

    def whitened(self, problem: HalfspaceProblem, weights: Array) -> Self:
        """Scaled rows in single precision, with mean 0 and covariance I under these weights.

        Thin axes that tell nothing of the labels are stretched less, so that a ridge penalty in
        the new coordinates holds them down. Without an intercept the origin stays where it is.
        """
        shares = weights / weights.sum()
        mean = shares @ self.rows if problem.fit_intercept else np.zeros_like(self.origin)
        if problem.sigma is not None and problem.fit_intercept:
            basis = np.eye(len(mean))
            return self._moved(mean, basis, (self.rows - mean).astype(np.float32))
        variances, axes = _axes(self.rows, shares, mean)
        labels = problem.signs - (shares @ problem.signs if problem.fit_intercept else 0)
        covariances = (shares * labels) @ self.rows @ axes
        shrinkage = _shrinkage(variances, covariances, shares @ labels**2, weights.sum())
        return self.transformed(mean, axes / np.sqrt(variances + shrinkage), np.float32)

    def transformed(self, mean: Array, basis: Array, dtype: type = np.float64) -> Self:
        """Scaled rows as (row - mean) @ basis."""
        rows: Array = np.empty((len(self.rows), basis.shape[1]), dtype)
        for block in row_blocks(*self.rows.shape):
            np.subtract(
                self.rows[block] @ basis, mean @ basis, out=rows[block], casting="same_kind"
            )
        return self._moved(mean, basis, rows)

    def restore(self, coefficients: Array, intercept: float) -> tuple[Array, float]:
        """A halfspace of these coordinates, in the data's."""
        scaled = coefficients if self.basis is None else self.basis @ coefficients
        least = self.scales.min()  # dividing by tiny scales could overflow
        restored = scaled * (least / self.scales)
        return restored, float(intercept * least - restored @ self.origin)

    def _moved(self, mean: Array, basis: Array, rows: Array) -> Self:
        return replace(self, rows=rows, origin=self.origin + mean * self.scales, basis=basis)


def _column_scales(X: Array, few: Array, origin: Array, eps: float) -> Array:
    """A deviation that outliers can't inflate much: about a Gaussian's standard deviation."""
    share = max(0.5, min(0.7, 1 - 1.5 * eps))
    scales = np.quantile(np.abs(few - origin), share, axis=0, method="lower")
    for column in np.flatnonzero(scales == 0):  # mostly ties, as in a rare category
        deviations = np.abs(X[:, column] - origin[column])
        apart = deviations[deviations > 0]
        scales[column] = lower_quantile(apart, 0.5) if apart.size else 0
    scales[scales == 0] = scales.max() or 1.0
    return np.asarray(np.minimum(scales, 1e300))


def _axes(rows: Array, shares: Array, mean: Array) -> tuple[Array, Array]:
    """The variances and principal axes about the mean, without the flat ones."""
    variances, axes = principal_axes(rows - mean, shares)
    spread = variances > _FLAT * max(variances[0], 1e-6)
    return variances[spread], axes[:, spread]


def _shrinkage(variances: Array, covariances: Array, label_variance: float, n: float) -> float:
    """The ridge that regresses the labels on the axes best, by generalised cross-validation."""
    kept = variances / (variances + _SHRINKAGES[:, None])
    residuals = label_variance - (kept * (2 - kept)) @ (covariances**2 / variances)
    spare = n - 1 - 1.4 * kept.sum(axis=1)  # the usual 1.4 keeps it from interpolating
    scores = np.where(spare > 0, residuals / np.maximum(spare, 1e-9) ** 2, math.inf)
    return float(_SHRINKAGES[scores.argmin()] if spare.max() > 0 else _SHRINKAGES[-1])
