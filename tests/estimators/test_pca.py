import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import robustcvx as rcx
from robustcvx.estimators.covariance import PCA_METHODS


def spiked(n, d):
    X = np.random.default_rng(0).standard_normal((n, d))
    X[:, :2] *= [5, 3]
    return X


@pytest.mark.parametrize(("n", "d"), [(1000, 50), (200, 600)])
@pytest.mark.parametrize("distance", [25, 1e300])
def test_the_default_finds_the_inliers_axes(n, d, distance):
    X = spiked(n, d)
    X[: n // 10, 5] += distance
    inliers = X[n // 10 :]
    _, lengths, axes = np.linalg.svd(inliers - inliers.mean(axis=0), full_matrices=False)
    result = rcx.robust_pca(X, 0.1, 2)
    assert np.abs(result.value @ axes[:2].T) == pytest.approx(np.eye(2), abs=0.02)
    assert result.variances == pytest.approx(lengths[:2] ** 2 / (len(inliers) - 1), rel=0.02)


@pytest.mark.parametrize("seed", range(4))
def test_a_spike_just_below_the_last_axis_is_seen_in_few_rows(seed):
    X = np.random.default_rng(seed).standard_normal((40, 100))
    X[:, :3] *= [8, 7, 6]
    X[:4, -1] += 18
    assert np.linalg.norm(rcx.robust_pca(X, 0.1, 3).value[:, -1]) < 0.15


def test_the_filter_finds_the_first_axis():
    X = spiked(2000, 20)
    X[:200, 5] += 40
    assert rcx.robust_pca(X, 0.1, 1, method="filter").value[0, 0] > 0.99
    assert rcx.robust_pca(X, 0.1, 1, method="sample_pca").value[0, 5] > 0.99


@pytest.mark.parametrize(("scale", "shift"), [(1e-8, 0), (1e200, 0), (1, 1e9)])
def test_clean_data_gets_plain_pca_in_any_units(scale, shift):
    X = spiked(500, 10)
    axes = np.linalg.eigh(np.cov(X.T))[1][:, :-3:-1]
    found = rcx.robust_pca(X * scale + shift, 0.1, 2).value
    assert np.abs(found @ axes) == pytest.approx(np.eye(2), abs=1e-5)


@settings(max_examples=80, deadline=None, derandomize=True)
@given(
    st.integers(1, 60),
    st.integers(1, 8),
    st.sampled_from([0, 0.05, 2]),
    st.sampled_from([0, 0.2, 0.49]),
    st.sampled_from(sorted(PCA_METHODS)),
)
def test_the_axes_are_orthonormal_whatever_the_rank(n, d, rate, eps, method):
    axes = rcx.robust_pca(np.random.default_rng(n).poisson(rate, (n, d)), eps, d, method=method)
    assert axes.value @ axes.value.T == pytest.approx(np.eye(d))


def test_too_many_components_are_refused():
    with pytest.raises(rcx.InputError, match="3 columns"):
        rcx.robust_pca(spiked(10, 3), 0.1, 4)


@pytest.mark.parametrize("kind", ["both sides", "wide noise"])
def test_a_quarter_of_few_rows_may_be_outliers(kind):
    X = np.random.default_rng(1).standard_normal((40, 100))
    X[10:, :3] *= [8, 7, 6]
    if kind == "both sides":
        X[:10, -1] += 18 * (-1) ** np.arange(10)
    else:
        X[:10] *= 3
    assert (rcx.robust_pca(X, 0.25, 3).weights > 0).tolist() == [False] * 10 + [True] * 30
