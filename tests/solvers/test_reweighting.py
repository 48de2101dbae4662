import cvxpy as cp
import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import robustcvx as rcx
from tests.planted import planted, top_eigenvalue

EPS = 0.1
SOLVERS = [None, "CLARABEL", "SCS"]


@pytest.fixture(scope="module")
def X():
    return 3 * planted("cluster", 3, n=120, d=4) + 1


@pytest.fixture(scope="module")
def sdp(X):
    return rcx.ReweightingSDP(X, np.ones(4), EPS)


@pytest.fixture(scope="module")
def optimum(X):
    """From the textbook statement, which shares no code with the package."""
    w = cp.Variable(len(X))
    objective = cp.lambda_max((X - 1).T @ cp.diag(w) @ (X - 1))
    feasible = [w >= 0, w <= 1 / ((1 - EPS) * len(X)), cp.sum(w) == 1]
    return cp.Problem(cp.Minimize(objective), feasible).solve(solver="CLARABEL")


def dual_value(X, center, eps, M):
    scores = np.sort(np.einsum("ij,jk,ik->i", X - center, M, X - center))
    mass = (1 - eps) * len(X)
    return np.clip(mass - np.arange(len(X)), 0, 1) @ scores / mass


def assert_certified(solution, X, center, eps, tol):
    assert solution.weights.min() >= 0
    assert solution.weights.max() <= (1 + 1e-9) / ((1 - eps) * len(X))
    assert solution.weights.sum() == pytest.approx(1, abs=1e-9)
    assert np.linalg.eigvalsh(solution.witness)[0] >= -1e-12
    assert np.trace(solution.witness) <= 1 + 1e-9
    assert top_eigenvalue(X, solution.weights, center) == pytest.approx(solution.upper, rel=1e-8)
    assert dual_value(X, center, eps, solution.witness) >= solution.lower * (1 - 1e-8)
    assert solution.converged
    assert solution.upper - solution.lower <= tol * solution.upper


@pytest.mark.parametrize("solver", ["CLARABEL", "SCS"])
def test_the_four_statements_agree_with_the_textbook_one(sdp, optimum, solver):
    assert sdp.primal().solve(solver=solver) == pytest.approx(optimum, rel=1e-3)
    assert sdp.dual().solve(solver=solver) == pytest.approx(optimum, rel=1e-3)
    assert sdp.packing(1 / optimum).solve(solver=solver) == pytest.approx(1, rel=1e-3)
    assert sdp.covering(1 / optimum).solve(solver=solver) == pytest.approx(1, rel=1e-3)
    assert sdp.packing(1.1 / optimum).solve(solver=solver) < 0.995
    assert sdp.covering(0.9 / optimum).solve(solver=solver) > 1.005


@pytest.mark.parametrize("form", ["primal", "dual", "packing", "covering"])
@pytest.mark.parametrize("solver", ["CLARABEL", "SCS"])
def test_every_form_brackets_the_optimum(X, sdp, optimum, solver, form):
    solution = sdp.solve(1e-3, solver=solver, form=form)
    assert_certified(solution, X, 1, EPS, 1e-3)
    assert solution.lower * (1 - 1e-6) <= optimum <= solution.upper * (1 + 1e-6)


@pytest.mark.parametrize("tol", [1e-2, 1e-4, 1e-6])
def test_the_structured_solver_brackets_the_optimum(X, sdp, optimum, tol):
    solution = sdp.solve(tol)
    assert_certified(solution, X, 1, EPS, tol)
    assert solution.lower * (1 - 1e-6) <= optimum <= solution.upper * (1 + 1e-6)


@given(
    kind=st.sampled_from(["clean", "cluster", "point", "directions", "scales"]),
    strength=st.floats(0.5, 300),
    n=st.integers(1, 200),
    d=st.integers(1, 25),
    eps=st.sampled_from([0, 0.01, 0.1, 0.3, 0.45, 0.8]),
    seed=st.integers(0, 99),
)
@example(kind="scales", strength=1.0, n=50, d=2, eps=0.8, seed=0)  # the median row is far
def test_the_structured_solver_certifies_its_gap(kind, strength, n, d, eps, seed):
    X = planted(kind, strength, n=n, d=d, eps=eps, seed=seed)
    assert_certified(rcx.ReweightingSDP(X, np.zeros(d), eps).solve(), X, 0, eps, 1e-3)


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("scale", [1e-8, 1e6])
def test_units_do_not_matter(X, optimum, solver, scale):
    solution = rcx.ReweightingSDP(scale * X, np.full(4, scale), EPS).solve(solver=solver)
    assert solution.upper / scale**2 == pytest.approx(optimum, rel=1.1e-3)


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("far", [1e2, 1e6, 1e300])
def test_far_rows_spoil_nothing(solver, far):
    X = planted("clean", n=100, d=3)
    rest = rcx.ReweightingSDP(X[5:], np.zeros(3), 1 - 90 / 95).solve(1e-5)
    X[:5] = far
    solution = rcx.ReweightingSDP(X, np.zeros(3), EPS).solve(solver=solver)
    assert solution.converged
    assert solution.upper == pytest.approx(rest.upper, rel=1.1e-3)
    assert top_eigenvalue(X, solution.weights, 0) == pytest.approx(solution.upper)


@pytest.mark.parametrize("solver", SOLVERS)
def test_an_exact_fit_has_value_zero(solver):
    X = np.vstack([np.zeros((9, 2)), [[4, 5]]])
    solution = rcx.ReweightingSDP(X, [0, 0], EPS).solve(solver=solver)
    assert (solution.lower, solution.upper, solution.weights[-1]) == (0, 0, 0)


