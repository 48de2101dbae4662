import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, stats

from robustcvx.core import capped_simplex, moments, scaling, univariate

seeds = st.integers(0, 999)


@given(seed=seeds, n=st.integers(1, 30), eps=st.floats(0, 0.9))
def test_the_lightest_weights_solve_their_lp(seed, n, eps):
    scores = np.random.default_rng(seed).random(n)
    lp = optimize.linprog(scores, A_eq=np.ones((1, n)), b_eq=[1], bounds=(0, 1 / ((1 - eps) * n)))
    assert capped_simplex.trimmed_score(scores, eps) == pytest.approx(lp.fun, abs=1e-6)


@given(seed=seeds, n=st.integers(1, 30), eps=st.floats(0, 0.9), total=st.floats(0, 3))
def test_repaired_weights_are_feasible(seed, n, eps, total):
    rng = np.random.default_rng(seed)
    weights = capped_simplex.make_feasible(rng.normal(total / n, 0.1, n), eps, rng.random(n))
    assert weights.min() >= 0
    assert weights.sum() == pytest.approx(1)
    assert weights.max() <= (1 + 1e-9) / ((1 - eps) * n)


@pytest.mark.parametrize("shape", [(50, 4), (4, 50), (9000, 40)])
def test_moments_and_medians_match_numpy(shape):
    rng = np.random.default_rng(0)
    X, weights = rng.standard_normal(shape), rng.dirichlet(np.ones(shape[0]))
    centered = X - moments.weighted_mean(X, weights)
    covariance = np.cov(X.T, aweights=weights, ddof=0)
    values, axes = moments.principal_axes(centered, weights)
    np.testing.assert_allclose((axes * values) @ axes.T, covariance, atol=1e-10)
    assert moments.top_eigenvalue(centered, weights) == pytest.approx(np.linalg.norm(covariance, 2))
    np.testing.assert_allclose(scaling.column_medians(X), np.median(X, axis=0))
    np.testing.assert_allclose(scaling.column_medians(X[1:]), np.median(X[1:], axis=0))


@pytest.mark.parametrize("scale", [1e-300, 1, 1e300])
def test_distances_neither_overflow_nor_vanish(scale):
    distances = scaling.distances_from(scale * np.array([[3.0, -4.0]]), np.zeros(2))
    assert distances[0] / scale == pytest.approx(5)


@given(seed=seeds, size=st.integers(1, 8))
def test_the_tightest_window_beats_every_subset(seed, size):
    values = np.random.default_rng(seed).standard_cauchy(8)
    least = min(np.var(subset) for subset in itertools.combinations(values, size))
    assert univariate.tightest_window(values, size / 8)[1] == pytest.approx(least, abs=1e-9)


def test_gaussian_constants_match_scipy():
    edge = stats.norm.ppf(0.9)
    assert univariate.central_variance(0.8) == pytest.approx(stats.truncnorm(-edge, edge).var())
    assert univariate.chi_square_quantile(0.9, 10) == pytest.approx(stats.chi2.ppf(0.9, 10), 5e-3)


def test_the_bulk_variance_ignores_a_far_cluster():
    values = 2 * np.random.default_rng(0).standard_normal(20_000)
    values[:8000] += 20
    assert univariate.bulk_variance(values) == pytest.approx(4, rel=0.06)
