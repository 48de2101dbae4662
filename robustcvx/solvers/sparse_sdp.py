"""The structured solver for max ⟨S, H⟩ over {H ⪰ 0, tr H ≤ 1, ‖H‖₁ ≤ k}.

A sparse vector gives the first lower bound, and soft thresholding the first upper bound. ADMM
between the trace set and the ℓ1 ball closes the gap. It runs on a working set of coordinates, which
grows only while the dual, extended to all of them, fails to prove the working set's value.
"""

from collections.abc import Iterator

import numpy as np

from robustcvx.core.arrays import Array, Indices
from robustcvx.core.capped_simplex import simplex_cutoff
from robustcvx.solvers.sparse_bracket import SparseBracket, clipped_dual
from robustcvx.solvers.sparse_thresholding import (
    LARGE_SIDE,
    offer_best_threshold,
    offer_high_threshold,
)
from robustcvx.solvers.sparse_vectors import largest, promising_columns, truncated_power
from robustcvx.solvers.spectraplex import onto_bounded_trace, ritz_pairs

MAX_STEPS = 5000
_STEPS_BETWEEN_BOUNDS = 10
_OVER_RELAXATION = 1.7
_GROWTH = 1.6
_SHARE_OF_GAP = 0.015
_EXTRA_COLUMNS = 20


def solve_sparse(
    S: Array, k: int, tol: float, level: float | None = None, max_steps: int = MAX_STEPS
) -> SparseBracket:
    """Bracket the optimum to a relative gap, or until its side of `level` is known.

    S is symmetric, with entries of at most about 1. The bounds hold even if the steps run out.
    """
    best = SparseBracket(S, k)
    best.offer_vector(np.eye(1, len(S), int(np.diag(S).argmax()))[0])
    if len(S) > LARGE_SIDE:
        offer_high_threshold(best)
        if best.is_settled(tol, level):
            return best
    leading = leading_vectors(S, k)[1][0]
    best.offer_vector(leading)
    highest = float(np.abs(S - np.diag(np.diag(S))).max())
    best.offer_dual(clipped_dual(S, highest), float(np.diag(S).max()) - highest)
    # A bound that is below the level already is still worth tightening this far.
    if not best.is_settled(tol, level if level is not None and best.lower > level else None):
        offer_best_threshold(best, highest)

    working = np.flatnonzero(leading)
    witness, dual = best.witness(), best.dual
    while max_steps > 0 and not best.is_settled(tol, level):
        working = _grown(working, S - dual, k)
        cells, is_whole = np.ix_(working, working), len(working) == len(S)
        part = SparseBracket(S[cells], k)
        part.offer_witness(np.arange(len(working)), best.witness()[cells])
        # A working set that is far from the whole answer isn't worth solving closely.
        goal = (tol, level) if is_whole else (max(tol / 2, _SHARE_OF_GAP * best.gap), None)
        for iterate in _admm(part, witness[cells], dual[cells]):
            witness[cells], max_steps = iterate, max_steps - _STEPS_BETWEEN_BOUNDS
            if part.is_settled(*goal) or max_steps <= 0:
                break
        best.offer_witness(working[part.support], part.block)
        dual = clipped_dual(S, float(np.abs(part.dual).max()))
        dual[cells] = part.dual
        best.offer_dual(dual)
    return best


def leading_vectors(S: Array, k: int) -> tuple[Array, Array]:
    """Distinct k-sparse unit vectors that locally maximise vᵀSv, with their values first."""
    return truncated_power(lambda vectors: vectors @ S, S[promising_columns(S, k)], k)


def _grown(working: Indices, residual: Array, k: int) -> Indices:
    """The working set, plus the coordinates that weigh most in the top of S - U."""
    size = int(_GROWTH * max(len(working), k)) + _EXTRA_COLUMNS
    if _GROWTH * size >= len(residual):
        return np.arange(len(residual))
    values, axes = np.linalg.eigh(residual)
    exponents = (values - values[-1]) / max(values[-1] - values[-size], 1e-12)
    weight = axes**2 @ np.exp(8 * exponents)
    weight[working] = np.inf
    return np.sort(largest(weight, size))


def _admm(best: SparseBracket, sparse: Array, dual: Array) -> Iterator[Array]:
    """Tightens the bracket from a starting pair, and yields the iterate each time."""
    S, everything = best.S, np.arange(len(best.S))
    penalty = max(float(np.linalg.norm(S - np.diag(np.diag(S)))), 1e-3)
    while True:
        guess = S  # too wide for `ritz_pairs`, so the first step computes every eigenpair
        for _ in range(_STEPS_BETWEEN_BOUNDS):
            matrix = sparse + (S - dual) / penalty
            is_narrow = 5 * guess.shape[1] <= len(S)
            pairs = ritz_pairs(matrix, guess) if is_narrow else np.linalg.eigh(matrix)
            factor, guess = onto_bounded_trace(pairs, 1.0)
            psd, previous = factor @ factor.T, sparse
            point = previous + _OVER_RELAXATION * (psd - previous) + dual / penalty
            threshold = max(simplex_cutoff(np.abs(point), best.k), 0)
            clipped = np.clip(point, -threshold, threshold)
            sparse, dual = point - clipped, penalty * clipped
        best.offer_dual(dual)
        best.offer_witness(everything, psd)
        best.offer_witness(*_made_psd(sparse))
        yield sparse
        disagreement, movement = np.linalg.norm(psd - sparse), np.linalg.norm(sparse - previous)
        if disagreement > 2 * movement:
            penalty = min(1.5 * penalty, 1e6)
        elif movement > 5 * disagreement:
            penalty = max(penalty / 1.5, 1e-6)


def _made_psd(matrix: Array) -> tuple[Indices, Array]:
    """The matrix on its support, with just enough added to the diagonal to make it PSD."""
    support = np.flatnonzero(matrix.any(axis=1))
    block = matrix[np.ix_(support, support)]
    deficit = -np.linalg.eigvalsh(block).min(initial=0.0)
    return support, block + deficit * np.eye(len(support))
