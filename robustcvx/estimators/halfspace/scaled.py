"""The features with each column on a robust scale, and without the far rows."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from robustcvx.core.arrays import Array, Indices, Mask
from robustcvx.core.errors import InputError
from robustcvx.core.moments import row_blocks, second_moment, squared_norms
from robustcvx.core.univariate import MAD_OF_NORMAL, lower_quantile
from robustcvx.estimators.columns import column_scales, standardize
from robustcvx.estimators.halfspace.problem import HalfspaceProblem

_SCALING_ROWS = 511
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
    """

    rows: Array
    near: Mask
    origin: Array
    scales: Array

    @classmethod
    def of(cls, problem: HalfspaceProblem) -> Self:
        """The problem's rows. With sigma, all columns share one unit."""
        n, d = problem.X.shape
        origin, sizes = column_scales(problem.X, _SCALING_ROWS)
        scales = np.where(sizes > 0, sizes / MAD_OF_NORMAL, np.where(origin, np.abs(origin), 1))
        if problem.sigma is not None:
            typical = lower_quantile(scales, 0.5)  # a sigma that is far off mustn't overflow
            scales = np.full(d, min(max(problem.sigma, typical / 1e6), typical * 1e6))
        if n > 2 * d:
            single = cls._in(np.float32, problem, origin, scales)
            least = np.linalg.eigvalsh(single.moments(single.near.astype(float))[1])[0]
            if least > _SINGLE_SUFFICES * single.widest:
                return single
            del single
        return cls._in(np.float64, problem, origin, scales)

    def part(self, chosen: Indices) -> Self:
        """Some of the rows."""
        return replace(self, rows=self.rows[chosen], near=self.near[chosen])

    def moments(self, weights: Array) -> tuple[Array, Array]:
        """The mean and covariance, for weights in [0, 1] that are mostly 1."""
        total = weights.sum(dtype=float)
        mean = (weights.astype(self.rows.dtype) @ self.rows).astype(float) / total
        products = self._products - second_moment(self.rows, 1 - weights)
        return mean, products / total - np.outer(mean, mean)

    @property
    def widest(self) -> float:
        """The largest mean square of a column."""
        n, d = self.rows.shape
        return float(
            np.max(self._products.diagonal() if d <= n else squared_norms(self.rows.T)) / n
        )

    @cached_property
    def _products(self) -> Array:
        products = np.zeros((self.rows.shape[1],) * 2)
        for block in row_blocks(*self.rows.shape):
            products += self.rows[block].T @ self.rows[block]
        return products

    @classmethod
    def _in(cls, dtype: type, problem: HalfspaceProblem, origin: Array, scales: Array) -> Self:
        rows: Array = np.empty(problem.X.shape, dtype)
        standardize(problem.X, origin, scales, rows)
        with np.errstate(over="ignore"):
            squares = squared_norms(rows)
        bulk, median = (
            max(lower_quantile(squares, p), len(scales)) for p in (1 - problem.eps, 0.5)
        )
        near = squares <= min(_FAR**2 * bulk, _FARTHEST**2 * median, 1e30)
        if not near.any():
            raise InputError("X's columns are on scales far from sigma. Leave sigma out.")
        rows[~near] = 0
        return cls(rows, near, origin, scales)
