"""The oracle for sets stated in cvxpy, against Clarabel and closed forms."""

import pickle

import cvxpy as cp
import numpy as np
import pytest
import scipy.linalg
from hypothesis import given
from hypothesis import strategies as st

import robustcvx as rcx
from robustcvx.solvers import conic, conic_points
from robustcvx.solvers.group_balls import GroupBalls
from robustcvx.solvers.splitting import Iterate

SIDE = 24  # past the sides that SCS takes
GROUPS = [slice(0, 4), slice(4, 12), slice(12, 24)]


def spectral(H):
    return [H >> 0, cp.trace(H) <= 1]


def own(H):
    return cp.Variable(H.shape[0])


def weighted_blocks(H):
    norms = [(1 + g.start / 9) * cp.norm(H[g, h], "fro") for g in GROUPS for h in GROUPS]
    return [*spectral(H), sum(norms) <= 2]


def capped_groups(H):
    caps = cp.Variable(SIDE // 4)
    return [H >> 0, cp.diag(H) <= caps[np.arange(SIDE) // 4], cp.sum(caps) <= 1]


KINDS = {
    "mask": lambda H: [*spectral(H), cp.multiply(np.tri(SIDE, k=-3), H) == 0],
    "entrywise": lambda H: [*spectral(H), cp.sum(cp.abs(H)) <= 3],
    "blocks": weighted_blocks,
    "each row": lambda H: [*spectral(H), cp.norm(H, 2, axis=1) <= 0.15],
    "diagonal": lambda H: [H >> 0, cp.diag(H) <= np.linspace(0.5, 2, SIDE)],
    "linear": lambda H: [H >> 0, cp.trace(H) == 1, cp.sum(H) >= 4, H[[0, 1], [5, 3]] <= -0.01],
    "partial trace": lambda H: [H >> 0, cp.partial_trace(H, (4, 6), 1) == np.eye(4)],
    "partial transpose": lambda H: [*spectral(H), cp.partial_transpose(H, (4, 6), 0) >> 0],
    "own variables": capped_groups,
    "own cone": lambda H: [H >> 0, H << cp.diag(u := own(H)), cp.sum(u) <= 3],
    "zero rows": lambda H: [*spectral(H), H[22:] == 0, cp.sum(cp.abs(H)) <= 3],
}


def covariance(d, seed=0):
    return np.cov(np.random.default_rng(seed).standard_normal((d, 3 * d)))


@pytest.mark.parametrize("kind", KINDS)
def test_the_splitting_alone_brackets_clarabels_optimum(kind, monkeypatch):
    S, H = covariance(SIDE), cp.Variable((SIDE, SIDE), symmetric=True)
    problem = cp.Problem(cp.Maximize(cp.sum(cp.multiply(S, H))), KINDS[kind](H))
    optimum = problem.solve(solver="CLARABEL")
    monkeypatch.setattr(conic, "refine", None)
    relaxation = rcx.Relaxation(KINDS[kind])
    found = relaxation.maximize(S, tol=1e-2)
    assert 0.99 * found.upper <= found.lower <= optimum * (1 + 1e-5) <= found.upper * (1 + 2e-5)
    assert np.vdot(S, found.witness) == pytest.approx(found.lower)
    H.value = found.witness
    for constraint in problem.constraints:
        if len(constraint.variables()) == 1 and constraint.variables()[0] is H:
            assert np.max(constraint.violation()) <= 1e-5
    bound, other = pickle.loads(pickle.dumps(found.bound)), covariance(SIDE, seed=1)
    assert bound(S) == pytest.approx(found.upper)
    assert bound(other) >= relaxation.maximize(other, tol=0.05).lower


def test_a_warm_start_needs_fewer_points(monkeypatch):
    stated, start, counts = rcx.Relaxation(KINDS["diagonal"]).stated(SIDE), Iterate(), []
    bound = stated._set.bound
    monkeypatch.setattr(stated._set, "bound", lambda y: counts.append(1) or bound(y))
    stated.maximize(covariance(SIDE), tol=2e-3, start=start)
    cold = len(counts)
    stated.maximize(covariance(SIDE) + 0.01 * covariance(SIDE, 1), tol=2e-3, start=start)
    assert len(counts) - cold <= cold / 2


def test_a_p_norm_has_the_value_of_the_hand_made_solver():
    S, built_in = covariance(SIDE), rcx.relaxations.Lp(1.5)
    found, expected = (
        rcx.Relaxation(built_in.constraints).maximize(S, tol=1e-2),
        built_in.maximize(S),
    )
    assert 0.99 * expected.lower <= found.lower <= expected.upper
    assert expected.lower <= found.upper <= 1.011 * expected.upper


def test_scs_finishes_what_the_splitting_leaves(monkeypatch):
    monkeypatch.setattr(conic_points, "_SPLITTING_STEPS", 10)
    found = rcx.Relaxation(KINDS["entrywise"]).maximize(covariance(SIDE), tol=1e-4)
    assert found.upper - found.lower <= 1.01e-4 * found.upper


@pytest.mark.parametrize(("d", "decades"), [(10, 4), (10, 8), (SIDE, 4)])
def test_a_badly_scaled_set_has_its_generalised_eigenvalue(d, decades):
    S, D = covariance(d), np.diag(np.logspace(0, -decades, d))
    found = rcx.Relaxation(lambda H: [H >> 0, cp.trace(D @ H) <= 1]).maximize(S)
    assert [found.lower, found.upper] == pytest.approx(2 * [scipy.linalg.eigh(S, D)[0][-1]], 2e-5)


LOOSE = {
    "diagonal": lambda H, limit: [cp.diag(H) <= limit],
    "entries": lambda H, limit: [cp.abs(H) <= limit],
    "squares": lambda H, limit: [cp.sum_squares(H) <= limit],
    "own": lambda H, limit: [cp.diag(H) <= (t := own(H)), t <= limit],
    "own norm": lambda H, limit: [cp.diag(H) <= (t := own(H)), cp.norm(t) <= limit],
    "own cone": lambda H, limit: [H << cp.diag(t := own(H)), cp.abs(t) <= limit],
}


@pytest.mark.parametrize("limit", [1e6, 1e12, np.inf])
@pytest.mark.parametrize("kind", LOOSE)
def test_a_loose_bound_changes_nothing(kind, limit):
    S = covariance(10)
    found = rcx.Relaxation(lambda H: spectral(H) + LOOSE[kind](H, limit)).maximize(S)
    assert [found.lower, found.upper] == pytest.approx(2 * [np.linalg.eigvalsh(S)[-1]], 2e-5)


@pytest.mark.parametrize("size", [1e-8, 1e8])
def test_a_set_of_any_size_has_its_closed_form(size):
    S = covariance(6)
    found = rcx.Relaxation(lambda H: [H >> 0, cp.sum_squares(H) <= size**2]).maximize(S)
    assert [found.lower / size, found.upper / size] == pytest.approx(2 * [np.linalg.norm(S)], 2e-5)


def test_a_set_with_no_interior_is_solved_nearly():
    S, centering = covariance(6), np.eye(6) - 1 / 6
    optimum = np.linalg.eigvalsh(centering @ S @ centering)[-1]
    found = rcx.Relaxation(lambda H: [*spectral(H), cp.sum(H) == 0]).maximize(S, tol=2e-3)
    assert optimum <= found.upper <= 1.01 * optimum
    assert found.lower == pytest.approx(optimum, rel=0.01)


def test_sets_that_differ_only_in_size_have_different_thresholds():
    sized = rcx.Relaxation(lambda H, *, size: [H >> 0, cp.trace(H) <= size])
    assert sized(size=4).threshold(50, 3) == pytest.approx(4 * sized(size=1).threshold(50, 3))


@given(seed=st.integers(0, 99), length=st.integers(1, 3), count=st.integers(1, 3))
def test_the_projection_on_balls_is_inside_and_attains_the_support(seed, length, count):
    rng, groups = np.random.default_rng(seed), np.arange(4 * count)
    balls = GroupBalls(np.repeat(groups, length), groups // 4, rng.uniform(0.1, 6, count))
    s = rng.standard_normal(len(balls.groups))
    normal = balls.less_projection(s, 1.0)
    assert balls.excess(s - normal).max() <= 1e-9
    assert normal @ (s - normal) == pytest.approx(balls.support(normal), abs=1e-9)
