"""Projection on the spectraplex, the PSD matrices of trace 1, and on {M ⪰ 0, tr M ≤ τ}.

Either one lowers the eigenvalues by a common cut-off, and drops those that become negative. The
result M has low rank, so it is returned as a factor F with M = F Fᵀ, largest column last.
"""

import numpy as np

from robustcvx.core.arrays import Array
from robustcvx.core.capped_simplex import simplex_cutoff

EXTRA_AXES = 6  # beyond the last projection's rank, so that the next one's can be higher


def onto_spectraplex(matrix: Array) -> Array:
    """F such that F Fᵀ is the nearest PSD matrix of trace 1."""
    values, axes = np.linalg.eigh(matrix)
    values -= simplex_cutoff(values, 1.0)
    return np.asarray(axes[:, values >= 0] * np.sqrt(values[values >= 0]))


def onto_bounded_trace(pairs: tuple[Array, Array], trace: float) -> tuple[Array, Array]:
    """F for the nearest PSD matrix of at most this trace, from the leading eigenpairs.

    It also returns the axes that are the guess for `ritz_pairs` at the next step of an iteration.
    """
    values, axes = pairs
    values = values - max(simplex_cutoff(values, trace), 0)
    factor = axes[:, values > 0] * np.sqrt(values[values > 0])
    return factor, axes[:, -(factor.shape[1] + EXTRA_AXES) :]


def ritz_pairs(matrix: Array, guess: Array) -> tuple[Array, Array]:
    """Estimates of the leading eigenpairs, from the span of `guess` and `matrix @ guess`.

    They serve an iteration whose matrix moves slowly. No bound may rely on them.
    """
    basis = np.linalg.qr(np.hstack([guess, matrix @ guess]))[0]
    values, mixtures = np.linalg.eigh(basis.T @ (matrix @ basis))
    return values, basis @ mixtures
