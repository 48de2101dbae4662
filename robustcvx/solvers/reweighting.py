"""The reweighting SDP: its four cvxpy statements, the maps between them, and its solution."""

import sys
from dataclasses import dataclass, field
from functools import cached_property
from types import ModuleType
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from robustcvx.core.arrays import Array
from robustcvx.core.capped_simplex import lightest_weights, make_feasible, weight_cap
from robustcvx.core.checks import (
    as_eps,
    as_positive,
    as_stored_samples,
    as_symmetric,
    as_vector,
    require_known,
)
from robustcvx.core.errors import InputError
from robustcvx.core.scaling import Frame
from robustcvx.core.streamed import StreamedRows
from robustcvx.solvers import conic
from robustcvx.solvers.bracket import Bracket, density_factor
from robustcvx.solvers.low_rank import minimize_by_low_rank, suits_low_rank
from robustcvx.solvers.outer_products import PSDTerms
from robustcvx.solvers.saddle import minimize_top_eigenvalue
from robustcvx.solvers.streamed_products import StreamedProducts

if TYPE_CHECKING:
    import cvxpy as cp

FAR = 1e3  # times the radius that holds all but an eps share of the rows
FORMS = ("primal", "dual", "packing", "covering")


@dataclass(frozen=True, eq=False)
class ReweightingSolution:
    """Feasible points of the primal and the dual, whose values bracket the optimum.

    Attributes:
        weights: Feasible weights, one a row, whose objective is at most `upper`.
        factor: F, of shape (d, rank) and largest column last, such that the witness is F Fᵀ.
        lower: At most the witness's objective in the dual.
        upper: The top eigenvalue under `weights`, or a Lanczos bound on it.
        gap: (upper - lower) / upper.
        converged: Whether the gap is within the tolerance. The bounds hold either way.
        failure_probability: The chance that `upper` is too low. It is 0 if `upper` is exact.
    """

    weights: Array = field(repr=False)
    factor: Array = field(repr=False)
    lower: float
    upper: float
    gap: float
    converged: bool
    failure_probability: float = 0.0

    @cached_property
    def witness(self) -> Array:
        """The dual's matrix M ⪰ 0 of trace 1, shape (d, d)."""
        return self.factor @ self.factor.T


