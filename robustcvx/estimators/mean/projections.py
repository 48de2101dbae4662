"""Centres that agree with the order statistics of many projections."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from robustcvx.core.arrays import Array
from robustcvx.core.moments import unit_rows
from robustcvx.core.scaling import column_medians
from robustcvx.solvers import conic

if TYPE_CHECKING:
    import cvxpy as cp

_BLOCK_CELLS = 2**20
_REMOTE = 1e4  # on data of unit scale; bounds beyond it would only spoil the LP's conditioning


def sample_directions(d: int, count: int | None, rng: np.random.Generator) -> Array:
    """Unit rows: the axes, and `count` more (150·d by default), evenly spaced in the plane."""
    count = count or 150 * d
    if d == 1:
        return np.eye(1)
    if d == 2:
        angles = np.pi * (np.arange(count) + 0.5) / count
        return np.vstack([np.eye(2), np.column_stack([np.cos(angles), np.sin(angles)])])
    return np.vstack([np.eye(d), unit_rows(rng.standard_normal((count, d)))])


def of_projections(rows: Array, directions: Array, statistic: Callable[[Array], Array]) -> Array:
    """A statistic of each projection. It is given a few directions at a time, one a row."""
    height = max(_BLOCK_CELLS // len(rows), 1)
    blocks = np.split(directions, range(height, len(directions), height))
    return np.concatenate([statistic(block @ rows.T) for block in blocks])


def medians_along(rows: Array, directions: Array) -> Array:
    """The median of the rows' projections on each direction."""
    return of_projections(rows, directions, lambda projected: column_medians(projected.T))


def slab_problem(directions: Array, lower: Array, upper: Array) -> "cp.Problem":
    """The LP for the "center" that least oversteps lowerᵢ ≤ vᵢ·center ≤ upperᵢ."""
    import cvxpy as cp

    center, miss = cp.Variable(directions.shape[1], name="center"), cp.Variable(name="miss")
    slabs = [directions @ center >= lower - miss, directions @ center <= upper + miss]
    return cp.Problem(cp.Minimize(miss), slabs)


def slab_center(
    directions: Array, lower: Array, upper: Array, solver: str | None
) -> tuple[Array, float]:
    """The solution of `slab_problem`, and its worst overstep as recomputed from that point."""
    problem = slab_problem(directions, *np.clip([lower, upper], -_REMOTE, _REMOTE))
    conic.solve_feasible(problem, solver=solver, tol=1e-8)
    center = np.asarray(problem.var_dict["center"].value)
    projections = directions @ center
    return center, float(np.maximum(lower - projections, projections - upper).max())


def center_of_medians(rows: Array, directions: Array, solver: str | None) -> Array:
    """The point whose worst distance from a projection's median is least."""
    medians = medians_along(rows, directions)
    if rows.shape[1] == 1:
        return medians
    return slab_center(directions, medians, medians, solver)[0]


def checked_solver(solver: str | None) -> str | None:
    """The solver's name, checked even if the data turns out to need no LP."""
    return solver and conic.solver_name(solver)
