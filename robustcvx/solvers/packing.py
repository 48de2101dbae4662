"""General packing and covering SDPs, for matrices that are given by their factors."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from robustcvx.core.arrays import Array
from robustcvx.core.checks import as_positive, as_stored_samples, is_sparse
from robustcvx.core.errors import InputError
from robustcvx.core.streamed import StreamedRows
from robustcvx.solvers import conic
from robustcvx.solvers.bracket import density_factor, relative_gap
from robustcvx.solvers.low_rank import minimize_by_low_rank, suits_low_rank
from robustcvx.solvers.outer_products import PSDTerms
from robustcvx.solvers.saddle import minimize_top_eigenvalue
from robustcvx.solvers.streamed_products import StreamedProducts

if TYPE_CHECKING:
    import cvxpy as cp

_TRACE_RANGE = 1e300
_NEGLECTED = 0.05  # the share of the gap that goes to matrices too large to matter


@dataclass(frozen=True, eq=False)
class PackingSolution:
    """Feasible points of the packing and the covering SDP, whose values bracket the optimum.

    Attributes:
        weights: x ≥ 0 with Σ xᵢ Aᵢ ⪯ I.
        factor, ridge: F and c ≥ 0, such that the witness Y is F Fᵀ + c I.
        lower: Σ xᵢ.
        upper: tr Y.
        gap: (upper - lower) / upper.
        converged: Whether the gap is within the tolerance. The bounds hold either way.
        failure_probability: The chance that x is infeasible, if it was scaled by a Lanczos bound.
    """

    weights: Array = field(repr=False)
    factor: Array = field(repr=False)
    ridge: float = field(repr=False)
    lower: float
    upper: float
    gap: float
    converged: bool
    failure_probability: float = 0.0

    @cached_property
    def witness(self) -> Array:
        """Y ⪰ 0 with ⟨Aᵢ, Y⟩ ≥ 1 for every i, shape (d, d)."""
        return self.factor @ self.factor.T + self.ridge * np.eye(len(self.factor))


class PackingSDP:
    """max Σ xᵢ over x ≥ 0 with Σ xᵢ Aᵢ ⪯ I, where Aᵢ = Fᵢ Fᵢᵀ.

    Its dual is the covering SDP: min tr Y over Y ⪰ 0 with ⟨Aᵢ, Y⟩ ≥ 1. The optimum is 1 over the
    least λmax(Σ wᵢ Aᵢ) on the simplex, which is the reweighting SDP with no cap on the weights.

    Args:
        factors: Each Fᵢ, of shape (d, rᵢ), or (d,) for rank one. Ranks and norms may differ.
            They may be sparse. One array, sparse matrix or memory map gives an Fᵢ of rank one for
            each row. It isn't copied, so don't change it meanwhile.

    Attributes:
        traces: tr Aᵢ for each i.

    Example:
        >>> solution = PackingSDP([[1, 0], [0, 0.5], 3 * np.eye(2)]).solve(tol=1e-4)
        >>> round(solution.lower, 2), solution.weights.round(2).tolist()
        (5.0, [1.0, 4.0, 0.0])
    """

    def __init__(self, factors: Iterable[ArrayLike]) -> None:
        terms = _as_terms(factors)
        lengths = terms.rows.lengths()
        with np.errstate(over="ignore"):
            self.n, self.d, self.traces = terms.count, terms.side, terms.by_group(lengths**2)
        is_in_range = (self.traces > 1 / _TRACE_RANGE) & (self.traces < _TRACE_RANGE)
        for index in np.flatnonzero(~is_in_range):
            raise InputError(
                f"factors[{index}] is zero, so the packing SDP is unbounded. Leave it out."
                if not terms.by_group(lengths)[index]
                else f"The squares of factors[{index}] don't fit in a float64. Rescale it."
            )
        # With loadᵢ = xᵢ tr Aᵢ the matrices have trace 1, and Σ xᵢ = scale · Σ priceᵢ loadᵢ.
        self._streamed = replace(terms, divisors=terms.by_row(np.sqrt(self.traces)))
        self._scale = 1 / float(self.traces.min())
        self._prices = self.traces.min() / self.traces

    @cached_property
    def _terms(self) -> PSDTerms:
        return self._streamed.dense()

    def primal(self) -> "cp.Problem":
        """The packing SDP. Its variable "load" is xᵢ tr Aᵢ, of unit size whatever the norms."""
        from robustcvx.solvers import statements

        return statements.general_packing(self._terms, self._prices, self._scale)

    def dual(self) -> "cp.Problem":
        """The covering SDP. Its variable "M" is Y times the least trace."""
        from robustcvx.solvers import statements

        return statements.general_covering(self._terms, self._prices, self._scale)

    def solve(self, tol: float = 1e-3, *, solver: str | None = None) -> PackingSolution:
        """Bracket the optimum.

        Args:
            tol: The relative gap to reach.
            solver: A cvxpy solver's name, to solve `primal()`. By default the dense or the
                low-rank solver, by size.
        """
        tol = as_positive(tol, "tol")
        if solver is None:
            return self._structured(tol)
        from robustcvx.solvers import statements

        name = conic.solver_name(solver)
        problem = statements.general_packing(self._terms, self._prices)
        for accuracy in statements.accuracies(tol):
            conic.solve_feasible(problem, solver=name, tol=accuracy)
            cover = np.atleast_2d(problem.constraints[0].dual_value)
            loads = np.maximum(problem.var_dict["load"].value, 0)
            loads /= np.linalg.eigvalsh(self._terms.moment(loads))[-1]
            factor = density_factor(cover) * np.sqrt(max(np.trace(cover), 0.0))
            if (solution := self._covered(loads, factor, tol)).converged:
                break
        return solution

    def _structured(self, tol: float) -> PackingSolution:
        # The loads sum to at most d and the optimum is at least 1, so low prices add little.
        matters = self._prices >= _NEGLECTED * min(tol, 1) / self.d
        prices, terms = self._prices[matters], self._streamed.selected(matters)
        terms = replace(terms, divisors=terms.divisors * terms.by_row(np.sqrt(prices)))
        eps, gap = 1 - 1 / terms.count, tol if matters.all() else (1 - _NEGLECTED) * tol
        if suits_low_rank(terms):
            bracket = minimize_by_low_rank(terms, eps, gap)
        else:
            bracket = minimize_top_eigenvalue(terms.dense(), eps, gap)
        loads = np.zeros(self.n)
        loads[matters] = bracket.weights / prices / bracket.upper
        level = max(bracket.lower, 1e-3 * bracket.upper)  # the ridge makes up any shortfall
        solution = self._covered(loads, bracket.factor / np.sqrt(level), tol)
        return replace(solution, failure_probability=bracket.failure_probability)

    def _covered(self, loads: Array, factor: Array, tol: float) -> PackingSolution:
        """The solution from feasible loads, and a factor that a ridge makes cover everything."""
        size = float(np.vdot(factor, factor))
        shortfall = max(float((self._prices - self._streamed.scores(factor)).max()), 0.0)
        ridge = self._scale * (shortfall + 1e-14 * size)  # or rounding could uncover a huge matrix
        weights = loads / self.traces
        lower, upper = float(weights.sum()), self._scale * size + self.d * ridge
        gap = relative_gap(lower, upper)
        factor = factor * np.sqrt(self._scale)
        return PackingSolution(weights, factor, ridge, lower, upper, gap, converged=gap <= tol)


def _as_terms(factors: Any) -> StreamedProducts:
    if is_sparse(factors) or getattr(factors, "ndim", None) == 2:
        rows = as_stored_samples(factors, "factors")
        return StreamedProducts(StreamedRows.of(rows), np.ones(rows.shape[0]))
    if not np.iterable(factors) or not (listed := list(factors)):
        raise InputError("factors must be a list of one or more arrays, each of shape (d, rank).")
    groups = [_as_rows(factor, index) for index, factor in enumerate(listed)]
    for index, group in enumerate(groups):
        if group.shape[1] != groups[0].shape[1]:
            raise InputError(
                f"Each factor has shape (d, rank), with one d: factors[0] has d = "
                f"{groups[0].shape[1]} and factors[{index}] has d = {group.shape[1]}."
            )
    if any(map(is_sparse, groups)):
        from scipy.sparse import csr_array, vstack

        rows = vstack([csr_array(group) for group in groups], format="csr")
    else:
        rows = np.concatenate(groups)
    ranks = np.array([group.shape[0] for group in groups])
    grouping = ranks if ranks.max() > 1 else None
    return StreamedProducts(StreamedRows.of(rows), np.ones(ranks.sum()), ranks=grouping)


def _as_rows(factor: ArrayLike, index: int) -> Any:
    """Rows whose outer products sum to F Fᵀ: at most d, unless they are sparse."""
    try:
        rows = as_stored_samples(factor).T
    except InputError:
        raise InputError(
            f"factors[{index}] must be a finite real array of shape (d,) or (d, rank), rank ≥ 1."
        ) from None
    is_compact = is_sparse(rows) or len(rows) <= rows.shape[1]
    return rows if is_compact else np.linalg.qr(rows.astype(float), mode="r")
