"""A checked witness that no bound has a proof: a linear map L with L(1) = 0 and L(p) < 0.

L is nonnegative on every summand that a proof may have, so applying it to p - t = the blocks gives
a contradiction for every t. Since L(1) = 0, its moment matrices have rows of zeros. Those are set
to zero exactly, the rest is pushed inside the cone, and the result is checked in fractions.
"""

from fractions import Fraction
from typing import Any

import numpy as np

from robustcvx.core.arrays import Array, Mask
from robustcvx.core.errors import SolverError, TooLargeError
from robustcvx.solvers.conic import Outcome
from robustcvx.sos.exact import Budget
from robustcvx.sos.identity import Identity
from robustcvx.sos.positivity import is_semidefinite
from robustcvx.sos.program import Program
from robustcvx.sos.solving import Options
from robustcvx.sos.terms import as_fractions

_MAX_SOLVES = 4
_DENOMINATORS = (1, 10, 100, 10**4, 10**8)  # a singular L survives rounding only to simple ratios
_NEGLIGIBLE = 1e-3  # a diagonal entry, next to the largest
_DESCENT = 1e-4  # the least -L(p), next to the largest coefficient and the largest value of L
_MAX_STEPS = 1_000_000


def find_witness(identity: Identity, options: Options) -> Array | None:
    """L's value on each monomial, or None if none is found that passes the check."""
    program = Program(identity)
    adjoint = program.adjoint()
    is_zero = program.is_multiplier()  # the entries of the moment matrices that must vanish
    for _ in range(_MAX_SOLVES):
        is_free = _propagate(abs(adjoint).sign(), program.grams, is_zero)
        if (values := _most_interior(program, options, adjoint, is_zero, is_free)) is None:
            return None
        for limit in _DENOMINATORS:
            exact = np.array([Fraction(value).limit_denominator(limit) for value in values])
            if refutes(identity, exact):
                return exact.astype(float)
        diagonal = adjoint @ values * program.diagonal
        small = (program.diagonal > 0) & ~is_zero & (diagonal < _NEGLIGIBLE * diagonal.max())
        if not small.any():
            break
        is_zero |= small
    return None


def refutes(identity: Identity, values: Any) -> bool:
    """Whether these fractions, one a monomial, are such an L. The blocks must have no frames."""
    terms = values[identity.target_rows] * identity.target.terms.fractions
    if values[0] != 0 or not terms.sum() < 0:
        return False
    for block, (rows, left, right, _) in zip(identity.blocks, identity.entries, strict=True):
        matrix = as_fractions(np.zeros((block.side, block.side if block.squared else 1)))
        np.add.at(matrix, (left, right * block.squared), block.exact_values() * values[rows])
        if not (_is_nonnegative(matrix + matrix.T) if block.squared else not matrix.any()):
            return False
    return True


def _is_nonnegative(matrix: Any) -> bool:
    try:
        return is_semidefinite(matrix, Budget(_MAX_STEPS))
    except TooLargeError:
        return False


def _propagate(pattern: Any, grams: list[Any], is_zero: Mask) -> Mask:
    """The monomials on which L may be nonzero. `is_zero` gains the entries that this forces.

    A zero on a diagonal clears its row, and a zero entry with one monomial left clears that one.
    """
    is_free = np.arange(pattern.shape[1]) > 0
    while True:
        is_zero |= pattern @ is_free == 0
        for cells in grams:
            is_zero[cells[is_zero[np.diag(cells)]]] = True
        cleared = is_free & (pattern.T @ (is_zero & (pattern @ is_free == 1)) > 0)
        if not cleared.any():
            return is_free
        is_free &= ~cleared


def _most_interior(
    program: Program, options: Options, adjoint: Any, is_zero: Mask, is_free: Mask
) -> Array | None:
    """The L, scaled to a largest value of 1, whose matrices' nonzero rows are most positive."""
    import cvxpy as cp

    if not is_free.any():
        return None
    free, floor, adjoint = cp.Variable(int(is_free.sum())), cp.Variable(), adjoint[:, is_free]
    target = program.identity.coefficients[is_free]
    limits = [target @ free <= -_DESCENT * np.abs(target).max(), floor <= 1, cp.abs(free) <= 1]
    if (equations := is_zero & (np.diff(adjoint.indptr) > 0)).any():
        limits.append(adjoint[equations] @ free == 0)
    for cells in program.grams:
        if (rows := ~is_zero[np.diag(cells)]).any():
            cells = cells[np.ix_(rows, rows)]
            matrix = cp.reshape(adjoint[cells.ravel()] @ free, cells.shape, order="C")
            limits.append(matrix >> floor * np.eye(len(cells)))
    try:
        outcome = options.solve(cp.Problem(cp.Maximize(floor), limits))
    except SolverError:
        return None
    if outcome != Outcome.SOLVED or not free.value.any():
        return None
    values = np.zeros(len(is_free))
    values[is_free] = free.value / np.abs(free.value).max()
    return values
