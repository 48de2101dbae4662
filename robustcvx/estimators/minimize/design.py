"""A linear model's features in coordinates where each column's entries are about 1."""

from functools import cached_property

import numpy as np

from robustcvx.core.arrays import Array
from robustcvx.core.checks import is_sparse
from robustcvx.core.rows import (
    FULL,
    Rows,
    column_sizes,
    scale_columns,
    with_cells,
    with_ones,
)
from robustcvx.core.streamed import median_row
from robustcvx.estimators.columns import column_scales, some_rows, standardize

_LARGEST_CELL = 1e30  # far rows are pulled in to here, where their squares still fit in a float
_LARGEST_PENALTY = 1e100
_SCALING_ROWS = 4095


class Design:
    """Centred and scaled features, and the penalty that keeps the problem the same.

    Attributes:
        penalty: One for each column of `rows`.
        is_full: Whether a typical row has many non-zero cells, once it is centred.
        units: What 1 stands for in each of X's columns.
    """

    def __init__(self, X: Rows, ridge: float | None, has_intercept: bool) -> None:
        n, d = X.shape
        self._X, self.has_intercept = X, has_intercept
        if is_sparse(X):
            self._origin = median_row(X, np.arange(n)) if has_intercept else np.zeros(d)
            offsets = _minus(X, self._origin)
            sizes, is_filled = column_sizes(offsets), offsets != 0
        else:
            self._origin, sizes = column_scales(X, _SCALING_ROWS, is_centred=has_intercept)
            is_filled = some_rows(X, _SCALING_ROWS) != self._origin
        filled = float(np.median(is_filled.sum(axis=1)))
        self.is_full = bool(filled >= FULL * d)
        typical = np.median(sizes[sizes > 0]) if sizes.any() else 1.0
        self.units = np.clip(np.where(sizes > 0, sizes, typical), 1e-300, 1e300)
        if ridge is None:
            penalty = np.full(d, np.sqrt(max(filled, 1)))
        else:
            with np.errstate(over="ignore"):
                penalty = np.minimum(ridge / self.units / self.units, _LARGEST_PENALTY)
        self.penalty = np.append(penalty, 0.0) if has_intercept else penalty

    @cached_property
    def rows(self) -> Rows:
        """The features, then a column of ones if there is an intercept. Sparse if X is."""
        X, (n, d) = self._X, self._X.shape
        if is_sparse(X):
            with np.errstate(over="ignore"):
                rows = _clipped(scale_columns(_minus(X, self._origin), 1 / self.units))
            return with_ones(rows) if self.has_intercept else rows
        rows = np.empty((n, len(self.penalty)))
        standardize(X, self._origin, self.units, rows[:, :d])
        rows[:, d:] = 1
        return _clipped(rows)

    def standardized(self, x: Array) -> Array:
        """The caller's point, in these coordinates."""
        w = x[: len(self.units)]
        return np.append(w * self.units, x[len(w) :] + w @ self._origin)

    def restore(self, x: Array) -> Array:
        """A point of these coordinates, in the caller's."""
        w = x[: len(self.units)] / self.units
        return np.append(w, x[len(w) :] - w @ self._origin)

    def unscaled_penalty_gradient(self, x: Array) -> Array:
        """The penalty's gradient, in the caller's coordinates."""
        d = len(self.units)
        return np.append(self.penalty[:d] * (x[:d] * self.units) * self.units, 0 * x[d:])


def _minus(X: Rows, origin: Array) -> Rows:
    """Only columns that are at least half full have a median to subtract, so X stays sparse."""
    return X - type(X)(np.ones((X.shape[0], 1))) @ type(X)(origin[None])


def _clipped(rows: Rows) -> Rows:
    if is_sparse(rows):
        return with_cells(rows, _clipped(rows.data))
    return np.clip(rows, -_LARGEST_CELL, _LARGEST_CELL, out=rows)
