"""The separation loop, for any problem and as `cutting_plane`."""

import pickle

import cvxpy as cp
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import robustcvx as rcx
from robustcvx.relaxations import Lp, Moments, Sparse, TopK
from tests.planted import planted

N = 400


@settings(max_examples=8)
@given(st.integers(0, 99), st.sampled_from([None, "HIGHS", "SCIPY"]))
def test_the_loop_finds_the_optimum_under_all_the_constraints(seed, solver):
    rng, x = np.random.default_rng(seed), cp.Variable(3)
    A, goal = rng.standard_normal((200, 3)), cp.Maximize(rng.standard_normal(3) @ x)
    whole = cp.Problem(goal, [A @ x <= 1]).solve(solver="CLARABEL")

    def most_violated():
        worst = np.argmax(A @ x.value)
        return A[worst] @ x <= 1 if A[worst] @ x.value > 1 + 1e-6 else None

    box = cp.Problem(goal, [x <= 100, x >= -100])
    found = rcx.separation_loop(box, most_violated, solver)
    assert (found.status, found.value) == ("optimal", pytest.approx(whole, abs=1e-5))
    assert len(found.cuts) == found.rounds - 1 < 30 and len(box.constraints) == 2
    assert sum(cut.dual_value for cut in found.cuts) == pytest.approx(whole, abs=1e-4)


def test_the_loop_says_why_it_stopped():
    x = cp.Variable()
    bounded = cp.Problem(cp.Maximize(x), [x <= 5, x >= 0])
    assert (
        rcx.separation_loop(bounded, lambda: x <= x.value / 2, max_rounds=3).status == "round_limit"
    )
    with pytest.raises(rcx.InfeasibleError, match="can't all be met"):
        rcx.separation_loop(bounded, lambda: [x <= -1])
    with pytest.raises(rcx.InputError, match="unbounded"):
        rcx.separation_loop(cp.Problem(cp.Maximize(x), [x >= 0]), list)
    with pytest.raises(rcx.InputError, match="cvxpy constraints; got a bool"):
        rcx.separation_loop(bounded, lambda: [True])


@pytest.fixture
def X():
    """Rows 0 and 1 are very far, and 2 to 29 are a cluster."""
    rows = np.random.default_rng(0).standard_normal((N, 4))
    rows[2:30, 0] += 8
    rows[0], rows[1] = 1e4, 1e300
    return rows


def cut(X, **options):
    found = rcx.robust_mean(X, 0.1, sigma=1.0, method="cutting_plane", **options)
    return found, found.weights / found.weights.max()


@pytest.mark.parametrize("solver", [None, "HIGHS", "scs"])
def test_the_master_and_its_cuts_are_returned(solver):
    X = planted("directions", 10, n=1000, d=12)
    found, kept = cut(X, solver=solver)
    assert found.status == "certified" and len(found.cuts) >= 9
    assert found.master.solver_stats.solver_name == (solver or "clarabel").upper()
    assert kept == pytest.approx(found.master.var_dict["keep"].value, abs=2e-3)
    duals, totals = np.array([(one.dual, one.scores @ kept) for one in found.cuts]).T
    assert duals.sum() == pytest.approx(1, abs=1e-3)
    assert duals @ totals == pytest.approx(totals.max(), rel=1e-3)  # complementary slackness
    copy = pickle.loads(pickle.dumps(found))
    assert copy.master is None and len(copy.cuts) == len(found.cuts)


@pytest.mark.parametrize("relaxation", [None, TopK(2), Sparse(2), Lp(1.5), Moments()], ids=str)
def test_a_cuts_witness_gives_its_scores(X, relaxation):
    found = rcx.robust_mean(
        3 * X[2:], 0.1, sigma=3.0, method="cutting_plane", relaxation=relaxation
    )
    features = (relaxation or TopK(1)).lift(3 * X[2:] - found.value)
    for one in found.cuts:
        scores = np.vecdot(features @ one.witness, features)
        assert scores[:28].mean() == pytest.approx(one.scores[:28].mean(), rel=0.25)


@pytest.mark.parametrize("trusted", [[5, 6, 399], [0, 5]])
def test_trusted_rows_are_kept_even_if_they_are_far(X, trusted):
    _, kept = cut(X, constraints=lambda keep: [keep[trusted] == 1])
    assert kept[trusted] == pytest.approx(1, abs=1e-4)
    assert kept[1] == 0


def test_each_group_keeps_to_its_budget(X):
    groups = np.arange(N) // 100 == np.arange(4)[:, None]
    _, kept = cut(X, constraints=lambda keep: [groups @ keep >= [80, 99, 99, 99]])
    assert groups @ kept == pytest.approx([80, 99, 99, 99], abs=1e-2)
    assert kept[:30].sum() == pytest.approx(10, abs=0.01)


def test_a_prior_is_maximised_among_the_weights_that_pass(X):
    prior = np.where(np.arange(N) % 2, 1.0, -0.1)
    found, kept = cut(X, objective=lambda keep: cp.Maximize(prior @ keep))
    assert found.status == "certified" and found.certificate.verify(X)
    assert kept[31::2] == pytest.approx(1, abs=1e-3)
    assert prior @ kept > prior @ cut(X)[1] + 3


def test_constraints_hold_on_clean_data_and_in_other_tasks():
    rng = np.random.default_rng(0)
    X, y = rng.standard_normal((N, 3)), rng.standard_normal(N)
    y[0], y[1:20] = 1e9, 30
    options = {"method": "cutting_plane", "constraints": lambda keep: [keep[50] == 0, keep[3] == 1]}
    for found in (
        rcx.robust_mean(X, 0.1, **options),
        rcx.robust_covariance(X, 0.1, **options),
        rcx.robust_pca(X, 0.1, 1, **options),
        rcx.sparse_mean(X, 0.1, 1, **options),
        rcx.robust_regression(X, y, 0.1, **options),
        rcx.robust_classification(X, y > 0, 0.1, **options),
    ):
        assert found.weights[[50, 3]] / found.weights.max() == pytest.approx([0, 1], abs=1e-3)
        assert found.master.var_dict["keep"].shape == (N,)


def test_a_start_that_passes_is_the_answer(X):
    first, _ = cut(X)
    again, _ = cut(X, start=first.weights)
    assert len(again.history) == 1
    assert again.weights == pytest.approx(first.weights)
    assert cut(X, start=np.arange(N) > 300)[0].status == "certified"  # past the budget


def test_an_objective_that_no_passing_weights_allow_gives_way(X):
    options = {"constraints": lambda keep: [keep[2:30] == 1]}
    found, _ = cut(X, objective=lambda keep: cp.Maximize(cp.sum(keep)), **options)
    assert found.status == "above_threshold"


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"constraints": lambda keep: [keep[3] == 2]}, "can't be met by any keep"),
        ({"constraints": lambda keep: [keep[:100] == 0]}, "can't be met.*the 40 rows that eps"),
        ({"constraints": lambda keep: [keep[1] == 1]}, r"can't be met.*rows \[1\]"),
        ({"constraints": lambda keep: [cp.square(keep[0]) >= 0.5]}, "not convex"),
        ({"constraints": lambda keep: [keep[0]]}, "must be cvxpy constraints"),
        ({"constraints": [1]}, "must be a function"),
        ({"objective": cp.sum}, "must return cp.Minimize"),
        ({"solver": "gurobee"}, "HIGHS"),
    ],
)
def test_mistakes_are_named(X, options, complaint):
    with pytest.raises(rcx.InputError, match=complaint):
        cut(X, **options)
