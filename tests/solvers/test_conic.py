import cvxpy as cp
import numpy as np
import pytest
import scs

import robustcvx as rcx
from robustcvx.solvers import conic
from robustcvx.solvers.choice import choose_solver

SDP_SOLVERS = ["CLARABEL", "SCS"]


def top_eigenvalue_problem(side):
    S = np.random.default_rng(0).standard_normal((side, side))
    H = cp.Variable((side, side), symmetric=True)
    return cp.Problem(cp.Maximize(cp.trace(S @ H)), [H >> 0, cp.trace(H) <= 1]), (S + S.T) / 2


@pytest.mark.parametrize("solver", SDP_SOLVERS)
def test_a_known_optimum(solver):
    problem, S = top_eigenvalue_problem(5)
    assert conic.solve(problem, solver=solver) == "solved"
    assert problem.value == pytest.approx(np.linalg.eigvalsh(S)[-1], rel=1e-5)


def test_the_solver_follows_the_cone_size():
    assert choose_solver(top_eigenvalue_problem(20)[0]) == "CLARABEL"
    assert choose_solver(top_eigenvalue_problem(120)[0]) == "SCS"
    with pytest.raises(rcx.TooLargeError, match="GB"):
        conic.solve(top_eigenvalue_problem(300)[0], solver="CLARABEL")


@pytest.mark.parametrize("solver", [*SDP_SOLVERS, "HIGHS", "SCIPY", "OSQP"])
def test_infeasible_and_unbounded_problems_leave_no_stale_values(solver):
    x, floor = cp.Variable(), cp.Parameter(value=0.0)
    problem = cp.Problem(cp.Minimize(x), [x >= floor, x <= 1])
    conic.solve_feasible(problem, solver=solver)
    floor.value = 2.0
    assert conic.solve(problem, solver=solver) == "infeasible"
    assert x.value is None
    with pytest.raises(rcx.SolverError, match="infeasible"):
        conic.solve_feasible(problem, solver=solver)
    assert conic.solve(cp.Problem(cp.Minimize(x), [x <= 1]), solver=solver) == "unbounded"


@pytest.mark.parametrize("solver", SDP_SOLVERS)
def test_a_time_out_is_an_error_and_is_not_remembered(solver):
    problem, _ = top_eigenvalue_problem(20)
    with pytest.raises(rcx.SolverError, match="limit"):
        conic.solve(problem, solver=solver, time_limit=1e-9)
    assert conic.solve(problem, solver=solver) == "solved"


def test_an_interrupted_scs_stays_an_interrupt(monkeypatch):
    monkeypatch.setattr(scs, "solve", lambda *args, **kwargs: {"info": {"status_val": scs.SIGINT}})
    with pytest.raises(KeyboardInterrupt):
        conic.solve(top_eigenvalue_problem(3)[0], solver="SCS")


@pytest.mark.parametrize("option", ["tol", "time_limit"])
@pytest.mark.parametrize("value", [0, -1, np.nan])
def test_a_bad_tolerance_or_time_limit_is_named(option, value):
    with pytest.raises(rcx.InputError, match=option):
        conic.solve(top_eigenvalue_problem(2)[0], **{option: value})
