"""Any installed cvxpy solver, by name."""

import cvxpy as cp
import numpy as np
import osqp
import pytest
from cvxpy.reductions.solvers.solving_chain import SolvingChain

import robustcvx as rcx
from robustcvx import sos
from robustcvx.solvers import choice, conic, settings

LP_SOLVERS = ["CLARABEL", "SCS", "highs", "SCIPY", "OSQP"]
COSTS = np.array([3.0, 1.0, 4.0, 2.0, 6.0])


def cheapest(count, **attributes):
    """Buy `count` items, at most one of each."""
    x = cp.Variable(len(COSTS), **attributes)
    return cp.Problem(cp.Minimize(COSTS @ x), [cp.sum(x) >= count, x <= 1, x >= 0]), x


def break_solvers(monkeypatch, error):
    def fail(*args, **kwargs):
        raise error

    monkeypatch.setattr(SolvingChain, "solve_via_data", fail)


@pytest.mark.parametrize("solver", LP_SOLVERS)
@pytest.mark.parametrize("is_equality", [False, True])
def test_points_and_duals_match_the_closed_form(solver, is_equality):
    problem, x = cheapest(2.5)
    if is_equality:
        bought = -cp.sum(x) == -2.5
        problem = cp.Problem(cp.Maximize(-COSTS @ x), [bought, *problem.constraints[1:]])
    assert conic.solve(problem, solver=solver) == "solved"
    assert x.value == pytest.approx([0.5, 1, 0, 1, 0], abs=1e-5)
    price, savings, excess = (constraint.dual_value for constraint in problem.constraints)
    assert price == pytest.approx(3, abs=1e-5)  # the cost of the marginal item
    assert savings == pytest.approx(np.maximum(3 - COSTS, 0), abs=1e-5)
    assert excess == pytest.approx(np.maximum(COSTS - 3, 0), abs=1e-5)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("solver", [None, "HIGHS", "SCIPY"])
def test_a_mixed_integer_problem(solver):
    problem, x = cheapest(2.5, integer=True)
    assert conic.solve(problem, solver=solver, tol=1e-12) == "solved"
    assert x.value == pytest.approx([1, 1, 0, 1, 0])


@pytest.mark.filterwarnings("error")
def test_a_finite_set_is_mixed_integer_and_leaves_no_stale_duals():
    relaxed, x = cheapest(2.5)
    conic.solve(relaxed)
    conic.solve(cp.Problem(relaxed.objective, [*relaxed.constraints, cp.FiniteSet(x, [0, 1])]))
    assert x.value == pytest.approx([1, 1, 0, 1, 0])
    assert relaxed.constraints[0].dual_value is None


@pytest.mark.filterwarnings("error")
def test_infeasible_or_unbounded_is_told_apart():
    x = cp.Variable(2, integer=True)
    problem = cp.Problem(cp.Minimize(cp.sum(x)), [x[0] <= x[1]])
    assert conic.solve(problem) == "unbounded"
    assert problem.status == "infeasible_or_unbounded"
    assert x.value is None
    assert conic.solve(cheapest(5.5, integer=True)[0]) == "infeasible"


@pytest.mark.parametrize("solver", ["HIGHS", "SCIPY"])
@pytest.mark.parametrize("method", ["cutting_plane", "tukey_median"])
def test_estimators_take_an_lp_solver(method, solver):
    X = np.random.default_rng(0).standard_normal((300, 2))
    X[:30] = 6
    options = {"sigma": 1.0} if method == "cutting_plane" else {"rng": 0}
    found = rcx.robust_mean(X, 0.1, method=method, solver=solver, **options)
    assert np.linalg.norm(found.value) < 0.4 < np.linalg.norm(X.mean(axis=0)) / 1.5


def test_a_missing_solver_lists_the_installed(monkeypatch):
    monkeypatch.setattr(choice, "installed_solvers", lambda: ["HIGHS", "SCS"])
    with pytest.raises(rcx.InputError, match=r"MOSEK is not installed.*HIGHS, SCS"):
        conic.solve(cheapest(1)[0], solver="mosek")
    with pytest.raises(rcx.InputError, match=r"Did you mean 'HIGHS'.*HIGHS, SCS"):
        conic.solve(cheapest(1)[0], solver="high")


