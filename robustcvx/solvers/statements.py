"""The reweighting, packing and covering SDPs in cvxpy, and their solution by a conic solver.

A weight is stated as its share of the cap, wᵢ = cap·shareᵢ. With variables of size 1 and not 1/n,
SCS is over ten times faster and far more accurate. This module imports cvxpy, which takes a
second, so others import it on first use.
"""

import sys
from typing import Any, Self

import cvxpy as cp
import numpy as np

from robustcvx.core.arrays import Array
from robustcvx.core.capped_simplex import lightest_weights, weight_cap
from robustcvx.core.errors import InputError
from robustcvx.solvers import conic
from robustcvx.solvers.bracket import Bracket
from robustcvx.solvers.outer_products import PSDTerms

_MAX_SEARCH_STEPS = 30
_FAR_TRACE = 4


class ProblemInUnits(cp.Problem):  # type: ignore[misc]
    """An objective in the data's units, which reaches the solver at unit size.

    Solvers have absolute tolerances, so they call any point optimal if the objective is tiny. The
    value is unchanged, and the multipliers are those of the objective divided by `scale`.
    """

    scale = 1.0

    def in_units(self, scale: float) -> Self:
        if not sys.float_info.min <= scale < np.inf:
            raise InputError("The squares of this data don't fit in a float64. Rescale it.")
        self.scale = scale
        return self

    def get_problem_data(self, *args: Any, **options: Any) -> Any:
        data, chain, inverse = super().get_problem_data(*args, **options)
        data[cp.settings.C] = data[cp.settings.C] / self.scale
        return data, chain, inverse


def primal(terms: PSDTerms, eps: float, scale: float = 1.0) -> cp.Problem:
    """min scale·t with Σ wᵢ Aᵢ ⪯ t I, over the capped simplex."""
    cap = weight_cap(terms.count, eps)
    share, t = cp.Variable(terms.count, name="share"), cp.Variable(name="t")
    sizes, scaled, feasible = _sizes(terms, eps), share, [share >= 0]
    if sizes.max() > 1:  # the other constraints then see a variable of unit effect
        load = cp.Variable(terms.count, name="load")
        scaled = cp.multiply(1 / sizes, load)
        feasible = [load >= 0, share == scaled]
    spread = cap * moment(terms, scaled)  # first, since it refuses too large a side
    spectral = t * np.eye(terms.side) - spread >> 0
    feasible += [scaled <= 1, cp.sum(scaled) == 1 / cap]
    return ProblemInUnits(cp.Minimize(scale * t), [spectral, *feasible]).in_units(scale)


def dual(terms: PSDTerms, eps: float, scale: float = 1.0) -> cp.Problem:
    """max scale·(level - cap Σ sᵢ) with ⟨Aᵢ, M⟩ + sᵢ ≥ level, s ≥ 0, M ⪰ 0 and tr M ≤ 1."""
    M = cp.Variable((terms.side, terms.side), symmetric=True, name="M")
    level, s = cp.Variable(name="level"), cp.Variable(terms.count, name="s")
    trimmed_mean = level - weight_cap(terms.count, eps) * cp.sum(s)
    constraints = [scores(terms, M) + s >= level, s >= 0, M >> 0, cp.trace(M) <= 1]
    return ProblemInUnits(cp.Maximize(scale * trimmed_mean), constraints).in_units(scale)


def packing(terms: PSDTerms, eps: float, rho: float) -> cp.Problem:
    """max Σ wᵢ with ρ Σ wᵢ Aᵢ ⪯ I and 0 ≤ wᵢ ≤ cap."""
    cap = weight_cap(terms.count, eps)
    share = cp.Variable(terms.count, name="share")
    spread = rho * cap * moment(terms, share)
    spectral = np.eye(terms.side) - spread >> 0
    feasible = [cp.multiply(_sizes(terms, eps), share) >= 0, share <= 1]
    return cp.Problem(cp.Maximize(cap * cp.sum(share)), [spectral, *feasible])


def covering(terms: PSDTerms, eps: float, rho: float) -> cp.Problem:
    """min tr M + cap Σ sᵢ with ρ ⟨Aᵢ, M⟩ + sᵢ ≥ 1, s ≥ 0 and M ⪰ 0."""
    M = cp.Variable((terms.side, terms.side), symmetric=True, name="M")
    s = cp.Variable(terms.count, name="s")
    cost = cp.trace(M) + weight_cap(terms.count, eps) * cp.sum(s)
    return cp.Problem(cp.Minimize(cost), [rho * scores(terms, M) + s >= 1, s >= 0, M >> 0])


