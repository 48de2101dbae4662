"""The gradients' second moment, which supplies the units that the caller never states."""

import math
from collections.abc import Callable

import numpy as np

from robustcvx.core.arrays import Array
from robustcvx.core.checks import is_sparse
from robustcvx.core.moments import second_moment
from robustcvx.core.psd import inverse_factor
from robustcvx.core.rows import Rows, inverse_rms, scale_columns

_MAX_WHITENED_COLUMNS = 300
_ROWS_PER_COLUMN = 4
_RANK_TOLERANCE = 1e-13
_ROUNDING = 1e-15


class GradientMoment:
    """Σ wᵢ gᵢ gᵢᵀ: all of it if the rows are dense, many and narrow, and otherwise its diagonal."""

    def __init__(self, rows: Rows, weights: Array) -> None:
        d, weights = rows.shape[1], weights / weights.sum()
        self._count = 1 / float(weights @ weights)  # the effective sample size
        self._per_unit = inverse_rms(rows, weights, empty=0.0)
        self._whitener: Array | None = None
        is_narrow = d <= min(_MAX_WHITENED_COLUMNS, self._count / _ROWS_PER_COLUMN)
        if is_narrow and not is_sparse(rows) and self._per_unit.any() and np.isfinite(rows).all():
            moment = second_moment(rows * self._per_unit, weights)
            self._whitener = self._per_unit[:, None] * inverse_factor(moment, _RANK_TOLERANCE)

    def whitened(self, rows: Rows) -> Rows:
        """Rows in coordinates where the second moment is about the identity."""
        if self._whitener is None:
            return scale_columns(rows, self._per_unit)
        return rows @ self._whitener

    def standard_errors(self, gradient: Array) -> float:
        """The size of a mean gradient, where 1 is what sampling alone would give."""
        white = self.whitened(gradient[None])[0]
        return math.sqrt(self._count / len(white)) * math.hypot(*white)

    def is_rounding(self, move: Array, x: Array) -> bool:
        """Whether a move is rounding error beside x. Coordinates count by their gradients."""
        rms = np.divide(1, self._per_unit, out=np.zeros(len(x)), where=self._per_unit > 0)
        return bool(np.abs(move) @ rms < _ROUNDING * np.abs(x) @ rms)

    def inverse_hessians(self) -> list[Callable[[Array], Array]]:
        """Two guesses, each up to a factor: I, right for a location, and this moment's inverse.

        The second is right for a likelihood, by Fisher's identity.
        """
        whitener, per_unit = self._whitener, self._per_unit
        top = per_unit.max() or 1.0
        guesses: list[Callable[[Array], Array]] = [lambda vector: vector * top]
        if whitener is None:
            return [*guesses, lambda vector: vector * per_unit * (per_unit / top)]
        return [*guesses, lambda vector: whitener @ (vector @ whitener) / top]
