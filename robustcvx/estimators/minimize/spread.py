"""The gradients' second moment, which supplies the units that the caller never states."""

import math
from collections.abc import Callable

import numpy as np

from robustcvx.core.arrays import Array
from robustcvx.core.checks import is_sparse
from robustcvx.core.moments import second_moment
from robustcvx.core.psd import inverse_factor
from robustcvx.estimators.minimize.rows import Rows, column_squares, dense, scale_columns

_MAX_WHITENED_COLUMNS = 300
_ROWS_PER_COLUMN = 4
_RANK_TOLERANCE = 1e-13


class Spread:
    """Σ wᵢ gᵢ gᵢᵀ: all of it if the rows are dense, many and narrow, and otherwise its diagonal.

    Attributes:
        per_unit: One over each column's root mean square, or 0 for an empty column.
    """

    def __init__(self, rows: Rows, weights: Array) -> None:
        d, weights = rows.shape[1], weights / weights.sum()
        self._count = 1 / float(weights @ weights)
        with np.errstate(all="ignore"):
            peaks = _reciprocal(dense(abs(rows).max(axis=0)).ravel())
            rows = scale_columns(rows, peaks)  # so that no square overflows
            factors = _reciprocal(np.sqrt(column_squares(rows, weights)))
        self.per_unit = peaks * factors
        self._whitener: Array | None = None
        is_narrow = d <= min(_MAX_WHITENED_COLUMNS, self._count / _ROWS_PER_COLUMN)
        if is_narrow and not is_sparse(rows) and factors.any() and np.isfinite(rows).all():
            moment = second_moment(rows, weights) * factors * factors[:, None]
            self._whitener = self.per_unit[:, None] * inverse_factor(moment, _RANK_TOLERANCE)

    def whitened(self, rows: Rows) -> Rows:
        """Rows in coordinates where the second moment is about the identity."""
        if self._whitener is None:
            return scale_columns(rows, self.per_unit)
        return rows @ self._whitener

    def standard_errors(self, gradient: Array) -> float:
        """The size of a mean gradient, where 1 is what sampling alone would give."""
        white = self.whitened(gradient[None])[0]
        return math.sqrt(self._count / len(white)) * math.hypot(*white)

    def inverse_hessians(self) -> list[Callable[[Array], Array]]:
        """Guesses, each up to a factor: right for a location, and for a likelihood."""
        whitener, per_unit = self._whitener, self.per_unit
        top = per_unit.max() or 1.0
        guesses: list[Callable[[Array], Array]] = [lambda vector: vector * top]
        if whitener is None:
            return [*guesses, lambda vector: vector * per_unit * (per_unit / top)]
        return [*guesses, lambda vector: whitener @ (vector @ whitener) / top]


def _reciprocal(values: Array) -> Array:
    return np.asarray(np.divide(1, values, out=np.zeros_like(values), where=values > 1e-300))
