"""The features with each column on a robust scale, and without the far rows."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from robustcvx.core.arrays import Array, Mask
from robustcvx.core.errors import InputError
from robustcvx.core.moments import row_blocks, second_moment, squared_norms
from robustcvx.core.scaling import column_medians
from robustcvx.core.univariate import lower_quantile
from robustcvx.estimators.halfspace.problem import HalfspaceProblem

_SCALING_ROWS = 255
_FAR = 2.0  # times the radius that holds all but an eps share of the rows
_FARTHEST = 1e5  # times the median radius; beyond it one row would swamp the covariance
_SINGLE_SUFFICES = 1e-4  # the least ratio of variances that single precision resolves well


@dataclass(frozen=True, eq=False)
class ScaledRows:
    """(X - origin) / scales, in single precision unless the columns are nearly collinear.

    Attributes:
        rows: Every row. The far ones are zeros.
        near: The rows that aren't far.
        origin: The centre, in the data's units.
        scales: Each column's unit.
        products: rows.T @ rows.
    """

    rows: Array
    near: Mask
    origin: Array
    scales: Array
    products: Array

    @classmethod
    def of(cls, problem: HalfspaceProblem) -> Self:
        """The problem's rows. With sigma, all columns share one unit."""
        X, (n, d) = problem.X, problem.X.shape
        few = X if n <= 4 * _SCALING_ROWS else X[problem.rng.integers(n, size=_SCALING_ROWS)]
        origin = column_medians(few)
        scales = _column_scales(X, few, origin, problem.eps)
        if problem.sigma is not None:
            typical = lower_quantile(scales, 0.5)  # a sigma that is far off mustn't overflow
            scales = np.full(d, min(max(problem.sigma, typical / 1e6), typical * 1e6))
        if n > 2 * d:
            single = cls._in(np.float32, problem, origin, scales)
            least = np.linalg.eigvalsh(single.moments(single.near.astype(float))[1])[0]
            if least > _SINGLE_SUFFICES * single.products.diagonal().max() / n:
                return single
        return cls._in(np.float64, problem, origin, scales)

    def moments(self, weights: Array) -> tuple[Array, Array]:
        """The mean and covariance, for weights in [0, 1] that are mostly 1."""
        total = weights.sum(dtype=float)
        mean = (weights.astype(self.rows.dtype) @ self.rows).astype(float) / total
        products = self.products - second_moment(self.rows, 1 - weights)
        return mean, products / total - np.outer(mean, mean)

    @classmethod
    def _in(cls, dtype: type, problem: HalfspaceProblem, origin: Array, scales: Array) -> Self:
        X, (n, d) = problem.X, problem.X.shape
        rows: Array = np.empty((n, d), dtype)
        with np.errstate(over="ignore", invalid="ignore"):
            for block in row_blocks(n, d):
                if 1e-15 < scales.min() <= scales.max() < 1e15:  # the offsets fit, so no copy
                    np.subtract(X[block], origin, out=rows[block], casting="same_kind")
                    rows[block] *= (1 / scales).astype(dtype)
                else:
                    np.divide(X[block] - origin, scales, out=rows[block], casting="same_kind")
            squares = squared_norms(rows)
        bulk, median = (max(lower_quantile(squares, share), d) for share in (1 - problem.eps, 0.5))
        near = squares <= min(_FAR**2 * bulk, _FARTHEST**2 * median, 1e30)
        if not near.any():
            raise InputError("X's columns are on scales far from sigma. Leave sigma out.")
        rows[~near] = 0
        products = np.zeros((d, d))
        for block in row_blocks(n, d):
            products += rows[block].T @ rows[block]
        return cls(rows, near, origin, scales, products)


def _column_scales(X: Array, few: Array, origin: Array, eps: float) -> Array:
    """A deviation that outliers can't inflate much: about a Gaussian's standard deviation."""
    rank = int(max(0.5, min(0.7, 1 - 1.5 * eps)) * (len(few) - 1))
    with np.errstate(over="ignore"):
        scales = np.partition(np.abs(few - origin), rank, axis=0)[rank]
        for column in np.flatnonzero(scales == 0):  # mostly ties, as in a rare category
            deviations = np.abs(X[:, column] - origin[column])
            apart = deviations[deviations > 0]
            scales[column] = lower_quantile(apart, 0.5) if apart.size else abs(origin[column]) or 1
    return np.asarray(np.minimum(scales, 1e300))
