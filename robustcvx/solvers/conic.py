"""Every call to cvxpy's solvers: this picks the solver, sets its options and checks the answer.

A solver's `optimal` is a hint. Callers state their problems on data of unit scale (see
`core.scaling.Frame`), and recompute every bound from the returned points.
"""

import time
import warnings
from collections.abc import Iterator
from enum import StrEnum
from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np

from robustcvx.core.arrays import Array
from robustcvx.core.checks import as_positive
from robustcvx.core.errors import SolverError, TooLargeError
from robustcvx.solvers.choice import choose_solver, refusal
from robustcvx.solvers.choice import solver_name as solver_name
from robustcvx.solvers.cones import Cones
from robustcvx.solvers.settings import SCS_INTERRUPTED, settings_of, solver_options

if TYPE_CHECKING:
    import cvxpy as cp

MAX_COEFFICIENTS = 50_000_000  # cvxpy needs about 150 bytes for each while it compiles
_HANDLED_WARNINGS = (
    r"Solution may be inaccurate|\s*The problem is either infeasible or unbounded"
    r"|Unrecognized options detected.*passed to HiGHS verbatim"
)
# cvxpy gives these about its own work: on stacked cones, and on a FiniteSet.
_COMPILER_WARNINGS = r".*Defaulting to the SCIPY backend|\s*You didn't specify the order"
_SCS_STAGES = ((1e-4, 2_000), (1e-5, 2_000), (1e-7, 5_000), (1e-9, 10_000))  # tolerance, iterations


class Outcome(StrEnum):
    """What the solver found."""

    SOLVED = "solved"
    INFEASIBLE = "infeasible"
    UNBOUNDED = "unbounded"


class NoOptimumError(SolverError):
    """The solver found the problem infeasible or unbounded."""

    def __init__(self, outcome: Outcome) -> None:
        super().__init__(outcome)
        self.outcome = outcome


def solve(
    problem: "cp.Problem",
    *,
    solver: str | None = None,
    tol: float = 1e-7,
    time_limit: float | None = None,
) -> Outcome:
    """Solve a problem in place. After `SOLVED`, its variables hold fresh, finite values.

    A constraint's `dual_value` is fresh too, and has cvxpy's sign. It is None if the solver gives
    no duals, as for any mixed-integer problem.

    Args:
        problem: A DCP problem.
        solver: Any of `cvxpy.installed_solvers()`, in any case. By default Clarabel, or SCS if the
            PSD cones are large. A mixed-integer problem goes to HiGHS, or to a solver that can
            take its cones.
        tol: The solver's tolerance on residuals and gap. A solver that `settings` doesn't list
            keeps its own.
        time_limit: Seconds for the solver. Compilation is not covered.

    Raises:
        InputError: The solver isn't installed, or can't take this problem or a time limit.
        SolverError: The solver failed, has no licence, or ran out of time.
        TooLargeError: Clarabel was asked for and would need too much memory.
    """
    import cvxpy as cp

    name = choose_solver(problem, solver)
    seconds = None if time_limit is None else as_positive(time_limit, "time_limit")
    _run(problem, name, as_positive(tol, "tol"), seconds)
    if problem.status == cp.settings.INFEASIBLE_OR_UNBOUNDED:
        # With no objective, only the first is possible.
        zero = cp.Minimize(sum(0 * cp.sum(variable) for variable in problem.variables()))
        _run(feasibility := cp.Problem(zero, problem.constraints), name, tol, seconds)
        _forget_answer(problem)
        is_feasible = feasibility.status in cp.settings.SOLUTION_PRESENT
        return Outcome.UNBOUNDED if is_feasible else Outcome.INFEASIBLE
    return _checked_outcome(problem, name)


def solve_feasible(problem: "cp.Problem", **options: Any) -> None:
    """`solve`, for a problem that is known to have an optimum."""
    outcome = solve(problem, **options)
    if outcome != Outcome.SOLVED:
        raise SolverError(
            f"The solver called a problem {outcome} that has an optimum. Try another solver."
        )


@cache
def require_semidefinite(solver: str) -> None:
    """Raise unless the solver can solve an SDP, for callers that outlast its numerical failures."""
    import cvxpy as cp

    H = cp.Variable((2, 2), symmetric=True)
    problem = cp.Problem(cp.Minimize(cp.trace(H)), [H >> 0, H[0, 1] == 1])
    solve_feasible(problem, solver=solver, tol=1e-4)


