"""How each solver spells a tolerance, a time limit and an interrupt."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from robustcvx.core.errors import InputError

SCS_INTERRUPTED = -5


@dataclass(frozen=True)
class Settings:
    """What we know of one solver. By default nothing, so it runs at its own tolerances.

    Attributes:
        tolerances: The options that take `tol`.
        least_tol: The solver rejects any less.
        time_limit: The option that takes seconds.
        group: The key under which cvxpy wants the options, if they are nested.
        was_interrupted: Reads the raw answer of a solver that catches Ctrl-C itself.
        has_duals: False if its duals can't be relied on.
    """

    tolerances: tuple[str, ...] = ()
    least_tol: float = 0.0
    time_limit: str | None = None
    group: str | None = None
    was_interrupted: Callable[[Any], bool] = lambda raw: False
    has_duals: bool = True


_HIGHS_TOLERANCES = ("primal_feasibility_tolerance", "dual_feasibility_tolerance", "mip_rel_gap")
_KNOWN = {
    "CLARABEL": Settings(("tol_gap_abs", "tol_gap_rel", "tol_feas"), time_limit="time_limit"),
    "CVXOPT": Settings(("abstol", "reltol", "feastol")),
    "ECOS": Settings(
        ("abstol", "reltol", "feastol"), was_interrupted=lambda raw: raw["info"]["exitFlag"] == -4
    ),
    "HIGHS": Settings((*_HIGHS_TOLERANCES, "mip_feasibility_tolerance"), 1e-10, "time_limit"),
    "MOSEK": Settings(
        tuple(f"MSK_DPAR_INTPNT_CO_TOL_{name}" for name in ("PFEAS", "DFEAS", "REL_GAP")),
        time_limit="MSK_DPAR_OPTIMIZER_MAX_TIME",
        group="mosek_params",
    ),
    "OSQP": Settings(
        ("eps_abs", "eps_rel"),
        time_limit="time_limit",
        was_interrupted=lambda raw: raw.info.status == "interrupted",
    ),
    "SCIP": Settings(
        ("numerics/feastol",),
        least_tol=1e-9,
        time_limit="limits/time",
        group="scip_params",
        was_interrupted=lambda raw: raw["scip_status"] == "userinterrupt",
        has_duals=False,  # it gives 0 for the constraints that its presolve removes
    ),
    "SCIPY": Settings(_HIGHS_TOLERANCES, 1e-10, "time_limit", group="scipy_options"),
    "SCS": Settings(
        ("eps_abs", "eps_rel"),
        time_limit="time_limit_secs",
        was_interrupted=lambda raw: raw["info"]["status_val"] == SCS_INTERRUPTED,
    ),
}


def settings_of(solver: str) -> Settings:
    """By the name as cvxpy spells it."""
    return _KNOWN.get(solver, Settings())


def solver_options(solver: str, tol: float, seconds: float | None) -> dict[str, Any]:
    """The keywords for cvxpy. Raises if the solver can't be given the time limit."""
    settings = settings_of(solver)
    options = dict.fromkeys(settings.tolerances, max(tol, settings.least_tol))
    if seconds is not None:
        if settings.time_limit is None:
            timed = ", ".join(name for name, known in _KNOWN.items() if known.time_limit)
            raise InputError(f"A time_limit can't be passed to {solver}, only to {timed}.")
        options[settings.time_limit] = seconds
    return {settings.group: options} if settings.group else options
