import cvxpy as cp
import numpy as np
import pytest

from robustcvx.relaxations import Spectral


@pytest.mark.parametrize("shift", [0, -10])
def test_the_oracle_matches_the_cvxpy_statement(shift):
    S = np.random.default_rng(0).standard_normal((5, 5)) + shift * np.eye(5)
    H = cp.Variable((5, 5), symmetric=True)
    stated = cp.Problem(cp.Maximize(cp.trace(S @ H)), Spectral().constraints(H))
    found = Spectral().maximize(S)
    assert found.upper == pytest.approx(stated.solve(solver="CLARABEL"), abs=1e-6)
    assert np.vdot(S, found.witness) == pytest.approx(found.lower)


@pytest.mark.parametrize(("n", "d"), [(400, 1), (400, 20), (30, 60)])
def test_the_threshold_is_just_above_clean_data(n, d):
    rng = np.random.default_rng(0)
    tops = [
        np.linalg.norm(np.cov(rng.standard_normal((d, n)), ddof=0).reshape(d, d), 2)
        for _ in range(300)
    ]
    assert np.quantile(tops, 0.99) < Spectral().threshold(n, d) < 1.15 * max(tops)
