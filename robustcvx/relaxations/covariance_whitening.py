"""Whitening on the covariance's range, in axes that no affine map of the data can change."""

import numpy as np

from robustcvx.core.arrays import Array
from robustcvx.core.moments import row_blocks, second_moment, squared_norms

_RELIABLE = 1e-9  # of the top variance: one eigendecomposition blurs what is smaller
_NULL = 1e-12  # of the top standard deviation
_FARTHEST = 1e6  # only rows without weight get so far; their fourth powers still fit in float32


def whitener(centered: Array, weights: Array, resolution: float = 0.0) -> Array:
    """B, of shape (d, rank), such that the rows times B have second moment I (book Remark 4.11).

    A direction whose standard deviation is below `resolution` counts as empty.
    """
    variances, axes = np.linalg.eigh(second_moment(centered, weights))
    if not variances.size or variances[-1] <= 0:
        return axes[:, :0]
    deviations = np.sqrt(np.maximum(variances, _RELIABLE * variances[-1]))
    if variances[0] < _RELIABLE * variances[-1]:
        # Rounding is relative to the largest variance, so measure the small ones by themselves.
        for _ in range(2):
            rough = axes / deviations
            variances, turn = np.linalg.eigh(second_moment(centered @ rough, weights))
            root = np.sqrt(np.maximum(variances, _RELIABLE))[:, None] * turn.T * deviations
            _, deviations, turn = np.linalg.svd(root)
            axes = axes @ turn.T
            if variances[0] > 1e3 * _RELIABLE:
                break
    used = deviations > max(resolution, _NULL * deviations.max())
    return np.asarray(axes[:, used] / deviations[used])


def whitened(centered: Array, basis: Array) -> Array:
    """The rows times the basis, in single precision, which is enough once they are white."""
    Z = np.empty((len(centered), basis.shape[1]), np.float32)
    for block in row_blocks(*centered.shape):
        Z[block] = np.clip(centered[block] @ basis, -_FARTHEST, _FARTHEST)
    return Z


def invariant_axes(Z: Array, weights: Array) -> Array:
    """The rotation of white rows to the axes of E|z|² zzᵀ, heaviest first, each skewed right.

    Whitening is unique only up to a rotation. This fixes it, so that a search which starts from
    coordinates or from a seed takes the same steps on any affine image of the data.
    """
    pulls = weights * squared_norms(Z)
    axes = np.linalg.eigh(second_moment(Z, pulls))[1][:, ::-1]
    return np.asarray(axes * np.where(pulls.astype(Z.dtype) @ Z @ axes < 0, -1, 1))


def invariant_rows(centered: Array, weights: Array, resolution: float) -> tuple[Array, Array]:
    """The whitened rows in their invariant axes, and the matrix that takes them there."""
    basis = whitener(centered, weights, resolution)
    Z = whitened(centered, basis)
    axes = invariant_axes(Z, weights)
    return Z @ axes.astype(np.float32), basis @ axes
