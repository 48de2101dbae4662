"""The few operations on a table of rows that differ between dense and sparse (CSR) storage."""

from typing import Any, TypeAlias

import numpy as np

from robustcvx.core.arrays import Array, Mask
from robustcvx.core.checks import is_sparse
from robustcvx.core.moments import squared_norms
from robustcvx.core.univariate import lower_quantile

Rows: TypeAlias = Any  # a float64 ndarray or a csr_array
FULL = 0.25  # the share of non-zero cells from which a table counts as full
_FAR = 1e6  # times the size of nearly every row


def as_rows(table: Any) -> Rows:
    """A float64 array, or a CSR array with one entry a cell."""
    if not is_sparse(table):
        return np.asarray(table, dtype=float)
    from scipy.sparse import csr_array

    rows = csr_array(table, dtype=float, copy=True)
    rows.sum_duplicates()
    return rows


def dense(rows: Rows) -> Array:
    """The rows as an ndarray."""
    return np.asarray(rows.toarray() if is_sparse(rows) else rows)


def with_cells(rows: Rows, cells: Array) -> Rows:
    """A sparse table with the same pattern and other values."""
    return type(rows)((cells, rows.indices, rows.indptr), shape=rows.shape)


def scale_rows(rows: Rows, factors: Array) -> Rows:
    """Each row times its factor."""
    if is_sparse(rows):
        return with_cells(rows, rows.data * np.repeat(factors, np.diff(rows.indptr)))
    return rows * factors[:, None]


def scale_columns(rows: Rows, factors: Array) -> Rows:
    """Each column times its factor."""
    if is_sparse(rows):
        return with_cells(rows, rows.data * factors[rows.indices])
    return rows * factors


def with_ones(rows: Rows) -> Rows:
    """The rows with a last column of ones."""
    ones = np.ones((rows.shape[0], 1))
    if not is_sparse(rows):
        return np.hstack([rows, ones])
    from scipy.sparse import csr_array, hstack

    return hstack([rows, csr_array(ones)], format="csr")


def squared_lengths(rows: Rows) -> Array:
    """The squared length of each row."""
    if is_sparse(rows):
        return np.asarray(with_cells(rows, rows.data**2) @ np.ones(rows.shape[1]))
    return squared_norms(rows)


def column_squares(rows: Rows, weights: Array) -> Array:
    """Σ wᵢ rᵢⱼ² for each column j."""
    if is_sparse(rows):
        return np.asarray(weights @ with_cells(rows, rows.data**2))
    return np.asarray(np.einsum("i,ij,ij->j", weights, rows, rows))


def inverse_rms(rows: Rows, weights: Array, *, empty: float = 1.0) -> Array:
    """1 / √(Σ wᵢ rᵢⱼ²) for each column j, with no overflow, or `empty` where that sum is 0."""
    with np.errstate(all="ignore"):
        peaks = dense(abs(rows).max(axis=0)).ravel()
        factors = np.where(peaks > 1e-300, 1 / peaks, 0)
        squares = column_squares(scale_columns(rows, factors), weights)
        return np.where(squares > 0, factors / np.sqrt(squares), empty)


def column_sizes(rows: Rows) -> Array:
    """The median size of each sparse column's non-zero cells, or 0 if it has none."""
    cells, columns = np.abs(rows.data[rows.data != 0]), rows.indices[rows.data != 0]
    filled = np.bincount(columns, minlength=rows.shape[1])
    ordered = np.append(cells[np.lexsort((cells, columns))], 0.0)
    return np.asarray(ordered[np.where(filled, np.cumsum(filled) - 1 - filled // 2, -1)])


def far_rows(rows: Rows, eps: float) -> Mask:
    """The rows, an eps share at most, that overflow or would drown the others in rounding."""
    sizes = np.maximum(dense(rows.max(axis=1)), -dense(rows.min(axis=1))).ravel()
    sizes[np.isnan(sizes)] = np.inf
    bulk = lower_quantile(sizes, 1 - eps)
    return np.asarray(sizes / _FAR > bulk) if bulk > 0 else np.isinf(sizes)
