import pickle
from dataclasses import replace

import cvxpy as cp
import numpy as np
import pytest

import robustcvx as rcx
from robustcvx.relaxations import Moments
from tests.planted import planted

SPREADS = np.geomspace(1, 0.1, 5)


@pytest.mark.parametrize(("degree", "side"), [(4, 10), (6, 10)])
@pytest.mark.parametrize("seed", range(3))
def test_the_oracle_matches_the_cvxpy_statement(degree, side, seed):
    S = np.random.default_rng(seed).standard_normal((side, side))
    H = cp.Variable((side, side), symmetric=True)
    problem = cp.Problem(cp.Maximize(cp.trace(S @ H)), Moments(degree).constraints(H))
    optimum, found = problem.solve(solver="CLARABEL"), Moments(degree).maximize(S)
    assert found.lower - 1e-6 <= optimum <= found.upper + 1e-6
    assert found.upper - found.lower <= 1e-3 * found.upper + 1e-9


def test_the_lift_turns_inner_products_into_their_powers():
    u, v = np.random.default_rng(0).standard_normal((2, 1, 4))
    assert np.vdot(Moments(6).lift(u), Moments(6).lift(v)) == pytest.approx(np.vdot(u, v) ** 3)


@pytest.mark.parametrize("method", ["filter", "cutting_plane", "primal_dual"])
@pytest.mark.parametrize("whiten", [False, True])
@pytest.mark.parametrize("sigma", [3.0, None])
def test_every_driver_ends_certified_and_accurate(method, whiten, sigma):
    X = 3 * planted("cluster", 6, n=2000, d=3, eps=0.05)
    result = rcx.robust_mean(X, 0.05, sigma=sigma, method=method, relaxation=Moments(whiten=whiten))
    certificate = pickle.loads(pickle.dumps(result.certificate))
    assert np.linalg.norm(result.value) < min(0.3, certificate.error_bound)
    assert certificate.verify(X)
    assert not replace(certificate, value=0.9 * certificate.value).verify(X)
    assert not replace(certificate, weights=np.full(2000, 1 / 2000)).verify(X)


def test_the_value_bounds_the_weighted_fourth_moment():
    X = planted("cluster", 6, n=2000, d=3)
    result = rcx.robust_mean(X, 0.1, sigma=1.0, method="filter", relaxation=Moments())
    directions = np.random.default_rng(0).standard_normal((2000, 3))
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    largest = ((directions @ (X - result.value).T) ** 4 @ result.weights).max()
    assert largest <= result.certificate.value < 1.15 * largest


@pytest.mark.parametrize("method", ["filter", "cutting_plane", "primal_dual"])
def test_whitening_finds_what_hides_under_another_axis(method):
    X = planted("clean", n=5000, d=5) * SPREADS
    X[:250, -1] += 3
    plain = rcx.robust_mean(X, 0.05, method=method)
    whitened = rcx.robust_mean(X, 0.05, method=method, relaxation=Moments(whiten=True))
    assert whitened.status == "certified"
    assert np.linalg.norm(whitened.value) < np.linalg.norm(plain.value) / 3


@pytest.mark.parametrize(
    ("eps", "distance", "lower", "higher"),
    [
        (0.02, 5, None, Moments(4)),
        (0.005, 5, Moments(4), Moments(6)),
        (0.1, 1, None, Moments(4, whiten=True)),
        (0.1, 1, Moments(6), Moments(6, whiten=True)),
    ],
    ids=str,
)
def test_each_variant_removes_a_cluster_that_a_weaker_one_keeps(eps, distance, lower, higher):
    X = planted("clean", n=20_000, d=3) * [1, 0.3, 0.1]
    X[: round(eps * len(X)), -1] += distance
    kept, removed = (
        rcx.robust_mean(X, eps, method="filter", relaxation=relaxation).value[-1]
        for relaxation in (lower, higher)
    )
    assert kept == pytest.approx(eps * distance, rel=0.1)
    assert abs(removed) < kept / 2


@pytest.mark.parametrize("whiten", [False, True])
def test_clean_and_degenerate_data_pass_untouched(whiten):
    flat = np.column_stack([planted("clean", n=1000, d=2), np.ones(1000)])
    for X in (planted("clean", n=1000, d=4, seed=5), flat, np.ones((5, 2))):
        result = rcx.robust_mean(X, 0.1, method="filter", relaxation=Moments(whiten=whiten))
        np.testing.assert_allclose(result.value, X.mean(axis=0))
        assert result.certificate.verify(X)
