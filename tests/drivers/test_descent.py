"""The descent driver's projection, and its independence of the relaxation."""

import cvxpy as cp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import robustcvx as rcx
from robustcvx.drivers.descent import project
from tests.planted import planted


@given(n=st.integers(2, 30), eps=st.floats(0.01, 0.5), spread=st.floats(0, 5))
def test_the_projection_agrees_with_cvxpy(n, eps, spread):
    point = spread * np.random.default_rng(n).standard_normal(n)
    share = cp.Variable(n)
    feasible = [share >= 0, share <= 1, cp.sum(share) == (1 - eps) * n]
    cp.Problem(cp.Minimize(cp.sum_squares(share - point)), feasible).solve(solver="CLARABEL")
    np.testing.assert_allclose(project(point, eps) * (1 - eps) * n, share.value, atol=1e-3)


@pytest.mark.parametrize("method", ["descent", "tail_filter"])
def test_another_relaxation_works(method):
    X = planted("directions", 12, n=1000, d=12)
    relaxation = rcx.relaxations.QuantumEntropy()
    result = rcx.robust_mean(X, 0.1, sigma=1.0, method=method, relaxation=relaxation)
    assert result.certificate.verify(X)
    assert result.weights[:100].sum() < 0.01
