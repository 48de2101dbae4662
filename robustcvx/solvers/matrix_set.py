"""A convex set of symmetric matrices, compiled from cvxpy once and then maximised over often."""

import math
from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from robustcvx.core.arrays import Array
from robustcvx.core.errors import SolverError
from robustcvx.solvers import conic
from robustcvx.solvers.cones import packed, unpacked
from robustcvx.solvers.dual_bound import ConicForm, DualBound

if TYPE_CHECKING:
    import cvxpy as cp


class MatrixSet:
    """The values that some DCP constraints allow a symmetric variable H.

    Only the objective changes between solves, so cvxpy is used once. Each solve starts cold, so
    that no answer depends on the calls before it. Any of them may raise `conic.NoOptimumError`.
    """

    def __init__(self, H: "cp.Variable", constraints: "list[cp.Constraint]") -> None:
        import cvxpy as cp

        side = H.shape[0]
        upper = np.triu_indices(side)
        size = len(upper[0])
        # Each entry's cost is its place in the packing, which tells us its column.
        places = np.zeros((side, side))
        places[upper] = np.arange(1, size + 1)
        labelled = cp.Problem(cp.Minimize(cp.sum(cp.multiply(places, H))), constraints)
        A, b, costs, cones = conic.standard_form(labelled)
        order = np.argsort(np.where(costs > 0, costs, np.inf), kind="stable")
        scales = np.ones(len(order))
        scales[:size] = 1 / packed(np.ones((side, side)))
        self._A = A[:, order].multiply(scales).tocsc()
        cells = self._A.tocoo()
        self.form = ConicForm(side, cells.row, cells.col, cells.data, b, cones)
        self._auxiliary = self._A[:, size:].T.tocsr()

    def maximizer(self, S: Array) -> Array:
        """A rough maximiser of ⟨S, H⟩, with no bound."""
        return next(self._solutions(S))[0]

    def refinements(self, S: Array) -> Iterator[tuple[Array, DualBound]]:
        """Ever more accurate maximisers of ⟨S, H⟩, each with a bound that holds regardless."""
        for H, y in self._solutions(S):
            yield H, DualBound(self.form, self._balanced(y), self.largest_slack, self.largest_trace)

    @cached_property
    def largest_slack(self) -> float:
        """A bound on ‖s‖: if Aᵀy = 0 and y - e is in the dual cone, ‖s‖ ≤ e·s ≤ y·s = b·y."""
        from scipy.sparse.linalg import lsqr

        b, cones = self.form.b, self.form.cones
        gauge = cones.gauge(len(b))
        for _, dual in conic.refine(self._A, b, self._A.T @ gauge, cones):
            y = dual + gauge
            y -= lsqr(self._A.T, self._A.T @ y, atol=1e-14, btol=1e-14, iter_lim=10_000)[0]
            if (miss := cones.distance_to_dual(y - gauge)) < 0.5:
                return max(0.0, float(b @ y)) / (1 - miss)
        raise SolverError("SCS could not bound the set. Scale its constraints to about 1.")

    @cached_property
    def largest_trace(self) -> float:
        """A bound on tr H: if M ⪰ cI, then c tr H ≤ ⟨M, H⟩."""
        best = math.inf
        for H, y in self._solutions(np.eye(self.form.side)):
            M, bound = self.form.majorant(self._balanced(y), self.largest_slack)
            if (least := float(np.linalg.eigvalsh(M)[0])) > 0:
                best = min(best, bound / least)
            if best <= 1.001 * np.trace(H):
                break
        if best == math.inf:
            raise SolverError("SCS could not bound tr H. Scale the constraints to about 1.")
        return best

    def _solutions(self, S: Array) -> Iterator[tuple[Array, Array]]:
        size = self.form.packed_size
        costs = np.zeros(self._A.shape[1])
        costs[:size] = -packed(S)
        for x, y in conic.refine(self._A, self.form.b, costs, self.form.cones):
            yield unpacked(x[:size], self.form.side), y

    def _balanced(self, y: Array) -> Array:
        """The nearest y on which the auxiliary variables have no effect."""
        from scipy.sparse.linalg import lsqr

        for _ in range(2 if self._auxiliary.nnz else 0):
            y = y - lsqr(self._auxiliary, self._auxiliary @ y, atol=1e-9, btol=1e-9)[0]
        return y
