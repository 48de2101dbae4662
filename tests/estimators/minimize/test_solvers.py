"""Undefended fits, against independent solvers."""

import cvxpy as cp
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from scipy.optimize import approx_fprime
from sklearn.linear_model import LogisticRegression

import robustcvx as rcx


def plain(gradients, x0):
    return rcx.robust_minimize(gradients, x0, 0, method="undefended")


@settings(max_examples=15, deadline=None, derandomize=True)
@given(st.integers(0, 999), st.integers(-8, 8), st.integers(0, 6))
def test_least_squares_in_any_units(seed, power, spread):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((200, 5)) @ (np.eye(5) + 3)
    y, units = rng.standard_normal(200) + X[:, 0], np.logspace(-spread, spread, 5)
    A, b = X * units, y * 10.0**power
    found = plain(lambda w: A * (A @ w - b)[:, None], np.zeros(5))
    assert found.status == "uncertified"
    assert found.value * units / 10.0**power == pytest.approx(np.linalg.lstsq(X, y)[0], abs=1e-4)


def test_absolute_loss_reaches_the_linear_program(data):
    X, y, w = data.X[:400], data.y[:400], cp.Variable(8)
    least = cp.Problem(cp.Minimize(cp.norm1(X @ w - y))).solve("CLARABEL")
    found = plain(lambda w: X * np.sign(X @ w - y)[:, None], np.zeros(8))
    assert found.status == "uncertified"
    assert np.abs(X @ found.value - y).sum() <= least * (1 + 1e-3)


def test_a_loss_that_is_not_convex_stays_in_its_basin(data):
    X = np.concatenate([data.X[:, 0], 50 + data.X[:, 1]])
    for start in (1.5, 48.5):
        found = plain(lambda x: (x - X) * np.exp(-((x - X) ** 2) / 2), start)
        assert found.value.shape == ()
        assert found.value == pytest.approx(50 * (start > 25), abs=0.2)


def test_a_loss_without_a_minimum_says_so(data):
    found = plain(lambda x: data.X + 1, np.zeros(8))
    assert found.status == "round_limit"
    assert "Not converged" in found.message


@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("d", [6, 320])
def test_built_in_fits_are_exact(store, d):
    rng = np.random.default_rng(d)
    X = rng.poisson(3 / d, (150, d)) * rng.uniform(0.5, 3, d)
    y = np.sign(X @ rng.standard_normal(d) + rng.standard_normal(150))
    options = {"ridge": 2.0, "method": "undefended"}
    ours = rcx.robust_classification(store(X), y, 0, **options)
    theirs = LogisticRegression(C=0.5, solver="newton-cholesky", tol=1e-10).fit(X, y)
    assert ours.predict(X) == pytest.approx(theirs.decision_function(X), abs=1e-3)

    w, b = cp.Variable(d), cp.Variable()
    cost = cp.sum(cp.pos(1 - cp.multiply(y, X @ w + b))) + cp.sum_squares(w)
    least = cp.Problem(cp.Minimize(cost)).solve("CLARABEL")
    ours = rcx.robust_classification(store(X), y, 0, loss="hinge", **options)
    w.value, b.value = ours.value, ours.intercept
    assert cost.value == pytest.approx(least, rel=2e-3)


@pytest.mark.parametrize("store", [np.asarray, sparse.csr_matrix])
@pytest.mark.parametrize("Loss", [rcx.LogisticLoss, rcx.HingeLoss])
def test_rows_sum_to_the_gradient(store, Loss, data):
    X, y = data.X[:50] * (data.X[:50] > 1) * (np.arange(8) > 0), data.signs[:50]
    loss, x = Loss(store(X), y, ridge=3.0), data.rng.standard_normal(9)

    def total(x):
        return Loss.values(y * (X @ x[:-1] + x[-1])).sum() + 1.5 * x[:-1] @ x[:-1]

    assert sparse.issparse(loss(x)) == (store is not np.asarray)
    assert loss(x).sum(axis=0) == pytest.approx(approx_fprime(x, total), abs=1e-4)
