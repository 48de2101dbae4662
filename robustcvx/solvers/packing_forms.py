"""The packing and covering SDPs in cvxpy, for matrices of trace 1 that each have a price."""

from collections.abc import Iterator

import cvxpy as cp
import numpy as np

from robustcvx.core.arrays import Array
from robustcvx.solvers import conic
from robustcvx.solvers.outer_products import OuterProducts
from robustcvx.solvers.reweighting_forms import ProblemInUnits, accuracies, moment, scores


def packing(terms: OuterProducts, prices: Array, scale: float = 1.0) -> cp.Problem:
    """max scale·Σ priceᵢ loadᵢ with Σ loadᵢ Aᵢ ⪯ I and load ≥ 0."""
    load = cp.Variable(terms.count, name="load")
    constraints = [np.eye(terms.side) - moment(terms, load) >> 0, load >= 0]
    return ProblemInUnits(cp.Maximize(scale * (prices @ load)), constraints).in_units(scale)


def covering(terms: OuterProducts, prices: Array, scale: float = 1.0) -> cp.Problem:
    """min scale·tr M with ⟨Aᵢ, M⟩ ≥ priceᵢ and M ⪰ 0."""
    M = cp.Variable((terms.side, terms.side), symmetric=True, name="M")
    constraints = [scores(terms, M) >= prices, M >> 0]
    return ProblemInUnits(cp.Minimize(scale * cp.trace(M)), constraints).in_units(scale)


def ever_closer_points(
    terms: OuterProducts, prices: Array, solver: str, tol: float
) -> Iterator[tuple[Array, Array]]:
    """Nearly feasible (load, M), from solving the packing SDP to tighter and tighter tolerances."""
    problem = packing(terms, prices)
    for accuracy in accuracies(tol):
        conic.solve_feasible(problem, solver=solver, tol=accuracy)
        yield problem.var_dict["load"].value, np.atleast_2d(problem.constraints[0].dual_value)
