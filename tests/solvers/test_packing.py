import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import robustcvx as rcx


def random_factors(seed, n, d, rank, decades):
    rng = np.random.default_rng(seed)
    return [
        rng.standard_normal((d, rng.integers(1, rank + 1))) * 10 ** rng.uniform(-decades, decades)
        for _ in range(n)
    ]


def assert_proves_its_bounds(factors, solution, tol):
    matrices = np.array([F @ F.T for F in factors])
    x, Y = solution.weights, solution.witness
    assert x.min() >= 0
    assert np.linalg.eigvalsh(np.tensordot(x, matrices, 1))[-1] <= 1 + 1e-9
    assert np.linalg.eigvalsh(Y)[0] >= 0
    assert np.tensordot(matrices, Y, 2).min() >= 1 - 1e-9
    assert (solution.lower, solution.upper) == pytest.approx(
        (x.sum(), np.trace(Y)), rel=1e-12, abs=0
    )
    assert solution.converged
    assert x.sum() >= (1 - tol) * np.trace(Y)


@settings(max_examples=25, deadline=None, derandomize=True)
@given(
    st.integers(0, 999),
    st.integers(1, 30),
    st.integers(1, 8),
    st.integers(1, 10),
    st.sampled_from([0, 1, 3, 40]),
)
def test_both_points_are_feasible_and_close(seed, n, d, rank, decades):
    factors = random_factors(seed, n, d, rank, decades)
    assert_proves_its_bounds(factors, rcx.PackingSDP(factors).solve(), 1e-3)


@pytest.mark.parametrize("solver", ["CLARABEL", "SCS"])
@pytest.mark.parametrize(("unit", "decades"), [(1e-8, 0), (1e8, 6)])
def test_the_statements_have_the_structured_optimum(solver, unit, decades):
    factors = [unit * F for F in random_factors(1, 25, 6, 3, decades)]
    sdp = rcx.PackingSDP(factors)
    optimum = sdp.solve(1e-4).lower
    assert_proves_its_bounds(factors, sdp.solve(1e-4, solver=solver), 1e-4)
    for problem in (sdp.primal(), sdp.dual()):
        assert problem.solve(solver=solver) == pytest.approx(optimum, rel=1e-3, abs=0)


def test_a_data_frame_packs_its_rows():
    assert rcx.PackingSDP(pd.DataFrame([[1, 0], [0, 0.5]])).solve().upper == pytest.approx(5, 1e-3)


def test_orthogonal_factors_each_fill_their_own_axis():
    lengths = np.geomspace(1, 300, 12)
    solution = rcx.PackingSDP(np.diag(lengths)).solve()
    assert solution.lower <= np.sum(lengths**-2) <= solution.upper <= 1.0011 * solution.lower


@pytest.mark.parametrize(
    ("factors", "cause"),
    [
        ([], "one or more"),
        (3, "one or more"),
        ([[1, 0], [0, 0]], r"factors\[1\] is zero"),
        ([[1, 0], [1, 0, 0]], r"factors\[1\] has d = 3"),
        ([[1, np.nan]], r"factors\[0\] must be a finite"),
        ([[1, 0], [1e200, 0]], "Rescale"),
    ],
)
def test_bad_factors_are_named(factors, cause):
    with pytest.raises(rcx.InputError, match=cause):
        rcx.PackingSDP(factors)
