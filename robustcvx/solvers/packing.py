"""General packing and covering SDPs, for matrices that are given by their factors."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from types import ModuleType
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from robustcvx.core.arrays import Array
from robustcvx.core.checks import as_positive, as_samples
from robustcvx.core.errors import InputError
from robustcvx.solvers import conic
from robustcvx.solvers.bracket import density_factor, relative_gap
from robustcvx.solvers.outer_products import OuterProducts
from robustcvx.solvers.saddle import minimize_top_eigenvalue

if TYPE_CHECKING:
    import cvxpy as cp

_TRACE_RANGE = 1e300
_NEGLECTED = 0.05  # the share of the gap that goes to matrices too large to matter


@dataclass(frozen=True, eq=False)
class PackingSolution:
    """Feasible points of the packing and the covering SDP, whose values bracket the optimum.

    Attributes:
        weights: x ≥ 0 with Σ xᵢ Aᵢ ⪯ I.
        witness: Y ⪰ 0 with ⟨Aᵢ, Y⟩ ≥ 1 for every i, shape (d, d).
        lower: Σ xᵢ.
        upper: tr Y.
        gap: (upper - lower) / upper.
        converged: Whether the gap is within the tolerance. The bounds hold either way.
    """

    weights: Array = field(repr=False)
    witness: Array = field(repr=False)
    lower: float
    upper: float
    gap: float
    converged: bool


class PackingSDP:
    """max Σ xᵢ over x ≥ 0 with Σ xᵢ Aᵢ ⪯ I, where Aᵢ = Fᵢ Fᵢᵀ.

    Its dual is the covering SDP: min tr Y over Y ⪰ 0 with ⟨Aᵢ, Y⟩ ≥ 1. The optimum is 1 over the
    least λmax(Σ wᵢ Aᵢ) on the simplex, which is the reweighting SDP with no cap on the weights.

    Args:
        factors: Each Fᵢ, of shape (d, rᵢ), or (d,) for rank one. Ranks and norms may differ.

    Attributes:
        traces: tr Aᵢ for each i.

    Example:
        >>> solution = PackingSDP([[1, 0], [0, 0.5], 3 * np.eye(2)]).solve(tol=1e-4)
        >>> round(solution.lower, 2), solution.weights.round(2).tolist()
        (5.0, [1.0, 4.0, 0.0])
    """

    def __init__(self, factors: Iterable[ArrayLike]) -> None:
        terms = _as_terms(factors)
        self.n, self.d, self.traces = terms.count, terms.side, terms.traces
        for index in np.flatnonzero(
            ~((self.traces > 1 / _TRACE_RANGE) & (self.traces < _TRACE_RANGE))
        ):
            raise InputError(
                f"factors[{index}] is zero, so the packing SDP is unbounded. Leave it out."
                if not terms.selected(np.arange(self.n) == index).rows.any()
                else f"The squares of factors[{index}] don't fit in a float64. Rescale it."
            )
        # The same problem on matrices of trace 1, in which a unit of load earns a price up to 1.
        self._terms = terms.scaled(1 / self.traces)
        self._scale = 1 / float(self.traces.min())
        self._prices = self.traces.min() / self.traces

    def primal(self) -> "cp.Problem":
        """The packing SDP. Its variable "load" is xᵢ tr Aᵢ, of unit size whatever the norms."""
        return _forms().packing(self._terms, self._prices, self._scale)

    def dual(self) -> "cp.Problem":
        """The covering SDP. Its variable "M" is Y times the least trace."""
        return _forms().covering(self._terms, self._prices, self._scale)

    def solve(self, tol: float = 1e-3, *, solver: str | None = None) -> PackingSolution:
        """Bracket the optimum.

        Args:
            tol: The relative gap to reach.
            solver: A cvxpy solver's name, to solve `primal()`. By default the structured solver.
        """
        tol = as_positive(tol, "tol")
        if solver is None:
            return self._repaired(*self._structured_points(tol), tol)
        name = conic.solver_name(solver)
        for loads, cover in _forms().ever_closer_points(self._terms, self._prices, name, tol):
            if (solution := self._repaired(loads, cover, tol)).converged:
                break
        return solution

    def _structured_points(self, tol: float) -> tuple[Array, Array]:
        # The loads sum to at most d and the optimum is at least 1, so the rest earn little.
        matters = self._prices >= _NEGLECTED * min(tol, 1) / self.d
        prices = self._prices[matters]
        terms = self._terms.selected(matters).scaled(1 / prices)
        gap = tol if matters.all() else (1 - _NEGLECTED) * tol
        bracket = minimize_top_eigenvalue(terms, 1 - 1 / terms.count, gap)
        loads = np.zeros(self.n)
        loads[matters] = bracket.weights / prices
        level = max(bracket.lower, 1e-3 * bracket.upper)  # the repair makes up any shortfall
        return loads, bracket.factor @ bracket.factor.T / level

    def _repaired(self, loads: Array, cover: Array, tol: float) -> PackingSolution:
        """Scale the loads until they just fit, and add to the cover until it covers everything."""
        loads = np.maximum(loads, 0)
        weights = loads / np.linalg.eigvalsh(self._terms.moment(loads))[-1] / self.traces
        size = max(float(np.trace(cover)), 0.0)
        factor = density_factor(cover) * np.sqrt(size)
        shortfall = max(float((self._prices - self._terms.scores(factor)).max()), 0.0)
        margin = 1e-14 * size  # or rounding could uncover a huge matrix
        witness = self._scale * (factor @ factor.T + (shortfall + margin) * np.eye(self.d))
        lower, upper = float(weights.sum()), float(np.trace(witness))
        gap = relative_gap(lower, upper)
        return PackingSolution(weights, witness, lower, upper, gap, converged=gap <= tol)


def _as_terms(factors: Iterable[ArrayLike]) -> OuterProducts:
    if not np.iterable(factors) or not (listed := list(factors)):
        raise InputError("factors must be a list of one or more arrays, each of shape (d, rank).")
    groups = [_as_rows(factor, index) for index, factor in enumerate(listed)]
    for index, group in enumerate(groups):
        if group.shape[1] != groups[0].shape[1]:
            raise InputError(
                f"Each factor has shape (d, rank), with one d: factors[0] has d = "
                f"{groups[0].shape[1]} and factors[{index}] has d = {group.shape[1]}."
            )
    ranks = np.array([len(group) for group in groups])
    return OuterProducts(np.concatenate(groups), ranks=ranks if ranks.max() > 1 else None)


def _as_rows(factor: ArrayLike, index: int) -> Array:
    """At most d rows whose outer products sum to F Fᵀ."""
    try:
        rows = as_samples(factor).T
    except InputError:
        raise InputError(
            f"factors[{index}] must be a finite real array of shape (d,) or (d, rank), rank ≥ 1."
        ) from None
    return np.asarray(np.linalg.qr(rows, mode="r")) if len(rows) > rows.shape[1] else rows


def _forms() -> ModuleType:
    """Imported on first use, because cvxpy takes a second to load."""
    from robustcvx.solvers import packing_forms

    return packing_forms
