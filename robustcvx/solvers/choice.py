"""Which of cvxpy's installed solvers gets a problem."""

from functools import cache
from typing import TYPE_CHECKING

from robustcvx.core.errors import InputError, TooLargeError, unknown_name

if TYPE_CHECKING:
    import cvxpy as cp

# Clarabel factors a dense block for each PSD cone: 2.7 GB was measured at a side of 120.
_CLARABEL_BYTES_PER_ENTRY = 52
_CLARABEL_PREFERRED_BYTES = 2e8
_CLARABEL_MAX_BYTES = 8e9
_OPEN_INTEGER_SOLVERS = ("HIGHS", "SCIP")  # first, since any other may lack its licence


@cache
def installed_solvers() -> tuple[str, ...]:
    """In order. cvxpy finds them by trying to import each, which takes as long as a small solve."""
    import cvxpy as cp

    return tuple(sorted(cp.installed_solvers()))


def solver_name(solver: str) -> str:
    """The name as cvxpy spells it. Raises unless that solver is installed."""
    import cvxpy as cp

    name, installed = str(solver).upper(), installed_solvers()
    if name in installed:
        return name
    if name in cp.settings.SOLVERS:
        raise InputError(f"The solver {name} is not installed. These are: {', '.join(installed)}.")
    raise unknown_name("solver", name, installed)


def choose_solver(problem: "cp.Problem", solver: str | None = None) -> str:
    """The named solver, or else one that suits the problem's integers and PSD cones."""
    import cvxpy as cp

    if solver is None and _is_mixed_integer(problem):
        able = _able_solvers(problem)
        if not able:
            raise refusal(problem, "The default solver")
        return next((name for name in _OPEN_INTEGER_SOLVERS if name in able), able[0])
    sides = _psd_sides(problem)
    memory = _CLARABEL_BYTES_PER_ENTRY * sum((side * (side + 1) / 2) ** 2 for side in sides)
    if solver is None:
        return "CLARABEL" if memory <= _CLARABEL_PREFERRED_BYTES else "SCS"
    name = solver_name(solver)
    if name == cp.CLARABEL and memory > _CLARABEL_MAX_BYTES:
        raise TooLargeError(
            f"Clarabel would need about {memory / 1e9:.0f} GB for a PSD cone of side "
            f"{max(sides)}; the limit is {_CLARABEL_MAX_BYTES / 1e9:.0f} GB. Use SCS."
        )
    return name


def refusal(problem: "cp.Problem", solver: str) -> InputError:
    """The error for a problem that the solver can't take, with the solvers that can."""
    if _psd_sides(problem):
        kind = "semidefinite program"
    elif problem.is_qp():
        kind = "linear program" if problem.objective.expr.is_pwl() else "quadratic program"
    else:
        kind = "program with nonlinear cones"
    if _is_mixed_integer(problem):
        kind = f"mixed-integer {kind}"
    able = ", ".join(_able_solvers(problem))
    advice = (
        f"These can: {able}." if able else "No installed solver can; cvxpy's manual lists more."
    )
    return InputError(f"{solver} can't solve this {kind}. {advice}")


def _able_solvers(problem: "cp.Problem") -> list[str]:
    import cvxpy as cp

    able = []
    for name in installed_solvers():
        try:
            problem._construct_chain(solver=name)  # the public way to ask compiles the problem
        except cp.SolverError:
            continue
        able.append(name)
    return able


def _is_mixed_integer(problem: "cp.Problem") -> bool:
    import cvxpy as cp

    has_finite_set = any(isinstance(c, cp.FiniteSet) for c in problem.constraints)
    return has_finite_set or bool(problem.is_mixed_integer())


def _psd_sides(problem: "cp.Problem") -> list[int]:
    import cvxpy as cp

    sides = [n for c in problem.constraints if isinstance(c, cp.PSD) for n in c.cone_sizes()]
    return sides + [v.shape[0] for v in problem.variables() if v.attributes["PSD"]]
