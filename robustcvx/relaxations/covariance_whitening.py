"""Whitening on the covariance's range, in axes that no affine map of the data can change.

Rows are read a block at a time. White rows are held in single precision and column by column, in
which order NumPy's steps on each row are fastest.
"""

from collections.abc import Iterator

import numpy as np

from robustcvx.core.arrays import Array, Indices
from robustcvx.core.moments import row_blocks, squared_norms

_RELIABLE = 1e-9  # of the top variance: one eigendecomposition blurs what is smaller
_NULL = 1e-12  # of the top standard deviation
_FARTHEST = 1e6  # only rows without weight get so far; their fourth powers still fit in float32
_MILD = 30  # a condition number that single precision can afford


def scatter(rows: Array, weights: Array, center: Array, basis: Array | None = None) -> Array:
    """The weighted second moment about the centre, in the coordinates of `basis` if given."""
    used, total = np.flatnonzero(weights), np.zeros((rows.shape[1],) * 2)
    for block, offsets in _offsets(rows, used, center):
        offsets *= np.sqrt(weights[used[block], None])
        scaled = offsets if basis is None else offsets @ basis
        total += scaled.T @ scaled
    return total


def whitener(
    rows: Array, weights: Array, resolution: float = 0.0, covariance: Array | None = None
) -> Array:
    """B, of shape (d, rank), such that the rows times B have covariance I (book Remark 4.11).

    A direction whose standard deviation is below `resolution` counts as empty. Pass the rows'
    weighted `covariance` if it is at hand.
    """
    center, used = weights @ rows, weights > 0
    if used.sum() <= rows.shape[1]:  # work in the rows' span
        scaled = (rows[used] - center).T * np.sqrt(weights[used])
        axes, deviations, _ = np.linalg.svd(scaled, full_matrices=False)
    else:
        covariance = scatter(rows, weights, center) if covariance is None else covariance
        variances, axes = np.linalg.eigh(covariance)
        if not variances.size or variances[-1] <= 0:
            return axes[:, :0]
        deviations = np.sqrt(np.maximum(variances, _RELIABLE * variances[-1]))
        # Rounding is relative to the largest variance, so measure the small ones by themselves.
        for _ in range(2 if variances[0] < _RELIABLE * variances[-1] else 0):
            variances, turn = np.linalg.eigh(scatter(rows, weights, center, axes / deviations))
            root = np.sqrt(np.maximum(variances, _RELIABLE))[:, None] * turn.T * deviations
            _, deviations, turn = np.linalg.svd(root)
            axes = axes @ turn.T
            if variances[0] > 1e3 * _RELIABLE:
                break
    real = deviations > max(resolution, _NULL * deviations.max())
    return np.asarray(axes[:, real] / deviations[real])


def whitened(rows: Array, chosen: Indices, center: Array, basis: Array) -> Array:
    """The chosen rows, less the centre, times the basis."""
    Z, gains = np.empty((len(chosen), basis.shape[1]), np.float32, "F"), squared_norms(basis.T)
    if gains.size and gains.max() < _MILD**2 * min(gains.min(), 1e12):
        basis = basis.astype(np.float32)
    for block, offsets in _offsets(rows, chosen, center):
        white = basis.T @ offsets.astype(basis.dtype, copy=False).T
        Z[block] = white.clip(-_FARTHEST, _FARTHEST, out=white).T  # a strided `out` is far slower
    return Z


def invariant_axes(Z: Array, shares: Array) -> Array:
    """The axes of E|z|² zzᵀ for white rows, heaviest first and each skewed right.

    Whitening is unique only up to a rotation. In these axes, a search which starts from coordinates
    or from a seed takes the same steps on any affine image of the data.
    """
    weights = shares.astype(np.float32) * squared_norms(Z)
    axes = np.linalg.eigh(gram(Z, weights))[1][:, ::-1]
    return np.asarray(axes * np.where(weights @ Z @ axes < 0, -1, 1))


def invariant_rows(rows: Array, weights: Array, resolution: float) -> tuple[Array, Array]:
    """The rows that have weight, white and in those axes, and the matrix that takes them there."""
    shares, used = weights / weights.sum(), np.flatnonzero(weights)
    basis = whitener(rows, shares, resolution)
    Z = whitened(rows, used, shares @ rows, basis)
    axes = invariant_axes(Z, shares[used])
    turn = axes.T.astype(np.float32)
    for block in row_blocks(*Z.shape):
        Z[block] = (turn @ Z[block].T).T
    return Z, basis @ axes


def gram(Z: Array, weights: Array) -> Array:
    """Σ wᵢ zᵢ zᵢᵀ of white rows, for weights ≥ 0."""
    total, roots = np.zeros((Z.shape[1],) * 2), np.sqrt(weights).astype(np.float32)
    for block in row_blocks(*Z.shape):
        scaled = Z[block].T * roots[block]
        total += scaled @ scaled.T
    return total


def _offsets(rows: Array, chosen: Indices, center: Array) -> Iterator[tuple[slice, Array]]:
    for block in row_blocks(len(chosen), 2 * rows.shape[1]):
        # `take` is the faster, but it would copy all of an array that is stored by columns.
        offsets = rows.take(chosen[block], 0) if rows.flags.c_contiguous else rows[chosen[block]]
        offsets -= center
        yield block, offsets
