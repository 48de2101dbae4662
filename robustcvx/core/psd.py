"""Factors and whiteners of a positive semidefinite matrix, on its range.

Each function counts an eigenvalue as zero when it is at most `tolerance` times the largest. So
the negative ones that rounding or a solver leaves are dropped too.
"""

import numpy as np

from robustcvx.core.arrays import Array

SOLVER_NOISE = 1e-9  # the tolerance for a matrix that a conic solver returned


def positive_eigenpairs(matrix: Array, tolerance: float = 0.0) -> tuple[Array, Array]:
    """The positive eigenvalues, largest last, and their unit eigenvectors as columns."""
    values, axes = np.linalg.eigh(matrix)
    positive = values > tolerance * values.max(initial=0.0)
    return values[positive], axes[:, positive]


def psd_factor(matrix: Array, tolerance: float = 0.0) -> Array:
    """F, of shape (d, rank), such that F Fᵀ is the nearest PSD matrix."""
    values, axes = positive_eigenpairs(matrix, tolerance)
    return np.asarray(axes * np.sqrt(values))


def inverse_factor(matrix: Array, tolerance: float) -> Array:
    """B, of shape (d, rank), such that Bᵀ M B = I. It whitens rows whose second moment is M."""
    values, axes = positive_eigenpairs(matrix, tolerance)
    return np.asarray(axes / np.sqrt(values))
