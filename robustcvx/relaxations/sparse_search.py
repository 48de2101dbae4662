"""An SDP-free oracle: a local search among k-sparse directions, with no d × d matrix."""

import math

import numpy as np

from robustcvx.core.arrays import Array
from robustcvx.core.moments import row_blocks, second_moment
from robustcvx.relaxations.answers import Separation
from robustcvx.relaxations.sparse import Sparse
from robustcvx.solvers.sparse_sdp import leading_vectors
from robustcvx.solvers.sparse_vectors import largest, squared_width, truncated_power

SCREENED_COLUMNS = 1024
_MARGIN = 2.0  # standard deviations


class SparseSearch(Sparse):
    """Looks only at the set's points v vᵀ for k-sparse v, in O(nd) time a step.

    The search can miss the best v, so its value is a bound from below and proves nothing.
    """

    def separate(self, centered: Array, weights: Array, level: float | None) -> Separation:
        values, axes = sparse_axes(centered, weights, self.k)
        violated = axes[: max(np.count_nonzero(values > (level or values[0])), 1)]
        return Separation.along(float(values[0]), violated, lambda *_: math.inf)

    def threshold(self, n: int, d: int) -> float:
        """Gordon's bound on a clean sample's variance in any k-sparse direction."""
        return (1 + (math.sqrt(squared_width(d, self.k)) + _MARGIN) / math.sqrt(n)) ** 2


def sparse_axes(centered: Array, weights: Array, k: int) -> tuple[Array, Array]:
    """Large second moments along k-sparse unit vectors (rows), largest first.

    The search starts from the largest entries of the covariance of the widest columns.
    """
    d = centered.shape[1]
    screen = max(SCREENED_COLUMNS, 2 * k)
    if d <= screen:
        return leading_vectors(second_moment(centered, weights), k)
    widest = largest(column_variances(centered, weights), screen)
    _, narrow = leading_vectors(second_moment(centered.take(widest, axis=1), weights), k)
    starts = np.zeros((len(narrow), d))
    starts[:, widest] = narrow

    def times(vectors: Array) -> Array:
        used = np.flatnonzero(vectors.any(axis=0))
        along = vectors[:, used] @ centered.take(used, axis=1).T * weights
        return np.asarray(along.astype(centered.dtype) @ centered, float)

    return truncated_power(times, starts, k)


def column_variances(centered: Array, weights: Array) -> Array:
    """The weighted second moment of each column."""
    weights, total = weights.astype(centered.dtype), np.zeros(centered.shape[1])
    for block in row_blocks(len(centered), 1024):
        total += np.einsum("i,ij,ij->j", weights[block], centered[block], centered[block])
    return total


def along_axes(rows: Array, axes: Array) -> Array:
    """axes @ rows.T, multiplied in the rows' own precision so that they aren't copied."""
    return np.asarray(axes.astype(rows.dtype) @ rows.T, float)
