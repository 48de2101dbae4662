"""The sparse estimators against the inliers' own answer, and their invariances."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import robustcvx as rcx
from robustcvx.datasets import contaminated
from robustcvx.estimators.sparse import SPARSE_MEAN_METHODS, SPARSE_PCA_METHODS
from robustcvx.solvers.sparse_vectors import truncated

CERTIFYING = ["auto", "filter", "cutting_plane", "primal_dual"]
ROBUST = [*CERTIFYING, "sparse_filter", "descent"]


def drawn(attack="mean_cancelling", n=600, d=60, k=4, height=0.5, **options):
    return contaminated(
        "sparse_gaussian", n=n, d=d, k=k, height=height, eps=0.1, attack=attack, **options
    )


def error(result, data):
    return np.linalg.norm(result.value - data.mean)


@pytest.mark.parametrize(
    "known", [{"sigma": 1.0}, {"sigma": 1.0, "assume": "bounded"}, {}], ids=str
)
@pytest.mark.parametrize("method", ROBUST)
def test_a_cancelled_mean_is_recovered_and_certified_only_by_the_relaxation(method, known):
    data = drawn()
    result = rcx.sparse_mean(data.X, 0.1, 4, method=method, **known)
    assert np.linalg.norm(truncated(data.X.mean(axis=0), 4) - data.mean) > 0.9
    assert error(result, data) < 0.25
    assert np.count_nonzero(result.value) == 4
    if method in CERTIFYING:
        assert result.status == "certified"
        assert result.certificate.verify(data.X)
        assert error(result, data) < result.certificate.error_bound < 6
    else:
        assert (result.status, result.certificate) == ("uncertified", None)


@pytest.mark.parametrize("sigma", [1.0, None])
@pytest.mark.parametrize(
    "attack",
    [{"attack": "constant_bias", "bias": 0.4}, {"attack": "linear_hiding", "shift": 3.0}],
    ids=str,
)
def test_auto_is_near_the_inliers_mean_with_more_columns_than_rows(attack, sigma):
    data = drawn(n=400, d=2100, k=8, height=1.0, **attack)
    result = rcx.sparse_mean(data.X, 0.1, 8, sigma=sigma)
    inliers = truncated(data.X[data.is_inlier].mean(axis=0), 8)
    assert np.linalg.norm(result.value - inliers) < 0.06
    assert "2,000 columns" in result.message


@pytest.mark.parametrize(("sigma", "status"), [(None, "certified"), (0.3, "above_threshold")])
def test_wide_data_is_judged_by_closed_form_duals(sigma, status):
    data = drawn("constant_bias", n=150, d=1050, height=2.0)
    result = rcx.sparse_mean(data.X, 0.1, 4, sigma=sigma)
    assert result.status == status
    assert result.certificate.verify(data.X) == (status == "certified")


def test_a_driver_on_wide_data_is_certified_on_every_column_with_no_large_sdp(monkeypatch):
    sides, eigh = [], np.linalg.eigh
    monkeypatch.setattr(np.linalg, "eigh", lambda S: sides.append(len(S)) or eigh(S))
    data = drawn("constant_bias", n=200, d=1050, height=1.0)
    result = rcx.sparse_mean(data.X, 0.1, 4, sigma=1.0, method="filter")
    assert np.linalg.norm(result.value - truncated(data.X[data.is_inlier].mean(axis=0), 4)) < 0.1
    assert result.certificate.verify(data.X)
    assert max(sides) < 500


def test_a_float32_certificate_holds_for_copies_of_one_column():
    X = np.repeat(np.random.default_rng(0).standard_normal((200, 1)), 400, axis=1)
    assert rcx.sparse_mean(X, 0.1, 2).certificate.verify(X)


def test_a_wider_budget_keeps_the_first_runs_history():
    X = drawn(n=200, d=10).X
    result = rcx.sparse_mean(X, 0.1, 4, sigma=0.3, assume="bounded", method="cutting_plane")
    assert [step.removed < 1e-9 for step in result.history].count(True) == 2


def test_a_certificate_fails_on_other_data_and_with_a_smaller_claim():
    data = drawn()
    certificate = rcx.sparse_mean(data.X, 0.1, 4).certificate
    assert not certificate.verify(data.X * 3 - 2 * certificate.weights @ data.X)
    assert not replace(certificate, error_bound=certificate.error_bound / 2).verify(data.X)
    assert not replace(certificate, mean=np.roll(certificate.mean, 1)).verify(data.X)


def test_a_sigma_that_is_too_small_is_refuted():
    result = rcx.sparse_mean(drawn().X, 0.1, 4, sigma=0.3)
    assert (result.status, result.certificate.error_bound) == ("above_threshold", np.inf)


@pytest.mark.parametrize("method", ["auto", "filter"])
def test_each_column_may_have_its_own_units(method):
    X, units = drawn().X, np.geomspace(1e-8, 1e8, 60)
    plain, scaled = (rcx.sparse_mean(rows, 0.1, 4, method=method) for rows in (X, X * units))
    assert scaled.value / units == pytest.approx(plain.value, abs=1e-3)
    assert scaled.certificate.verify(X * units)


def test_correlated_inliers_are_certified_with_no_sigma():
    data = drawn("none", n=1000)
    X = data.X + np.outer(np.random.default_rng(0).normal(0, 2, 1000), np.arange(60) % 10 == 0)
    result = rcx.sparse_mean(X, 0.1, 4)
    assert result.status == "certified"
    assert result.value == pytest.approx(np.where(result.value, X.mean(axis=0), 0), abs=0.06)


@pytest.mark.parametrize("sigma", [1.0, None])
@pytest.mark.parametrize("method", ROBUST)
def test_rows_at_1e300_are_outliers(method, sigma):
    data = drawn("none", n=200, d=20)
    data.X[:5], data.X[5, 3] = 1e300, -1e300
    before = data.X.copy()
    result = rcx.sparse_mean(data.X, 0.1, 4, sigma=sigma, method=method)
    assert error(result, data) < 0.35
    assert np.array_equal(data.X, before)


@pytest.mark.parametrize("method", SPARSE_MEAN_METHODS)
def test_equal_rows_give_their_largest_entries(method):
    result = rcx.sparse_mean(np.tile([0.0, 3, 0, -2], (9, 1)), 0.1, 2, method=method)
    assert result.value == pytest.approx([0, 3, 0, -2])


@settings(max_examples=60)
@given(
    shape=st.tuples(st.integers(1, 12), st.integers(1, 6)),
    k=st.integers(1, 7),
    eps=st.sampled_from([0, 0.1, 0.45]),
    sigma=st.sampled_from([None, 1.0]),
    method=st.sampled_from(ROBUST),
    pca_method=st.sampled_from(sorted(SPARSE_PCA_METHODS)),
    seed=st.integers(0, 999),
)
def test_tiny_tied_tables_get_an_answer(shape, k, eps, sigma, method, pca_method, seed):
    X = np.random.default_rng(seed).integers(-1, 3, shape)
    result = rcx.sparse_mean(X, eps, k, sigma=sigma, method=method)
    assert np.count_nonzero(result.value) <= k
    assert np.abs(result.value).max() <= 2 + 1e-9
    assert result.status != "certified" or result.certificate.verify(X)
    assert np.linalg.norm(rcx.sparse_pca(X, eps, k, method=pca_method).value) == pytest.approx(1)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"k": 0}, "k must"),
        ({"eps": 0.5}, "eps"),
        ({"assume": "bounded"}, "needs sigma"),
        ({"method": "filtre"}, "Did you mean 'filter'"),
        ({"method": "filter", "removal": "all"}, "removal"),
        ({"solver": "SCS"}, "auto option"),
    ],
)
def test_bad_input_is_named(change, message):
    with pytest.raises(rcx.InputError, match=message):
        rcx.sparse_mean(np.eye(5), **{"eps": 0.1, "k": 2} | change)


@pytest.mark.parametrize("overlap", [0.0, 0.5])
def test_sparse_pca_ignores_a_stronger_decoy(overlap):
    data = contaminated(
        "spiked", n=1500, d=60, k=6, eps=0.1, attack="decoy_spike", excess=40.0, overlap=overlap
    )
    spike = data.law.spike
    assert rcx.sparse_pca(1e9 + 1e3 * data.X, 0.1, 6).value @ spike > 0.98
    for method in ("truncated_power", "sdp"):
        assert rcx.sparse_pca(data.X, 0.1, 6, method=method).value @ spike < 0.7
        assert rcx.sparse_pca(data.X[data.is_inlier], 0, 6, method=method).value @ spike > 0.98


@pytest.mark.parametrize("method", ["auto", "filter"])
@pytest.mark.parametrize(("share", "noise"), [(0.03, 0), (0.2, 1e-4)])
def test_centred_columns_with_a_sharp_peak_do_not_crowd_out_the_signal(method, share, noise):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((2000, 30))
    X[:, :3] = (rng.random((2000, 3)) < share) - share + noise * X[:, :3]
    X[:, -2:] += 1
    result = rcx.sparse_mean(X, 0.1, 2, method=method)
    np.testing.assert_allclose(result.value[-2:], 1, atol=0.1)


@pytest.mark.parametrize("outlier", [7.5, 10, -100, 1e300])
def test_a_constant_entry_survives_outliers_in_its_column(outlier):
    X = np.random.default_rng(0).standard_normal((1000, 20))
    X[:, 0], X[:100, 0] = 7, outlier
    assert rcx.sparse_mean(X, 0.1, 1).value[0] == pytest.approx(7)


def test_a_near_cluster_is_found_by_its_short_rows():
    X = np.random.default_rng(0).standard_normal((600, 60))
    X[:60] *= 0.4
    X[:, :3] += 1
    X[:60, 0] += 1.6
    assert rcx.sparse_mean(X, 0.1, 3).weights[:60].sum() < 0.01