def standard_form(problem: "cp.Problem") -> tuple[Any, Array, dict[int, int], Cones]:
    """A (sparse), b, where each variable starts in x by its id, and K of Ax + s = b, s ∈ K."""
    data = problem.get_problem_data("SCS", ignore_dpp=True)[0]
    dims = data["dims"]
    cones = Cones(
        dims.zero, dims.nonneg, tuple(dims.soc), tuple(dims.psd), dims.exp, tuple(dims.p3d)
    )
    return data["A"].tocsc(), data["b"], data["param_prob"].var_id_to_col, cones


def refine(A: Any, b: Array, c: Array, cones: Cones) -> Iterator[tuple[Array, Array]]:
    """Ever more accurate primal and dual points of a standard form, each warm from the last.

    Raises:
        NoOptimumError: The problem is infeasible or unbounded.
    """
    import scs

    b_unit, c_unit = np.abs(b).max() or 1.0, np.abs(c).max() or 1.0
    data = {"A": A, "b": b / b_unit, "c": c / c_unit}
    start: dict[str, Array] = {}
    for tol, iterations in _SCS_STAGES:
        options = {"eps_abs": tol / 10, "eps_rel": tol, "max_iters": iterations, "verbose": False}
        raw = scs.SCS(data, cones.for_scs(), **options).solve(warm_start=bool(start), **start)
        if raw["info"]["status_val"] == SCS_INTERRUPTED:
            raise KeyboardInterrupt
        for outcome in (Outcome.INFEASIBLE, Outcome.UNBOUNDED):
            if raw["info"]["status"] == outcome:  # "(inaccurate)" is a guess at the step limit
                raise NoOptimumError(outcome)
        start = {name: raw[name] for name in "xys"}
        if all(np.isfinite(point).all() for point in start.values()):
            yield raw["x"] * b_unit, raw["y"] * c_unit
        else:
            start = {}


def require_compilable(coefficients: int, advice: str) -> None:
    """Refuse, before building it, a problem whose compilation would exhaust the memory."""
    if coefficients > MAX_COEFFICIENTS:
        raise TooLargeError(
            f"This cvxpy problem would have {coefficients:,} coefficients and need about "
            f"{coefficients * 150 / 1e9:.0f} GB; the limit is {MAX_COEFFICIENTS:,}. {advice}"
        )


def _run(problem: "cp.Problem", name: str, tol: float, seconds: float | None) -> None:
    """`problem.solve` in its three steps, since only the raw answer shows an interrupt."""
    import cvxpy as cp

    options = solver_options(name, tol, seconds)
    _forget_answer(problem)
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", _COMPILER_WARNINGS)
            data, chain, inverse = problem.get_problem_data(name, solver_opts=dict(options))
    except cp.SolverError as error:
        raise refusal(problem, name) from error
    deadline = time.perf_counter() + (seconds or np.inf)
    at_limit = SolverError(f"{name} reached its time or iteration limit before it had an answer.")
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", _HANDLED_WARNINGS)
            # A warm Clarabel keeps the previous call's options.
            raw = chain.solve_via_data(problem, data, warm_start=name == "SCS", solver_opts=options)
            is_late = time.perf_counter() > deadline
            if settings_of(name).was_interrupted(raw):
                raise KeyboardInterrupt
            problem.unpack_results(raw, chain, inverse)
    except (KeyboardInterrupt, SystemExit, MemoryError):
        raise
    except BaseException as error:  # each solver has its own, and Clarabel's are no Exception
        if time.perf_counter() > deadline:
            raise at_limit from error
        # cvxpy's own message only says that the solver failed.
        cause = (
            "" if str(error).startswith(f"Solver '{name}' failed") else f" ({str(error).strip()})"
        )
        raise SolverError(f"{name} failed{cause or ' numerically'}. Try another solver.") from error
    # Some solvers report a time-out as an inaccurate answer, and HiGHS can call it infeasible.
    if problem.status == cp.USER_LIMIT or (is_late and problem.status != cp.OPTIMAL):
        _forget_answer(problem)
        raise at_limit
    if not settings_of(name).has_duals:
        _forget_duals(problem)


def _forget_answer(problem: "cp.Problem") -> None:
    """A failure, or a solver that gives no duals, must not leave earlier values behind."""
    for variable in problem.variables():
        variable.value = None
    _forget_duals(problem)


def _forget_duals(problem: "cp.Problem") -> None:
    for constraint in problem.constraints:
        for dual in constraint.dual_variables:
            dual.value = None


def _checked_outcome(problem: "cp.Problem", name: str) -> Outcome:
    for outcome in (Outcome.INFEASIBLE, Outcome.UNBOUNDED):
        if problem.status.startswith(outcome):
            return outcome
    if any(v.value is None or not np.isfinite(v.value).all() for v in problem.variables()):
        raise SolverError(f"{name} reported {problem.status!r} but returned no finite point.")
    return Outcome.SOLVED
