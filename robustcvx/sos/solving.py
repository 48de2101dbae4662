"""The programs over one identity, solved by our ADMM if the blocks are large, and else by cvxpy."""

import math
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from robustcvx.core.arrays import Array
from robustcvx.core.errors import SolverError
from robustcvx.core.progress import Progress
from robustcvx.solvers import conic
from robustcvx.solvers.choice import choose_solver
from robustcvx.solvers.dense_sdp import snapshots
from robustcvx.solvers.settings import settings_of
from robustcvx.sos.identity import Block
from robustcvx.sos.monomials import LARGE_SIDE
from robustcvx.sos.program import Program

_SMALL_SIDE = 15
_TIGHT, _TIGHT_FOR_SCS = 1e-9, 1e-7
# Where ADMM stalls with a larger error, cvxpy takes over. Only Clarabel would gain digits.
_STALLED, _DIVERGED, _CLARABEL_SIDE = 1e-6, 1e-2, 60


@dataclass(frozen=True)
class Options:
    """The user's settings, and the clock that all solves of one call share."""

    solver: str | None = None
    tol: float | None = None
    time_limit: float = math.inf
    progress: Progress = field(default_factory=lambda: Progress("sos.minimize"))

    @property
    def seconds_left(self) -> float:
        """Until the time limit; negative after it."""
        return self.time_limit - self.progress.seconds

    def solve(self, problem: Any) -> conic.Outcome:
        """Solve tightly by default, and more loosely if the solver stalls on the way."""
        name = choose_solver(problem, self.solver)
        tol = self.tol or (_TIGHT_FOR_SCS if name == "SCS" and not self.solver else _TIGHT)
        is_timed = math.isfinite(self.time_limit) and settings_of(name).time_limit
        for attempt in (tol, max(1e3 * tol, 1e-6)):
            if (seconds := self.seconds_left) > 0:
                self.progress.report(f"starting another solve with {name}")
                with suppress(SolverError):
                    limit = seconds if is_timed else None
                    return conic.solve(problem, solver=name, tol=attempt, time_limit=limit)
        raise SolverError("The solver failed numerically, or ran out of time.")


class Point(NamedTuple):
    """Unknowns for target ≥ bound."""

    bound: float
    unknowns: list[Array]


class Solution(NamedTuple):
    """What one solve gives.

    Attributes:
        estimate: The optimal value, which is infinite if there is no optimum.
        optimum: The unknowns there, whose matrices may be slightly indefinite.
        moments: The dual solution, a value for each monomial of the identity.
        inner: A point strictly inside the cone, if the solver passed one on its way.
    """

    estimate: float
    optimum: Point | None = None
    moments: Array | None = None
    inner: Point | None = None


def is_large(blocks: Iterable[Block]) -> bool:
    """Whether ADMM beats an interior-point method, whose work is the sixth power of each side.

    Small blocks don't count, however many: ADMM would spend its time in calls for each.
    """
    sides = [block.side for block in blocks if block.squared and block.side > _SMALL_SIDE]
    return sum(side**6 for side in sides) > LARGE_SIDE**6


def best_bound(program: Program, options: Options, ceiling: float, unit: float) -> Solution:
    """The largest bound up to `ceiling`. Progress shows it times `unit`."""
    use_admm = options.solver is None and ceiling == math.inf and is_large(program.identity.blocks)
    if use_admm and (solution := _by_admm(program, options, unit)):
        return solution
    import cvxpy as cp

    gain, offset = cp.Variable(), float(program.identity.coefficients[0])
    limits = [gain <= ceiling - offset] if math.isfinite(ceiling) else []
    outcome, unknowns, moments = _by_cvxpy(program, options, gain, limits, offset + gain, 0.0)
    if outcome != conic.Outcome.SOLVED:
        return Solution(-math.inf if outcome == conic.Outcome.INFEASIBLE else math.inf)
    bound = offset + float(gain.value)
    return Solution(bound, Point(bound, unknowns), moments)


def interior_point(program: Program, options: Options, bound: float, drop: float) -> Point:
    """The unknowns with the largest least eigenvalue, for a bound weaker by `drop`."""
    import cvxpy as cp

    offset = float(program.identity.coefficients[0])
    floor, bound = cp.Variable(), bound - drop * max(1.0, abs(bound - offset))
    outcome, unknowns, _ = _by_cvxpy(program, options, floor, [floor <= 1], bound, floor)
    if outcome != conic.Outcome.SOLVED:
        raise SolverError(f"The search for an inner proof was called {outcome}.")
    return Point(bound, unknowns)


def _by_admm(program: Program, options: Options, unit: float) -> Solution | None:
    """The constant's equation defines the bound, so it becomes the cost."""
    offset, wanted = np.split(program.identity.coefficients, [1])
    cost = program.matrix[[0]].toarray()[0]
    for last in snapshots(program.matrix[1:], wanted, cost, program.grams):
        estimate = float(offset[0] + wanted @ last.y)
        options.progress.report(
            "looking for a first proof"
            if last.error == math.inf
            else f"the bound is near {estimate * unit:.7g}, with residual {last.error:.0e}"
        )
        if options.seconds_left <= 0 or last.error <= (options.tol or _TIGHT):
            break
    else:
        if last.error > (_DIVERGED if max(map(len, program.grams)) > _CLARABEL_SIDE else _STALLED):
            return None
    if last.inner is None:
        return None
    optimum, inner = (
        Point(float(offset[0] - cost @ x), program.unpack(x)) for x in (last.x, last.inner)
    )
    return Solution(estimate, optimum, np.append(1, last.y), inner)


def _by_cvxpy(
    program: Program, options: Options, goal: Any, limits: list[Any], bound: Any, floor: Any
) -> tuple[conic.Outcome, list[Array], Array | None]:
    """Maximise `goal` with target - bound = the blocks, and each G ⪰ floor·I."""
    import cvxpy as cp

    vector, wanted = cp.Variable(len(program.diagonal)), program.identity.coefficients
    one = (np.arange(len(wanted)) == 0).astype(float)
    made = program.matrix @ vector + floor * (program.matrix @ program.diagonal)
    equation = made + bound * one == wanted
    cones = program.cones(lambda cells: vector[cells])
    outcome = options.solve(cp.Problem(cp.Maximize(goal), [equation, *cones, *limits]))
    if outcome != conic.Outcome.SOLVED:
        return outcome, [], None
    unknowns = program.unpack(vector.value + getattr(floor, "value", 0) * program.diagonal)
    return outcome, unknowns, equation.dual_value
