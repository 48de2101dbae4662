"""The cvxpy statement of the sum-of-squares bound on a form's maximum over the unit sphere."""

import cvxpy as cp
import numpy as np
import scipy.sparse

from robustcvx.core.arrays import Array
from robustcvx.solvers import conic
from robustcvx.solvers.form_basis import FormBasis
from robustcvx.solvers.sphere_sdp import SphereBracket, bracket_from


def moment_variable(basis: FormBasis) -> cp.Expression:
    """A moment matrix, as one sparse map of a variable for each monomial."""
    entries = (np.arange(basis.side**2), basis.product_of_entry.ravel())
    spread = scipy.sparse.csc_array((basis.entry_scales.ravel(), entries))
    return cp.reshape(spread @ cp.Variable(spread.shape[1]), (basis.side, basis.side), order="C")


def statement(G: Array, basis: FormBasis) -> cp.Problem:
    """max ⟨G, M⟩ over PSD moment matrices of trace 1. The first multiplier is the Gram matrix."""
    M = moment_variable(basis)
    return cp.Problem(cp.Maximize(cp.sum(cp.multiply(G, M))), [M >> 0, cp.trace(M) == 1])


def solve_statement(G: Array, basis: FormBasis, solver: str, tol: float) -> SphereBracket:
    """Bracket the optimum from the points that a conic solver returns."""
    problem = statement(G, basis)
    conic.solve_feasible(problem, solver=solver, tol=tol / 10)
    positive = problem.constraints[0]
    gram = problem.value * np.eye(basis.side) - np.atleast_2d(positive.dual_value)
    zero_form = basis.moment_part(gram) - gram
    return bracket_from(G, basis, zero_form, np.atleast_2d(positive.expr.value))
