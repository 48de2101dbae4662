"""From a solver's approximate optimum to a bound that is proved.

At the optimum a Gram matrix is singular, so the solver's errors leave it slightly indefinite, and
no correction of that matrix alone is sure to help. A second solve finds a proof of a weaker bound
that is deep inside the cone. Both are projected onto the identity, and then mixed with the least
share of the second that makes every matrix positive. A loose solve costs tightness, never validity.
"""

import math
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from robustcvx.core.arrays import Array
from robustcvx.core.errors import SolverError
from robustcvx.solvers import conic
from robustcvx.solvers.choice import choose_solver
from robustcvx.sos.checking import Verdict, judge, own_units, repair
from robustcvx.sos.identity import Identity
from robustcvx.sos.program import Program

_TIGHT, _TIGHT_IF_LARGE = 1e-9, 1e-7
# How much weaker the inner proof is, in units of the objective, and how well it is solved for.
_DROPS = ((1e-2, 1e-7), (1.0, 1e-8), (1e3, 1e-6))
_LEAST_DEPTH = 1e-10  # an inner proof's least eigenvalue, relative to its diagonal
_MAX_ENTRY = 1e4  # past this, rounding error in a proof is no longer small next to the target
_NOISE = 1e-13


class Point(NamedTuple):
    """Unknowns for target ≥ bound."""

    bound: float
    unknowns: list[Array]


@dataclass(frozen=True)
class Search:
    """The two programs over one identity."""

    identity: Identity
    solver: str | None
    tol: float | None
    ceiling: float = math.inf

    def optimum(self) -> Point:
        """The solver's best bound, which is infinite, with no unknowns, if it finds none."""
        import cvxpy as cp

        gain = cp.Variable()
        offset = float(self.identity.coefficients[0])
        limits = [gain <= self.ceiling - offset] if math.isfinite(self.ceiling) else []
        outcome, unknowns = self._solve(gain, limits, offset, gain, 0.0, self.tol)
        if outcome != conic.Outcome.SOLVED:
            return Point(-math.inf if outcome == conic.Outcome.INFEASIBLE else math.inf, [])
        return Point(offset + float(gain.value), unknowns)

    def centre(self, bound: float, drop: float = 1.0, tol: float | None = None) -> Point:
        """The unknowns with the largest least eigenvalue, for a bound weaker by `drop`."""
        import cvxpy as cp

        offset = float(self.identity.coefficients[0])
        depth, bound = cp.Variable(), bound - drop * max(1.0, abs(bound - offset))
        outcome, unknowns = self._solve(depth, [depth <= 1], bound, 0.0, depth, tol)
        if outcome != conic.Outcome.SOLVED:
            raise SolverError(f"The search for an inner proof was called {outcome}.")
        return Point(bound, unknowns)

    def rounded(self, optimum: Point) -> Point | None:
        """A checked proof near the optimum, or None if the cone's interior isn't found."""
        for drop, tol in _DROPS:
            try:
                inner = self.centre(optimum.bound, drop, tol)
            except SolverError:
                continue
            inner = self._projected(inner, [np.ones(len(value)) for value in inner.unknowns])
            goal = judge(self.identity, *inner) if _depth(inner) > _LEAST_DEPTH else Verdict.FAILS
            modest = all(np.abs(value).max() <= _MAX_ENTRY for value in inner.unknowns)
            if goal == Verdict.PROVED or (goal == Verdict.TO_ROUNDING and modest):
                return self._mixed(optimum, inner, goal)
        return None

    def _mixed(self, optimum: Point, inner: Point, goal: Verdict) -> Point:
        from scipy.linalg import eigvalsh

        units = [own_units(v) if v.ndim == 2 else np.ones(len(v)) for v in inner.unknowns]
        outer = self._projected(optimum, units)
        pairs = list(zip(outer.unknowns, inner.unknowns, strict=True))
        deficit = max([0.0, *(-eigvalsh(a, b)[0] for a, b in pairs if a.ndim == 2)])
        spare = 1e-12 if goal == Verdict.PROVED else 1e-9
        while (share := 1.01 * deficit / (1 + deficit) + spare) < 1:
            bound = outer.bound + share * (inner.bound - outer.bound)
            mixed = self._projected(Point(bound, [a + share * (b - a) for a, b in pairs]), units)
            if judge(self.identity, *mixed) >= goal and _depth(mixed) > 0:
                return mixed
            spare *= 4
        return inner

    def _projected(self, point: Point, units: list[Array]) -> Point:
        unknowns = repair(self.identity, *point, units).unknowns
        unknowns = [v if v.ndim == 2 else np.where(np.abs(v) < _NOISE, 0, v) for v in unknowns]
        # Again in each entry's own units, so that small coefficients are matched as well.
        fixed = repair(self.identity, point.bound, unknowns, list(map(own_units, unknowns)))
        return Point(point.bound, fixed.unknowns)

    def _solve(
        self, goal: Any, limits: list[Any], bound: float, gain: Any, depth: Any, tol: float | None
    ) -> tuple[conic.Outcome, list[Array]]:
        """Maximise `goal` with target - bound - gain = the blocks, and each G ⪰ depth·I."""
        import cvxpy as cp

        program = Program(self.identity)
        vector = cp.Variable(len(program.diagonal))
        one = (np.arange(len(self.identity.monomials)) == 0).astype(float)
        wanted = self.identity.coefficients - bound * one
        made = program.matrix @ vector + depth * (program.matrix @ program.diagonal) + gain * one
        cones = program.cones(lambda cells: vector[cells])
        problem = cp.Problem(cp.Maximize(goal), [made == wanted, *cones, *limits])
        outcome = solve_patiently(problem, self.solver, tol)
        if outcome != conic.Outcome.SOLVED:
            return outcome, []
        return outcome, program.unpack(vector.value + getattr(depth, "value", 0) * program.diagonal)


def solve_patiently(problem: Any, solver: str | None, tol: float | None) -> conic.Outcome:
    """Solve tightly by default, and more loosely if the solver stalls on the way."""
    if tol is None:
        large = solver is None and choose_solver(problem) == "SCS"
        tol = _TIGHT_IF_LARGE if large else _TIGHT
    for attempt in (tol, max(1e3 * tol, 1e-6)):
        with suppress(SolverError):
            return conic.solve(problem, solver=solver, tol=attempt)
    raise SolverError("The solver failed numerically. Try another solver.")


def _depth(point: Point) -> float:
    """The least eigenvalue of the Gram matrices, each scaled to a unit diagonal."""
    grams = [value for value in point.unknowns if value.ndim == 2]
    if not all((np.diag(gram) > 0).all() and np.isfinite(gram).all() for gram in grams):
        return -math.inf
    scaled = (gram / own_units(gram) / own_units(gram)[:, None] for gram in grams)
    return min((float(np.linalg.eigvalsh(gram)[0]) for gram in scaled), default=1.0)
