"""Unknown convex programming: a cvxpy master problem, cut by the separation oracle."""

from typing import TYPE_CHECKING

import numpy as np

from robustcvx.core.arrays import Array, Mask
from robustcvx.core.capped_simplex import make_feasible
from robustcvx.drivers.search import Search
from robustcvx.relaxations import Cuts
from robustcvx.solvers import conic

if TYPE_CHECKING:
    import cvxpy as cp

_SLACK = 0.98  # a cut this far below the worst has no say in the master, and only slows it
_MAX_MISSES = 2  # rounds running in which not even the master meets the target


def cutting_plane(search: Search, *, solver: str | None = None) -> None:
    """Collect the oracle's witnesses as cuts, and take the weights that best meet all (book 2.3).

    The book runs the ellipsoid method. We solve Kelley's master LP instead, with a cut for every
    violated witness, which mostly ends in one or two rounds but has no polynomial bound on them.
    Earlier cuts are scored afresh about each new centre, so that a poor first centre can't hide
    the later ones, and slack ones are dropped. Once the master itself keeps missing the target,
    no weights can meet it, and the search ends. The error bound depends only on the final
    weights, and is unchanged.

    Args:
        solver: "CLARABEL" (the default) or "SCS", for the master problem.
    """
    solver = solver and conic.solver_name(solver)
    weights: Array = np.ones(len(search.rows))
    pool, misses = _Pool(), 0
    while (violation := search.check(weights)) and search.budget > 0 and misses < _MAX_MISSES:
        pool.add(violation.cuts)
        scores = pool.scores(search.rows - violation.center)
        master = master_problem(scores / scores.mean(), search.budget)
        conic.solve_feasible(master, solver=solver, tol=1e-6)
        shares = master.var_dict["share"].value
        weights = make_feasible(shares / shares.sum(), search.budget, scores.max(axis=0))
        values = scores @ weights
        pool.retain(values >= _SLACK * values.max())
        misses = misses + 1 if values.max() > violation.target else 0


class _Pool:
    """The cuts so far, less those that have been dropped."""

    def __init__(self) -> None:
        self._batches: list[Cuts] = []
        self._is_kept: Mask = np.empty(0, dtype=bool)

    def add(self, cuts: Cuts) -> None:
        self._batches.append(cuts)

    def scores(self, centered: Array) -> Array:
        """One row for each cut that is kept."""
        scores = np.vstack([cuts(centered) for cuts in self._batches])
        self._is_kept = np.append(self._is_kept, np.ones(len(scores) - len(self._is_kept), bool))
        return scores[self._is_kept]

    def retain(self, is_needed: Mask) -> None:
        """Given a flag for each row of the last `scores`, drop the others."""
        self._is_kept[self._is_kept] = is_needed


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
