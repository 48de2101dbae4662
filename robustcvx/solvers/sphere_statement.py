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


def solve_statement(G: Array, basis: FormBasis, solver: str, tol: float) -> SphereBracket:
    """Bracket max ⟨G, M⟩ over PSD moment matrices of trace 1, from a conic solver's points."""
    # With the trace scaled to the side, the entries are about 1, and SCS is several times faster.
    M, side = moment_variable(basis), basis.side
    positive = M >> 0
    problem = cp.Problem(cp.Maximize(cp.sum(cp.multiply(G, M))), [positive, cp.trace(M) == side])
    conic.solve_feasible(problem, solver=solver, tol=tol / 10)
    gram = problem.value / side * np.eye(side) - np.atleast_2d(positive.dual_value)
    return bracket_from(G, basis, basis.moment_part(gram) - gram, M.value / side)
