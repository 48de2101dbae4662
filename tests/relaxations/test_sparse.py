"""The sparse set's solver against cvxpy, brute force and closed forms."""

from itertools import combinations

import cvxpy as cp
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from robustcvx import InputError, TooLargeError
from robustcvx.relaxations import Sparse
from robustcvx.relaxations.sparse_search import SparseSearch, sparse_axes
from robustcvx.solvers import conic
from robustcvx.solvers.sparse_bracket import SparseBracket
from robustcvx.solvers.sparse_thresholding import offer_high_threshold
from robustcvx.solvers.sparse_vectors import squared_width


def matrix(kind, d, seed=0):
    A = np.random.default_rng(seed).standard_normal((3 * d, d))
    return {
        "covariance": A.T @ A / len(A),
        "indefinite": A[:d] + A[:d].T,
        "mostly_negative": np.eye(d) - A[:d] @ A[:d].T,
        "hollow": 100 * (1 - np.eye(d)),
    }[kind]


KINDS = ["covariance", "indefinite", "mostly_negative", "hollow"]


@pytest.mark.parametrize("k", [1, 3, 20])
@pytest.mark.parametrize("kind", KINDS)
def test_the_bounds_enclose_the_cvxpy_value_with_all_six_constraints(kind, k):
    S, H = matrix(kind, 12), cp.Variable((12, 12), symmetric=True)
    problem = cp.Problem(cp.Maximize(cp.trace(S @ H)), Sparse(k).constraints(H))
    conic.solve_feasible(problem)
    found = Sparse(k).maximize(S)
    assert found.lower - 1e-5 <= problem.value <= found.upper + 1e-5
    assert found.upper - found.lower <= 1e-3 * found.upper + 1e-9


@settings(max_examples=40)
@given(st.sampled_from(KINDS), st.integers(1, 7), st.integers(1, 7), st.integers(0, 999))
def test_the_witness_is_feasible_and_no_support_beats_it(kind, d, k, seed):
    S = matrix(kind, d, seed)
    found = Sparse(k).maximize(S)
    H = found.witness
    assert np.linalg.eigvalsh(H)[0] >= -1e-9
    assert (
        max(np.trace(H), np.abs(H).sum() / k, np.linalg.norm(H, axis=1).sum() / k**0.5) <= 1 + 1e-9
    )
    assert np.vdot(S, H) == pytest.approx(found.lower, abs=1e-9)
    assert found.bound(S) == pytest.approx(found.upper, abs=1e-9)
    supports = combinations(range(d), min(k, d))
    assert found.upper >= max(np.linalg.eigvalsh(S[np.ix_(c, c)])[-1] for c in supports) - 1e-9


@pytest.mark.parametrize("unit", [1e-150, 1, 1e150])
def test_a_working_set_finds_a_hidden_block_in_any_units(unit):
    S = np.eye(150)
    S[40:48, 40:48] += 0.25
    found = Sparse(4).maximize(unit * S)
    assert (found.lower / unit, found.upper / unit) == pytest.approx((2, 2), rel=1e-3)


@pytest.mark.parametrize("kind", KINDS)
def test_the_bound_with_no_eigenvalue_is_at_least_the_one_with_it(kind):
    S = matrix(kind, 320)
    best = SparseBracket(S, 4)
    offer_high_threshold(best)
    exact = max(np.linalg.eigvalsh(S - best.dual)[-1], 0) + 4 * np.abs(best.dual).max()
    assert exact - 1e-9 <= best.upper <= 1.05 * exact


def test_a_level_stops_the_solver_on_the_right_side():
    S = matrix("covariance", 60)
    value = Sparse(4).maximize(S).upper
    above, below = (Sparse(4).maximize(S, level=share * value) for share in (1.3, 0.7))
    assert value * 1.001 < above.upper <= 1.3 * value
    assert 0.7 * value < below.lower <= value


@pytest.mark.parametrize(("n", "d", "k"), [(30, 80, 2), (5000, 60, 1), (500, 80, 8), (200, 40, 30)])
def test_the_thresholds_lie_a_little_above_clean_values(n, d, k):
    rng, weights = np.random.default_rng(1), np.full(n, 1 / n)
    for oracle in (Sparse(k), SparseSearch(k)):
        values = [oracle.separate(rng.standard_normal((n, d)), weights, None).value for _ in "123"]
        assert max(values) < oracle.threshold(n, d) < 1 + 4 * (max(values) - 1)


def test_the_search_reaches_columns_that_the_screen_leaves_out():
    rng = np.random.default_rng(0)
    rows = rng.standard_normal((300, 1500))
    rows[:, :4] *= [1, 1, 0.1, 0.1]
    rows[:, :4] += rng.standard_normal((300, 1)) * [2, 2, 0.8, 0.8]
    _, axes = sparse_axes(rows, np.full(300, 1 / 300), 4)
    assert np.flatnonzero(axes[0]).tolist() == [0, 1, 2, 3]


def test_the_width_bounds_the_largest_squares_closely():
    squares = np.sort(np.random.default_rng(0).standard_normal((500, 400)) ** 2)
    assert 1 < squared_width(400, 10) / squares[:, -10:].sum(axis=1).mean() < 1.05


def test_bad_input_is_refused():
    for k in (0, 2.5, True):
        with pytest.raises(InputError, match="k must"):
            Sparse(k)
    with pytest.raises(TooLargeError, match="4,000"):
        Sparse(2).separate(np.ones((2, 4001)), np.full(2, 0.5), 1.0)
