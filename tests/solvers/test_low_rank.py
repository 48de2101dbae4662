"""The matrix-free solver, made to run at sizes where everything can be recomputed densely."""

import tracemalloc

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st

import robustcvx as rcx
from robustcvx.solvers import low_rank
from tests.planted import planted, top_eigenvalue
from tests.solvers.test_packing import assert_proves_its_bounds, random_factors
from tests.solvers.test_reweighting import assert_certified, dual_value


@pytest.fixture(autouse=True, scope="module")
def at_every_size():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(low_rank, "DENSE_SIDE", 0)
        yield


@pytest.fixture
def by_lanczos(monkeypatch):
    monkeypatch.setattr("robustcvx.solvers.top_eigenvalue._EXACT_SIDE", 0)


def mapped(X, folder):
    np.save(folder / "X.npy", X)
    return np.load(folder / "X.npy", mmap_mode="r")


@settings(max_examples=25, deadline=None, derandomize=True)
@given(
    kind=st.sampled_from(["clean", "cluster", "point", "directions", "scales"]),
    strength=st.floats(0.5, 300),
    n=st.integers(1, 200),
    d=st.integers(1, 50),
    eps=st.sampled_from([0, 0.01, 0.1, 0.3, 0.45, 0.8]),
    seed=st.integers(0, 99),
)
def test_it_certifies_its_gap(kind, strength, n, d, eps, seed):
    X = planted(kind, strength, n=n, d=d, eps=eps, seed=seed)
    solution = rcx.ReweightingSDP(X, np.zeros(d), eps).solve()
    assert_certified(solution, X, 0, eps, 1e-3)
    assert solution.failure_probability == 0


def test_the_rank_grows_until_the_gap_closes(monkeypatch):
    monkeypatch.setattr(low_rank, "FIRST_RANK", 2)
    X = planted("clean", n=1000, d=40)
    solution = rcx.ReweightingSDP(X, np.zeros(40), 0.1).solve(1e-4)
    assert_certified(solution, X, 0, 0.1, 1e-4)
    assert 2 < solution.factor.shape[1] < 40


@pytest.mark.parametrize(("n", "d"), [(500, 300), (200, 600)])
@pytest.mark.parametrize("form", [np.asarray, sp.csr_array])
def test_a_lanczos_bound_holds_and_states_its_risk(by_lanczos, n, d, form):
    X = planted("directions", 20, n=n, d=d)
    X *= np.abs(X) > 1.2
    solution = rcx.ReweightingSDP(form(X), np.full(d, 0.01), 0.1).solve(0.03)
    assert 0.97 * solution.upper < top_eigenvalue(X, solution.weights, 0.01) <= solution.upper
    assert dual_value(X, 0.01, 0.1, solution.witness) == pytest.approx(solution.lower)
    assert solution.converged
    assert 0 < solution.failure_probability < 1e-7


@pytest.mark.parametrize("side", [0, 1000])
@pytest.mark.parametrize("unit", [1e-100, 1e100])
def test_storage_offsets_and_far_rows_change_nothing(tmp_path, monkeypatch, unit, side):
    monkeypatch.setattr(low_rank, "DENSE_SIDE", side)
    X, center = planted("cluster", 6, n=300, d=40), np.full(40, 0.1)
    X *= np.abs(X) > 1
    X[:, 0], center[0] = X[:, 0] + 1e6, 1e6
    X, center = unit * X, unit * center
    X[:3, 1:4] = 1e300
    rest = rcx.ReweightingSDP(X[3:], center, 1 - 270 / 297).solve()
    for stored in (sp.coo_matrix(X), mapped(X, tmp_path)):
        solution = rcx.ReweightingSDP(stored, center, 0.1).solve()
        assert solution.converged
        value = top_eigenvalue(X, solution.weights, center)
        assert solution.upper == pytest.approx(value, rel=1e-8, abs=0)
        assert solution.upper == pytest.approx(rest.upper, rel=1e-3, abs=0)


def test_a_memory_map_is_not_copied(tmp_path, by_lanczos):
    X = mapped(np.random.default_rng(0).standard_normal((4000, 1000), dtype=np.float32), tmp_path)
    tracemalloc.start()
    solution = rcx.ReweightingSDP(X, np.zeros(1000), 0.1).solve(0.3)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert solution.converged
    assert peak < 0.8 * X.nbytes


def test_a_warm_start_needs_few_steps_and_a_cut_short_run_still_has_bounds(monkeypatch):
    X = planted("clean", n=1000, d=60)
    sdp = rcx.ReweightingSDP(X, np.zeros(60), 0.1)
    solved = sdp.solve(1e-3)
    monkeypatch.setattr(low_rank, "MAX_STEPS", 4)
    cold, warm = sdp.solve(1e-2), sdp.solve(1e-2, start=solved)
    assert warm.converged
    assert not cold.converged
    assert cold.lower <= solved.lower <= solved.upper <= cold.upper
    with pytest.raises(rcx.InputError, match="start must be"):
        rcx.ReweightingSDP(X[1:], np.zeros(60), 0.1).solve(start=solved)


@pytest.mark.parametrize("form", [np.asarray, sp.csc_array])
@pytest.mark.parametrize("decades", [0, 3])
def test_packing_factors_of_any_rank(form, decades):
    factors = random_factors(0, 40, 40, 3, decades)
    solution = rcx.PackingSDP([form(F) for F in factors]).solve(1e-2)
    assert_proves_its_bounds(factors, solution, 1e-2)


def test_a_sparse_matrix_packs_its_rows(by_lanczos):
    rows = sp.eye_array(60, 400) + sp.random_array((60, 400), density=0.05, rng=0)
    solution = rcx.PackingSDP(rows).solve(0.03)
    assert_proves_its_bounds(rows.toarray()[:, :, None], solution, 0.03)
    assert solution.failure_probability > 0


@pytest.mark.parametrize("sigma", [1.0, None])
def test_primal_dual_streams_large_data_and_starts_warm(monkeypatch, tmp_path, sigma):
    X = planted("cluster", 15, n=1500, d=40)
    X[0] = 1e300
    exact = rcx.robust_mean(X, 0.1, sigma=sigma, method="primal_dual")
    starts, solve = [], rcx.ReweightingSDP.solve

    def recorded(sdp, tol, start):
        starts.append(start)
        return solve(sdp, tol, start=start)

    monkeypatch.setattr(rcx.ReweightingSDP, "solve", recorded)
    monkeypatch.setattr("robustcvx.estimators.mean.api.STREAMED_SIDE", 0)
    for stored in (sp.csr_array(X), mapped(X, tmp_path)):
        result = rcx.robust_mean(stored, 0.1, sigma=sigma, method="primal_dual")
        assert result.status == "certified"
        assert result.certificate.failure_probability > 0
        assert result.certificate.verify(stored)
        assert np.linalg.norm(result.value - exact.value) < 0.1
    assert sum(start is None for start in starts) == 2 < len(starts)


def test_a_matrix_too_large_to_fill_stays_sparse():
    X = sp.random_array((3000, 4000), density=2e-3, rng=0)
    result = rcx.robust_mean(X, 0.1, sigma=0.1, assume="bounded", method="primal_dual")
    assert result.status == "certified"
    with pytest.raises(rcx.TooLargeError):
        rcx.ReweightingSDP(X, np.zeros(4000), 0.1).primal()