class ReweightingSDP:
    """min λmax(Σ wᵢ yᵢ yᵢᵀ) over 0 ≤ wᵢ ≤ 1/((1-eps)n) and Σ wᵢ = 1, where yᵢ = xᵢ - center.

    This is the SDP of Cheng, Diakonikolas and Ge, "High-Dimensional Robust Mean Estimation in
    Nearly-Linear Time". Its dual finds the M ⪰ 0 of trace at most 1 that maximises the mean of the
    lowest 1-eps share of the scores yᵢᵀ M yᵢ.

    The cvxpy statements have optimal values in the data's units, and constraints on data scaled to
    unit size. Rows more than 1,000 times as far out as the bulk are pulled in to that distance,
    which moves the optimum by about a millionth. `solve` gives such rows no weight, so its bounds
    hold for the data as given.

    X may be a SciPy sparse matrix or a memory map. It isn't copied, so don't change it meanwhile.

    Example:
        >>> sdp = ReweightingSDP([[1, 0], [0, 1], [-1, 0], [0, -1], [9, 9]], [0, 0], eps=0.2)
        >>> solution = sdp.solve(tol=1e-3)
        >>> round(solution.upper, 2), solution.weights.round(2).tolist()
        (0.5, [0.25, 0.25, 0.25, 0.25, 0.0])
    """

    def __init__(self, X: ArrayLike | StreamedRows, center: ArrayLike, eps: float) -> None:
        rows = X if isinstance(X, StreamedRows) else StreamedRows.of(as_stored_samples(X))
        self.n, self.d = len(rows.indices), len(rows.origin)
        self.eps = as_eps(eps, below=1)
        self.cap = weight_cap(self.n, self.eps)
        center = as_vector(center, self.d, "center")
        rows, shift = rows.about(center)
        distances = np.minimum(rows.lengths(shift), sys.float_info.max)
        self._frame = frame = Frame.of_distances(center, distances, self.eps)
        reach = FAR * max(frame.radius, 1)
        divisors = np.maximum(distances / reach, frame.unit)
        self._streamed = StreamedProducts(rows, divisors, shift, frame.distances > reach)
        self._unit, self._scale = frame.unit, frame.unit * frame.unit

    @cached_property
    def _terms(self) -> PSDTerms:
        return self._streamed.dense()

    def primal(self) -> "cp.Problem":
        """min t with Σ wᵢ yᵢ yᵢᵀ ⪯ t I. The variable "share" is w / cap."""
        return _statements().primal(self._terms, self.eps, self._scale)

    def dual(self) -> "cp.Problem":
        """max level - cap Σ (level - yᵢᵀ M yᵢ)₊ with M ⪰ 0, tr M ≤ 1. The witness is "M"."""
        return _statements().dual(self._terms, self.eps, self._scale)

    def packing(self, rho: float) -> "cp.Problem":
        """max Σ wᵢ with 0 ≤ wᵢ ≤ cap and ρ Σ wᵢ yᵢ yᵢᵀ ⪯ I. It reaches 1 when ρ ≤ 1/optimum."""
        return _statements().packing(self._terms, self.eps, self._scaled_rho(rho))

    def covering(self, rho: float) -> "cp.Problem":
        """min tr M + cap Σ sᵢ with ρ yᵢᵀ M yᵢ + sᵢ ≥ 1, M ⪰ 0, s ≥ 0: the packing SDP's dual."""
        return _statements().covering(self._terms, self.eps, self._scaled_rho(rho))

    def packing_from_primal(self, weights: ArrayLike, rho: float) -> Array:
        """A point of `packing(rho)` of value min(1, 1/(ρ λ)), from weights of objective λ."""
        feasible = self.primal_from_packing(weights)
        load = self._scaled_rho(rho) * np.linalg.eigvalsh(self._terms.moment(feasible))[-1]
        return feasible / max(1.0, float(load))

    def primal_from_packing(self, weights: ArrayLike) -> Array:
        """Feasible weights from a packing point. Their objective is ≤ 1/ρ if its value is ≥ 1."""
        return make_feasible(as_vector(weights, self.n, "weights"), self.eps, self._terms.traces)

    def covering_from_dual(self, witness: ArrayLike, rho: float) -> tuple[Array, Array]:
        """(M, s) of `covering(rho)`, of value below 1 if the witness's objective is above 1/ρ."""
        factor = self._density_factor(witness, "witness")
        scores = self._scaled_rho(rho) * self._terms.scores(factor)
        level = max(float(scores[lightest_weights(scores, self.eps) > 0].max()), 1.0)
        return factor @ factor.T / level, np.maximum(1 - scores / level, 0)

    def dual_from_covering(self, matrix: ArrayLike) -> Array:
        """A witness from a covering matrix. Its objective is above 1/ρ if that value is below 1."""
        factor = self._density_factor(matrix, "matrix")
        return factor @ factor.T

    def solve(
        self,
        tol: float = 1e-3,
        *,
        solver: str | None = None,
        form: str = "primal",
        start: ReweightingSolution | None = None,
    ) -> ReweightingSolution:
        """Bracket the optimum.

        Args:
            tol: The relative gap to reach.
            solver: A cvxpy solver's name, to solve a cvxpy statement. By default the dense or
                the low-rank solver, by size. They are far faster.
            form: The statement that `solver` solves. "packing" and "covering" search over ρ.
            start: A solution on data of this shape, for the low-rank solver to continue from.
        """
        tol = as_positive(tol, "tol")
        require_known("form", [form], FORMS)
        solver = None if solver is None else conic.solver_name(solver)
        if solver is None and form != "primal":
            raise InputError(f"form={form!r} needs solver='CLARABEL', or another cvxpy solver.")
        if start is not None and not (
            isinstance(start, ReweightingSolution)
            and (len(start.weights), len(start.factor)) == (self.n, self.d)
        ):
            raise InputError(f"start must be a ReweightingSolution for shape {self.n, self.d}.")
        if self._frame.radius == 0:  # an exact fit, for which any witness is optimal
            weights = lightest_weights(self._frame.distances, self.eps)
            bracket = Bracket(weights, np.eye(self.d, 1), 0.0, 0.0)
        elif solver is None and suits_low_rank(self._streamed):
            points = None if start is None else (start.weights, start.factor)
            bracket = minimize_by_low_rank(self._streamed, self.eps, tol, points)
        elif solver is None:
            bracket = minimize_top_eigenvalue(self._terms, self.eps, tol)
        else:
            bracket = _statements().solve_form(self._terms, self.eps, form, solver, tol)
        # Values beyond the range of floats are rounded outward, so that they remain bounds.
        lower = min(bracket.lower * self._unit * self._unit, sys.float_info.max)
        upper = max(bracket.upper * self._unit * self._unit, sys.float_info.min)
        return ReweightingSolution(
            weights=bracket.weights,
            factor=bracket.factor,
            lower=lower,
            upper=upper if bracket.upper else 0.0,
            gap=bracket.gap,
            converged=bracket.gap <= tol,
            failure_probability=bracket.failure_probability,
        )

    def _scaled_rho(self, rho: float) -> float:
        return as_positive(rho, "rho") * self._unit * self._unit

    def _density_factor(self, values: ArrayLike, name: str) -> Array:
        matrix = as_symmetric(values, name)
        if len(matrix) != self.d:
            raise InputError(f"{name} must have shape {self.d, self.d}, not {matrix.shape}.")
        return density_factor(matrix)


def _statements() -> ModuleType:
    """Imported on first use, because cvxpy takes a second to load."""
    from robustcvx.solvers import statements

    return statements
