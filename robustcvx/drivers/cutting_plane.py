"""Unknown convex programming: a cvxpy master problem, cut by the separation oracle."""

from typing import TYPE_CHECKING

import numpy as np

from robustcvx.core.arrays import Array
from robustcvx.core.capped_simplex import make_feasible
from robustcvx.drivers.search import Search
from robustcvx.relaxations import Cuts
from robustcvx.solvers import conic

if TYPE_CHECKING:
    import cvxpy as cp


def cutting_plane(search: Search, *, solver: str | None = None) -> None:
    """Collect the oracle's witnesses as cuts, and take the weights that best meet all (book 2.3).

    The book runs the ellipsoid method. We solve Kelley's master LP instead, with a cut for every
    violated witness, which mostly ends in one or two rounds but has no polynomial bound on them.
    Earlier cuts are scored afresh about each new centre, so that a poor first centre can't hide
    the later ones. The error bound depends only on the final weights, and is unchanged.

    Args:
        solver: "CLARABEL" (the default) or "SCS", for the master problem.
    """
    solver = solver and conic.solver_name(solver)
    weights: Array = np.ones(len(search.rows))
    pool: list[Cuts] = []
    while (violation := search.check(weights)) and search.budget > 0:
        pool.append(violation.cuts)
        centered = search.rows - violation.center
        scores = np.vstack([cuts(centered) for cuts in pool])
        master = master_problem(scores / scores.mean(), search.budget)
        conic.solve_feasible(master, solver=solver, tol=1e-6)
        shares = master.var_dict["share"].value
        weights = make_feasible(shares / shares.sum(), search.budget, scores.max(axis=0))


def master_problem(scores: Array, eps: float) -> "cp.Problem":
    """The LP that minimises the worst cut's weighted mean score over the capped simplex.

    Its variable "share" holds each weight as a share of the cap, which keeps the LP well scaled.
    """
    import cvxpy as cp

    n = scores.shape[1]
    conic.require_compilable(scores.size, "Use method='primal_dual' or method='auto'.")
    share, worst = cp.Variable(n, name="share"), cp.Variable(name="worst")
    feasible = [share >= 0, share <= 1, cp.sum(share) == (1 - eps) * n]
    return cp.Problem(cp.Minimize(worst), [scores @ share <= worst, *feasible])