def test_conversions_keep_feasibility_and_value(X, sdp, optimum):
    solution, rho = sdp.solve(1e-5), 1.2 / optimum
    packed = sdp.packing_from_primal(solution.weights, rho)
    assert rho * top_eigenvalue(X, packed, 1) == pytest.approx(1)
    assert packed.sum() == pytest.approx(1 / 1.2, rel=1e-4)

    M, slack = sdp.covering_from_dual(solution.witness, rho)
    assert (rho * np.einsum("ij,jk,ik->i", X - 1, M, X - 1) + slack).min() >= 1 - 1e-9
    assert packed.sum() <= np.trace(M) + sdp.cap * slack.sum() < 1

    covering, packing = sdp.covering(rho), sdp.packing(0.99 / optimum)
    covering.solve(solver="CLARABEL")
    packing.solve(solver="CLARABEL")
    assert dual_value(X, 1, EPS, sdp.dual_from_covering(covering.var_dict["M"].value)) > 1 / rho
    weights = sdp.primal_from_packing(sdp.cap * packing.var_dict["share"].value)
    assert weights.sum() == pytest.approx(1)
    assert top_eigenvalue(X, weights, 1) <= optimum / 0.99


def test_a_statement_too_large_to_compile_is_refused():
    with pytest.raises(rcx.TooLargeError, match="structured solver"):
        rcx.ReweightingSDP(planted("clean", n=2000, d=200), np.zeros(200), EPS).primal()


def test_bad_input_is_named(X, sdp):
    with pytest.raises(ValueError, match="center must have shape"):
        rcx.ReweightingSDP(X, np.zeros(3), EPS)
    with pytest.raises(ValueError, match="Did you mean 'CLARABEL'"):
        sdp.solve(solver="clarable")
    with pytest.raises(ValueError, match="needs solver"):
        sdp.solve(form="packing")


@pytest.mark.parametrize("solver", ["CLARABEL", "SCS"])
@pytest.mark.parametrize("scale", [1e-8, 1e8])
def test_statements_solved_by_the_user_are_right_in_any_units(X, optimum, solver, scale):
    sdp = rcx.ReweightingSDP(scale * X, np.full(4, scale), EPS)
    primal = sdp.primal()
    for problem in (primal, sdp.dual(), primal):  # a second solve starts from cached data
        assert problem.solve(solver=solver) / scale**2 == pytest.approx(optimum, rel=1e-3)
    assert np.trace(primal.constraints[0].dual_value) == pytest.approx(1, rel=1e-3)


@pytest.mark.parametrize(("shift", "stretch", "eps"), [(1e6, 1, EPS - 1e-7), (0, 1e3, EPS - 1e-4)])
def test_far_rows_that_must_keep_a_sliver_of_weight(shift, stretch, eps):
    X = np.random.default_rng(0).standard_normal((300, 10))
    X[:30] = stretch * X[:30] + shift
    solution = rcx.ReweightingSDP(X, np.zeros(10), eps).solve()
    assert solution.converged
    assert top_eigenvalue(X, solution.weights, 0) == pytest.approx(solution.upper)


def test_an_eps_that_leaves_less_than_a_row():
    X = np.random.default_rng(0).standard_normal((60, 4))
    assert_certified(rcx.ReweightingSDP(X, np.zeros(4), 0.99999).solve(), X, 0, 0.99999, 1e-3)


def test_bounds_beyond_the_range_of_floats_are_rounded_outward(X):
    huge, tiny = (rcx.ReweightingSDP(scale * X, np.zeros(4), EPS) for scale in (1e170, 1e-170))
    assert huge.solve().lower < np.inf == huge.solve().upper
    assert tiny.solve().lower == 0 < tiny.solve().upper
    for statement in (huge.primal, tiny.dual):
        with pytest.raises(rcx.InputError, match="Rescale"):
            statement()


def test_options_are_checked_where_they_would_go_unused(sdp):
    with pytest.raises(rcx.InputError, match="Unknown solver"):
        rcx.ReweightingSDP(np.zeros((3, 2)), [0, 0], EPS).solve(solver="simplex")
    with pytest.raises(rcx.InputError, match="rho"):
        sdp.packing_from_primal(np.full(sdp.n, 1 / sdp.n), -1)
    for shape in [(2, 8), (3, 3)]:
        with pytest.raises(rcx.InputError, match="shape"):
            sdp.dual_from_covering(np.ones(shape))


def test_the_search_over_rho_tries_a_tolerance_that_it_cannot_reach(sdp):
    assert sdp.solve(1e-12, solver="CLARABEL", form="packing").gap < 1e-6


def test_the_step_limit_holds_between_restarts(sdp, optimum, monkeypatch):
    monkeypatch.setattr("robustcvx.solvers.saddle.MAX_STEPS", 5)
    solution = sdp.solve(1e-3)
    assert not solution.converged
    assert solution.lower <= optimum <= solution.upper


@pytest.mark.parametrize("distance", [100, 3000])
def test_a_far_cluster_costs_scs_few_iterations(distance):
    X = np.random.default_rng(0).standard_normal((400, 8))
    X[:40, 0] += distance
    sdp = rcx.ReweightingSDP(X, np.zeros(8), 0.1)
    problem = sdp.primal()
    value = problem.solve(solver="SCS", max_iters=2000)
    assert problem.status == "optimal"
    assert value == pytest.approx(sdp.solve(1e-4).upper, rel=1e-3)
