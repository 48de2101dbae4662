"""A linear model's features in coordinates where each column's entries are about 1."""

import numpy as np

from robustcvx.core.arrays import Array
from robustcvx.core.checks import is_sparse
from robustcvx.core.errors import InputError
from robustcvx.core.streamed import median_row
from robustcvx.estimators.minimize.rows import (
    Rows,
    column_sizes,
    scale_columns,
    with_cells,
    with_ones,
)

_LARGEST_CELL = 1e30  # far rows are pulled in to here, where their squares still fit in a float
_LARGEST_PENALTY = 1e100


class Design:
    """Centred and scaled features, and the penalty that keeps the problem the same.

    Attributes:
        rows: The features, then a column of ones if there is an intercept. Sparse if X is.
        penalty: One for each column of `rows`.
        units: What 1 stands for in each of X's columns.
    """

    def __init__(self, X: Rows, ridge: float | None, has_intercept: bool) -> None:
        if not isinstance(has_intercept, bool | np.bool_):
            raise InputError(f"fit_intercept must be True or False; got {has_intercept!r}.")
        n, d = X.shape
        self.has_intercept = bool(has_intercept)
        self._origin = median_row(X, np.arange(n)) if has_intercept else np.zeros(d)
        with np.errstate(over="ignore", divide="ignore"):
            offsets = _minus(X, self._origin)
            sizes = column_sizes(offsets)
            typical = np.median(sizes[sizes > 0]) if sizes.any() else 1.0
            self.units = np.clip(np.where(sizes > 0, sizes, typical), 1e-300, 1e300)
            rows = _clipped(scale_columns(offsets, 1 / self.units))
            if ridge is None:
                penalty = np.full(d, np.sqrt(max(np.median((rows != 0).sum(axis=1)), 1)))
            else:
                penalty = ridge / self.units / self.units
        penalty = np.minimum(penalty, _LARGEST_PENALTY)
        self.rows = with_ones(rows) if has_intercept else rows
        self.penalty = np.append(penalty, 0.0) if has_intercept else penalty

    def standardized(self, x: Array) -> Array:
        """The caller's point, in these coordinates."""
        w = x[: len(self.units)]
        return np.append(w * self.units, x[len(w) :] + w @ self._origin)

    def restore(self, x: Array) -> Array:
        """A point of these coordinates, in the caller's."""
        w = x[: len(self.units)] / self.units
        return np.append(w, x[len(w) :] - w @ self._origin)

    def plain_features(self) -> Rows:
        """The centred features, with their columns in the caller's proportions."""
        return scale_columns(self.rows[:, : len(self.units)], self.units / self.units.max())

    def plain_penalty_gradient(self, x: Array) -> Array:
        """The penalty's gradient, in the caller's coordinates."""
        d = len(self.units)
        return np.append(self.penalty[:d] * (x[:d] * self.units) * self.units, 0 * x[d:])


def _minus(X: Rows, origin: Array) -> Rows:
    """Only columns that are at least half full have a median to subtract, so X stays sparse."""
    if not is_sparse(X):
        return X - origin
    return X - type(X)(np.ones((X.shape[0], 1))) @ type(X)(origin[None])


def _clipped(rows: Rows) -> Rows:
    if is_sparse(rows):
        return with_cells(rows, _clipped(rows.data))
    return np.clip(rows, -_LARGEST_CELL, _LARGEST_CELL, out=rows)
