"""The separation-oracle loop, for any cvxpy problem (book 2.3)."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from robustcvx.core.checks import as_count, as_flag
from robustcvx.core.errors import InfeasibleError, InputError
from robustcvx.solvers import conic

if TYPE_CHECKING:
    import cvxpy as cp


@dataclass(frozen=True, eq=False)
class SeparationResult:
    """How a separation loop ended. The problem's variables hold the last master's solution.

    Attributes:
        value: The last master's optimum. It bounds the full problem's, if the cuts are valid.
        status: "optimal" if the oracle accepted that solution, or else "round_limit".
        rounds: How many masters were solved.
        master: The last one.
        cuts: The oracle's constraints in it, each with its `dual_value`.
    """

    value: float
    status: Literal["optimal", "round_limit"]
    rounds: int
    master: "cp.Problem" = field(repr=False)
    cuts: "tuple[cp.Constraint, ...]" = field(repr=False)


def separation_loop(
    problem: "cp.Problem",
    oracle: Callable[[], Any],
    solver: str | None = None,
    *,
    cuts: "Iterable[cp.Constraint]" = (),
    accumulate: bool = True,
    max_rounds: int = 1000,
    tol: float = 1e-7,
) -> SeparationResult:
    """Solve a problem that has too many constraints to list, by adding those that are violated.

    This is Kelley's cutting-plane method. It has no polynomial bound on its rounds, as the book's
    ellipsoid method has, but it needs far fewer in practice.

    Args:
        problem: The objective, and enough of the constraints to bound it. It is not changed.
        oracle: Reads the variables' values, and returns the constraints that they violate: one,
            a list, or None if there are none. It must allow for the solver's tolerance.
        solver: Any installed cvxpy solver, for the master problems.
        cuts: Constraints to start from, as if the oracle had returned them.
        accumulate: If False, the oracle's answer replaces the earlier cuts, so it can drop some.
        max_rounds: The most masters to solve.
        tol: The solver's tolerance.

    Raises:
        InputError: A master is infeasible or unbounded, or the oracle's answer is invalid.

    Example:
        >>> import cvxpy as cp, numpy as np
        >>> x = cp.Variable(2)
        >>> def in_disc():
        ...     length = np.linalg.norm(x.value)
        ...     return x.value / length @ x <= 1 if length > 1 + 1e-6 else None
        >>> box = cp.Problem(cp.Maximize([3, 4] @ x), [cp.abs(x) <= 1])
        >>> round(separation_loop(box, in_disc).value, 3)
        5.0
    """
    import cvxpy as cp

    if not isinstance(problem, cp.Problem):
        raise InputError(f"problem must be a cvxpy Problem; got {type(problem).__name__}.")
    if not callable(oracle):
        raise InputError(f"oracle must be a function of no arguments; got {oracle!r:.60}.")
    limit, accumulate = as_count(max_rounds, "max_rounds"), as_flag(accumulate, "accumulate")
    current, rounds = as_constraints(cuts, "cuts"), 0
    while True:
        master, rounds = cp.Problem(problem.objective, current + problem.constraints), rounds + 1
        _solve(master, len(current), solver, tol)
        violated = as_constraints(oracle(), "The oracle's answer")
        if not violated or rounds == limit:
            status: Literal["optimal", "round_limit"] = "round_limit" if violated else "optimal"
            return SeparationResult(float(master.value), status, rounds, master, tuple(current))
        current = current + violated if accumulate else violated


def as_constraints(given: Any, name: str) -> "list[cp.Constraint]":
    """None, one cvxpy constraint or several, as a list."""
    import cvxpy as cp

    is_several = np.iterable(given) and not isinstance(given, cp.Expression)
    constraints = [] if given is None else list(given) if is_several else [given]
    for one in constraints:
        if not isinstance(one, cp.Constraint):
            raise InputError(f"{name} must be cvxpy constraints; got a {type(one).__name__}.")
    return constraints


def _solve(master: "cp.Problem", cuts: int, solver: str | None, tol: float) -> None:
    if not master.is_dcp():
        raise InputError("The objective or a constraint is not convex by cvxpy's DCP rules.")
    outcome = conic.solve(master, solver=solver, tol=tol)
    if outcome == conic.Outcome.INFEASIBLE:
        raise InfeasibleError(
            f"The constraints{' and the cuts' * bool(cuts)} can't all be met: no point is feasible."
        )
    if outcome == conic.Outcome.UNBOUNDED:
        raise InputError("The master problem is unbounded. Bound its variables, however loosely.")