X = np.random.default_rng(0).standard_normal((30, 2))
SDPS = {
    "reweighting": lambda solver: rcx.ReweightingSDP(X, [0, 0], 0.1).solve(solver=solver),
    "moments": lambda solver: rcx.certify_moments(X, degree=4, solver=solver),
    "sos": lambda solver: sos.minimize(sos.variables("x") ** 2, solver=solver),
}


@pytest.mark.parametrize("name", SDPS)
def test_an_lp_solver_on_an_sdp_names_those_that_can(name):
    with pytest.raises(rcx.InputError, match=r"HIGHS can't .* semidefinite.*CLARABEL, SCS"):
        SDPS[name]("HIGHS")


def test_integers_that_a_solver_cannot_take(monkeypatch):
    problem, x = cheapest(2, boolean=True)
    with pytest.raises(rcx.InputError, match=r"SCS can't .* mixed-integer linear.*HIGHS"):
        conic.solve(problem, solver="SCS")
    monkeypatch.setattr(choice, "installed_solvers", lambda: ["CLARABEL", "HIGHS"])
    with pytest.raises(rcx.InputError, match=r"mixed-integer .* cones. No installed solver"):
        conic.solve(cp.Problem(problem.objective, [cp.norm(x) <= 1]))


@pytest.mark.parametrize("name", SDPS)
def test_a_solver_without_its_licence_says_so(name, monkeypatch):
    conic.require_semidefinite.cache_clear()
    break_solvers(monkeypatch, OSError("no licence file"))
    with pytest.raises(rcx.SolverError, match=r"SCS failed.*no licence file"):
        SDPS[name]("SCS")


def test_an_interrupt_is_no_failure(monkeypatch):
    solve = osqp.OSQP.solve

    def interrupted(*args, **kwargs):
        raw = solve(*args, **kwargs)
        raw.info.status = "interrupted"
        return raw

    monkeypatch.setattr(osqp.OSQP, "solve", interrupted)
    with pytest.raises(KeyboardInterrupt):
        conic.solve(cheapest(1)[0], solver="OSQP")
    break_solvers(monkeypatch, KeyboardInterrupt())
    with pytest.raises(KeyboardInterrupt):
        conic.solve(cheapest(1)[0], solver="HIGHS")


@pytest.mark.parametrize("solver", LP_SOLVERS)
def test_a_time_limit_reaches_the_solver(solver):
    x, A = cp.Variable(60), np.random.default_rng(0).random((40, 60))
    problem = cp.Problem(cp.Maximize(cp.sum(x)), [A @ x <= 1, x >= 0])
    with pytest.raises(rcx.SolverError, match="limit"):
        conic.solve(problem, solver=solver, time_limit=1e-9)
    assert x.value is None


def test_a_solver_with_unknown_options_runs_but_refuses_a_time_limit(monkeypatch):
    monkeypatch.delitem(settings._KNOWN, "HIGHS")
    problem, _ = cheapest(2.5)
    conic.solve_feasible(problem, solver="HIGHS")
    assert problem.value == pytest.approx(4.5)
    with pytest.raises(rcx.InputError, match="time_limit can't be passed to HIGHS"):
        conic.solve(problem, solver="HIGHS", time_limit=1)


def test_duals_that_cannot_be_relied_on_are_dropped(monkeypatch):
    monkeypatch.setitem(settings._KNOWN, "HIGHS", settings.Settings(has_duals=False))
    problem, x = cheapest(2)
    conic.solve_feasible(problem, solver="HIGHS")
    assert x.value == pytest.approx([0, 1, 0, 1, 0])
    assert all(constraint.dual_value is None for constraint in problem.constraints)


def test_infeasible_is_not_believed_after_the_time_limit(monkeypatch):
    monkeypatch.setattr(conic, "solver_options", lambda *args: {})  # so that it gets that far
    with pytest.raises(rcx.SolverError, match="limit"):
        conic.solve(cheapest(6)[0], solver="HIGHS", time_limit=1e-9)