def general_packing(terms: PSDTerms, prices: Array, scale: float = 1.0) -> cp.Problem:
    """max scale·Σ priceᵢ loadᵢ with Σ loadᵢ Aᵢ ⪯ I and load ≥ 0."""
    load = cp.Variable(terms.count, name="load")
    constraints = [np.eye(terms.side) - moment(terms, load) >> 0, load >= 0]
    return ProblemInUnits(cp.Maximize(scale * (prices @ load)), constraints).in_units(scale)


def general_covering(terms: PSDTerms, prices: Array, scale: float) -> cp.Problem:
    """min scale·tr M with ⟨Aᵢ, M⟩ ≥ priceᵢ and M ⪰ 0."""
    M = cp.Variable((terms.side, terms.side), symmetric=True, name="M")
    constraints = [scores(terms, M) >= prices, M >> 0]
    return ProblemInUnits(cp.Minimize(scale * cp.trace(M)), constraints).in_units(scale)


def moment(terms: PSDTerms, w: cp.Expression) -> cp.Expression:
    """Σ wᵢ Aᵢ as one linear map of w."""
    return cp.reshape(_flattened(terms).T @ w, (terms.side, terms.side), order="C")


def scores(terms: PSDTerms, M: cp.Expression) -> cp.Expression:
    """⟨Aᵢ, M⟩ for each i, as one linear map of M."""
    return _flattened(terms) @ cp.vec(M, order="C")


def solve_form(terms: PSDTerms, eps: float, form: str, solver: str, tol: float) -> Bracket:
    """Bracket the optimum from the primal and dual points that a conic solver returns."""
    _require_compilable(terms)
    if form in ("packing", "covering"):
        return _search_over_rho(terms, eps, form, solver, tol)
    problem, best = (primal if form == "primal" else dual)(terms, eps), _first_bracket(terms, eps)
    for accuracy in accuracies(tol):
        best = _bracket(problem, terms, eps, solver, accuracy).tightened(best)
        if best.gap <= tol:
            break
    return best


def accuracies(tol: float) -> list[float]:
    """Tolerances to try in turn. They are on residuals, which only loosely control the true gap."""
    return [max(margin * tol, 1e-10) for margin in (1e-2, 1e-3, 1e-4)]


def _search_over_rho(terms: PSDTerms, eps: float, form: str, solver: str, tol: float) -> Bracket:
    """Find the largest ρ at which the packing value is 1.

    Bisection would gain one bit a solve. Here each ρ is 1 over the best lower bound, and the
    covering matrix at that ρ gives a better bound, which converges like Newton's method.
    """
    best = _first_bracket(terms, eps)
    accuracy = max(1e-2 * tol, 1e-10)
    for _ in range(_MAX_SEARCH_STEPS):
        if best.gap <= tol or accuracy < 1e-11:
            break
        problem = (packing if form == "packing" else covering)(terms, eps, 1 / best.lower)
        found = _bracket(problem, terms, eps, solver, accuracy)
        if found.lower <= best.lower * (1 + tol / 10):
            accuracy /= 10
        best = best.tightened(found)
    return best


def _first_bracket(terms: PSDTerms, eps: float) -> Bracket:
    """From the shortest rows and the uniform witness. Its ends are within a factor d."""
    return Bracket.of(terms, eps, lightest_weights(terms.traces, eps), np.eye(terms.side))


def _bracket(
    problem: cp.Problem, terms: PSDTerms, eps: float, solver: str, accuracy: float
) -> Bracket:
    conic.solve_feasible(problem, solver=solver, tol=accuracy)
    # Each form has one side as its variable, and the other as its first constraint's multiplier.
    variables, multiplier = problem.var_dict, problem.constraints[0].dual_value
    if "share" in variables:
        weights = weight_cap(terms.count, eps) * variables["share"].value
        return Bracket.of(terms, eps, weights, np.atleast_2d(multiplier))
    return Bracket.of(terms, eps, np.atleast_1d(multiplier), variables["M"].value)


def _sizes(terms: PSDTerms, eps: float) -> Array:
    """How many times the bulk's trace each row has, at least 1; all 1 if no row is far.

    A share a hair below 0 on a far row would cancel the bulk's spread. Unless the solver's
    residuals count it for that much, SCS wanders among such points for minutes.
    """
    bulk = float(np.quantile(terms.traces, 1 - eps, method="lower"))
    sizes = terms.traces / bulk if bulk > 0 else np.ones(terms.count)
    return np.maximum(sizes, 1) if sizes.max() > _FAR_TRACE else np.ones(terms.count)


def _flattened(terms: PSDTerms) -> Array:
    _require_compilable(terms)
    return terms.flattened()


def _require_compilable(terms: PSDTerms) -> None:
    conic.require_compilable(terms.count * terms.side**2, "Use the structured solver: solve().")
