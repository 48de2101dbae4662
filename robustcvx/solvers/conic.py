"""The one door to SCS and Clarabel: it names the solver, sizes the job and checks the answer.

A solver's `optimal` is a hint. Callers state their problems on data of unit scale (see
`core.scaling.Frame`), and recompute every bound from the returned points.
"""

import warnings
from collections.abc import Iterator
from enum import StrEnum
from typing import TYPE_CHECKING, Any

import numpy as np

from robustcvx.core.arrays import Array
from robustcvx.core.checks import as_positive, require_known
from robustcvx.core.errors import SolverError, TooLargeError
from robustcvx.solvers.cones import Cones

if TYPE_CHECKING:
    import cvxpy as cp

SOLVERS = ("CLARABEL", "SCS")
MAX_COEFFICIENTS = 50_000_000  # cvxpy needs about 150 bytes for each while it compiles

# Clarabel factors a dense block for each PSD cone: 2.7 GB was measured at a side of 120.
_CLARABEL_BYTES_PER_ENTRY = 52
_CLARABEL_PREFERRED_BYTES = 2e8
_CLARABEL_MAX_BYTES = 8e9
_SCS_INTERRUPTED = -5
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

    Args:
        problem: A DCP problem.
        solver: "CLARABEL" or "SCS", in any case. By default Clarabel, unless the PSD cones are
            large enough for SCS to be faster.
        tol: The solver's tolerance on residuals and gap.
        time_limit: Seconds for the solver. Compilation is not covered.

    Raises:
        SolverError: The solver failed or ran out of time.
        TooLargeError: Clarabel was asked for and would need too much memory.
    """
    import cvxpy as cp

    name = choose_solver(problem, solver)
    seconds = None if time_limit is None else as_positive(time_limit, "time_limit")
    options = _options(name, as_positive(tol, "tol"), seconds)
    for variable in problem.variables():
        variable.value = None  # a failure must not leave the previous answer behind
    data, chain, inverse = problem.get_problem_data(name, solver_opts=dict(options))
    # A warm Clarabel keeps the previous call's options.
    try:
        raw = chain.solve_via_data(problem, data, warm_start=name == "SCS", solver_opts=options)
    except BaseException as error:
        # Clarabel's panics derive from BaseException, and their class can't be imported.
        if type(error).__name__ != "PanicException":
            raise
        raise SolverError(f"{name} failed numerically. Try the other solver.") from error
    if name == "SCS" and raw["info"]["status_val"] == _SCS_INTERRUPTED:
        raise KeyboardInterrupt
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Solution may be inaccurate")
            problem.unpack_results(raw, chain, inverse)
    except cp.SolverError as error:
        raise SolverError(f"{name} failed numerically. Try the other solver.") from error
    if problem.status == cp.USER_LIMIT or (name == "SCS" and "time_limit" in raw["info"]["status"]):
        raise SolverError(f"{name} reached its time or iteration limit before it had an answer.")
    return _checked_outcome(problem, name)


def solve_feasible(problem: "cp.Problem", **options: Any) -> None:
    """`solve`, for a problem that is known to have an optimum."""
    outcome = solve(problem, **options)
    if outcome != Outcome.SOLVED:
        raise SolverError(
            f"The solver called a problem {outcome} that has an optimum. Try the other solver."
        )


def standard_form(problem: "cp.Problem") -> tuple[Any, Array, Array, Cones]:
    """A (sparse), b, c and K of min c·x with Ax + s = b and s ∈ K, for a linear objective."""
    data = problem.get_problem_data("SCS", ignore_dpp=True)[0]
    dims = data["dims"]
    cones = Cones(
        dims.zero, dims.nonneg, tuple(dims.soc), tuple(dims.psd), dims.exp, tuple(dims.p3d)
    )
    return data["A"].tocsc(), data["b"], data["c"], cones


def refine(A: Any, b: Array, c: Array, cones: Cones) -> Iterator[tuple[Array, Array]]:
    """Ever more accurate primal and dual points of a standard form, each warm from the last.

    Raises:
        NoOptimumError: The problem is infeasible or unbounded.
    """
    import scs

    b_unit, c_unit = np.abs(b).max() or 1.0, np.abs(c).max() or 1.0
    data = {"A": A, "b": b / b_unit, "c": c / c_unit}
    sizes = {"z": cones.zero, "l": cones.nonnegative, "ep": cones.exponential}
    blocks = {"q": [*cones.second_order], "s": [*cones.semidefinite], "p": [*cones.power]}
    start: dict[str, Array] = {}
    for tol, iterations in _SCS_STAGES:
        options = {"eps_abs": tol / 10, "eps_rel": tol, "max_iters": iterations, "verbose": False}
        raw = scs.SCS(data, sizes | blocks, **options).solve(warm_start=bool(start), **start)
        if raw["info"]["status_val"] == _SCS_INTERRUPTED:
            raise KeyboardInterrupt
        for outcome in (Outcome.INFEASIBLE, Outcome.UNBOUNDED):
            if raw["info"]["status"].startswith(outcome):
                raise NoOptimumError(outcome)
        start = {name: raw[name] for name in "xys"}
        if not all(np.isfinite(point).all() for point in start.values()):
            raise SolverError("SCS failed numerically. Scale the constraints to about 1.")
        yield raw["x"] * b_unit, raw["y"] * c_unit


def choose_solver(problem: "cp.Problem", solver: str | None = None) -> str:
    """The solver for a problem, from the sides of its PSD cones unless one is named."""
    import cvxpy as cp

    sides = [c.shape[0] for c in problem.constraints if isinstance(c, cp.constraints.PSD)]
    sides += [v.shape[0] for v in problem.variables() if v.attributes["PSD"]]
    memory = _CLARABEL_BYTES_PER_ENTRY * sum((side * (side + 1) / 2) ** 2 for side in sides)
    if solver is None:
        return "CLARABEL" if memory <= _CLARABEL_PREFERRED_BYTES else "SCS"
    name = solver_name(solver)
    if name == "CLARABEL" and memory > _CLARABEL_MAX_BYTES:
        raise TooLargeError(
            f"Clarabel would need about {memory / 1e9:.0f} GB for a PSD cone of side "
            f"{max(sides)}; the limit is {_CLARABEL_MAX_BYTES / 1e9:.0f} GB. Use SCS."
        )
    return name


def solver_name(solver: str) -> str:
    """The name as cvxpy spells it. Raises for any solver but ours."""
    name = str(solver).upper()
    require_known("solver", [name], SOLVERS)
    return name


def require_compilable(coefficients: int, advice: str) -> None:
    """Refuse, before building it, a problem whose compilation would exhaust the memory."""
    if coefficients > MAX_COEFFICIENTS:
        raise TooLargeError(
            f"This cvxpy problem would have {coefficients:,} coefficients and need about "
            f"{coefficients * 150 / 1e9:.0f} GB; the limit is {MAX_COEFFICIENTS:,}. {advice}"
        )


def _options(name: str, tol: float, time_limit: float | None) -> dict[str, float]:
    if name == "SCS":
        return {"eps_abs": tol, "eps_rel": tol, "time_limit_secs": time_limit or 0.0}
    tolerances = dict.fromkeys(("tol_gap_abs", "tol_gap_rel", "tol_feas"), tol)
    return {**tolerances, "time_limit": time_limit or np.inf}


def _checked_outcome(problem: "cp.Problem", name: str) -> Outcome:
    for outcome in (Outcome.INFEASIBLE, Outcome.UNBOUNDED):
        if problem.status.startswith(outcome):
            return outcome
    if any(v.value is None or not np.isfinite(v.value).all() for v in problem.variables()):
        raise SolverError(f"{name} reported {problem.status!r} but returned no finite point.")
    return Outcome.SOLVED
