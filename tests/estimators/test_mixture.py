"""Clustering a mixture with outliers."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.datasets import load_iris
from sklearn.metrics import adjusted_rand_score

import robustcvx as rcx
from robustcvx.datasets import contaminated
from robustcvx.estimators.lists import LIST_METHODS
from robustcvx.estimators.mixture.memberships import shared_cluster


def mixture(attack="background", *, n=2000, d=20, components=10, eps=0.05, **options):
    return contaminated(
        "mixture", n=n, d=d, components=components, eps=eps, attack=attack, **options
    )


def agreement(found, data):
    return adjusted_rand_score(data.law.labels, found.labels[data.is_inlier])


@pytest.mark.parametrize(
    ("options", "sigma"),
    [
        ({}, 1.0),
        ({"d": 2, "spread": 20.0}, None),
        ({"imbalance": 15.0}, None),
        ({"attack": "point_mass", "distance": 30.0, "imbalance": 10.0}, 1.0),
        ({"attack": "many_scales", "farthest": 1e300}, None),
    ],
    ids=str,
)
def test_inliers_are_clustered_right(options, sigma):
    data = mixture(**options)
    found = rcx.cluster_mixture(data.X, 10, 0.05, sigma=sigma)
    assert agreement(found, data) > 0.985
    gaps = np.linalg.norm(found.value[:, None] - data.law.centers, axis=2)
    assert gaps.min(axis=0).max() < 1.3
    assert found.weights[~data.is_inlier].sum() < 0.03


@pytest.mark.parametrize(("unit", "shift"), [(1e-8, 0), (1e8, 0), (1, 1e9)])
def test_units_change_nothing(unit, shift):
    X = mixture(n=1000, components=4).X
    plain, moved = (rcx.cluster_mixture(rows, 4, 0.05) for rows in (X, X * unit + shift))
    np.testing.assert_allclose((moved.value - shift) / unit, plain.value, atol=1e-3)
    assert (moved.labels == plain.labels).all()


def test_a_few_far_rows_take_no_cluster_even_with_no_eps():
    data = mixture("point_mass", distance=1e300, eps=0.002, components=3)
    assert agreement(rcx.cluster_mixture(data.X, 3), data) > 0.99


@pytest.mark.parametrize("far", [1e6, 1e300])
def test_far_rows_take_no_cluster_from_overlapping_components(far):
    labels = np.arange(1000) % 2
    X = np.random.default_rng(0).standard_normal((1000, 3)) + np.outer(labels, [2.2, 0, 0])
    X[:5] += far
    found = rcx.cluster_mixture(X, 2, 0.02)
    assert np.sort(found.value[:, 0]) == pytest.approx([0, 2.2], abs=0.4)
    assert not found.weights[:5].any()


@pytest.mark.parametrize("eps", [0, 0.05])
def test_iris_is_clustered_about_as_well_as_by_k_means(eps):
    X, species = load_iris(return_X_y=True)
    ours, theirs = (rcx.cluster_mixture(X, 3, eps, method=m).labels for m in ("auto", "k_means"))
    assert adjusted_rand_score(species, ours) > adjusted_rand_score(species, theirs) - 0.03


def test_a_small_separate_component_keeps_its_cluster():
    X = np.random.default_rng(0).standard_normal((1000, 3)) * [3, 1, 1]
    X[:50, 1] += 12
    assert np.bincount(rcx.cluster_mixture(X, 2, 0.1).labels).tolist() == [950, 50]


def test_components_may_differ_in_scale_and_shape():
    rng, labels = np.random.default_rng(0), np.arange(3000) % 3
    X = rng.standard_normal((3000, 4)) * np.array([[0.1] * 4, [3] * 4, [4, 1, 1, 0.5]])[labels]
    X[:, 1] += 25 * labels
    assert adjusted_rand_score(labels, rcx.cluster_mixture(X, 3).labels) > 0.99


@pytest.mark.parametrize(
    "options",
    [
        {"method": "list_decoding"},
        {"method": "list_decoding", "decoder": "auto", "rounding": "auto", "mean_method": "auto"},
        {"method": "list_decoding", "decoder": "sift"},
        {"method": "pair_filter"},
        {"method": "pair_filter", "sos": True, "degree": 6},
        {"method": "pseudo_expectation", "rows": 36},
    ],
    ids=str,
)
def test_the_books_methods_cluster_beside_far_rows(options):
    data = mixture("many_scales", n=600, d=3, components=3, separation=10.0, farthest=1e300)
    found = rcx.cluster_mixture(data.X * 1e-8, 3, 0.05, sigma=1e-8, **options)
    assert agreement(found, data) > 0.99


@pytest.fixture
def random_rows(monkeypatch):
    """A decoder that does no work."""
    monkeypatch.setitem(LIST_METHODS, "rows", lambda problem: problem.rng.choice(problem.X, 30))
    return {"method": "list_decoding", "decoder": "rows"}


@pytest.mark.parametrize(
    ("options", "d", "separation", "least"),
    [
        ({"method": "list_decoding"}, 200, 8.0, 0.99),
        ({"method": "list_decoding", "decoder": "sift"}, 200, 8.0, 0.99),
        ({"method": "pair_filter"}, 20, 6.0, 0.95),
        ({"method": "pair_filter", "sos": True}, 20, 6.0, 0.95),
    ],
    ids=str,
)
def test_the_books_methods_succeed_where_random_rows_fail(
    options, d, separation, least, random_rows
):
    data = mixture(d=d, components=3, separation=separation, spread=30.0)
    found, control = (
        agreement(rcx.cluster_mixture(data.X, 3, 0.05, sigma=1.0, **given), data)
        for given in (options, random_rows)
    )
    assert control < least < found


def test_the_full_program_gives_the_only_partition_that_is_feasible():
    x = np.array([0.0, 20.0, 1.0, 21.2, -0.8, 19.5])
    pairs, is_low = (x[:, None] - x)[:, :, None] / 2**0.5, x < 10
    together = shared_cluster(pairs, 2, 4, np.random.default_rng(0))
    assert together == pytest.approx(1.0 * (is_low[:, None] == is_low), abs=0.05)


def test_the_full_program_clusters_and_refuses_what_it_cannot():
    data = mixture(n=200, d=2, components=2)
    options = {"method": "pseudo_expectation", "full": True}
    assert (
        agreement(rcx.cluster_mixture(data.X, 2, 0.05, sigma=1.0, rows=6, **options), data) > 0.97
    )
    with pytest.raises(rcx.InputError, match="Raise sigma"):
        rcx.cluster_mixture(data.X, 2, sigma=1e-3, rows=4, **options)
    with pytest.raises(rcx.TooLargeError, match="limit is 10"):
        rcx.cluster_mixture(data.X, 2, sigma=1.0, rows=11, **options)


def test_fourth_moments_of_pairs_separate_what_variances_do_not():
    data = mixture(n=1200, d=10, components=8, eps=0.02)
    second, fourth = (
        agreement(
            rcx.cluster_mixture(data.X, 8, 0.02, sigma=1.0, method="pair_filter", degree=t), data
        )
        for t in (2, 4)
    )
    assert second < 0.9 < 0.99 < fourth


def test_the_pseudo_expectation_gains_from_fourth_moments_and_needs_its_program(monkeypatch):
    data = mixture(n=1200, d=4, components=4, separation=6.0, eps=0.02, rng=2)
    options = {"sigma": 1.0, "method": "pseudo_expectation", "rows": 40}
    second, fourth = (
        agreement(rcx.cluster_mixture(data.X, 4, 0.02, degree=t, **options), data) for t in (2, 4)
    )
    assert second < 0.8 < 0.95 < fourth
    solve = "robustcvx.estimators.mixture.pseudo_expectation._joint_memberships"
    monkeypatch.setattr(solve, lambda *program: np.eye(40))
    assert agreement(rcx.cluster_mixture(data.X, 4, 0.02, **options), data) < 0.8


def test_a_bad_list_is_repaired_only_on_request(monkeypatch):
    monkeypatch.setitem(LIST_METHODS, "mean", lambda problem: problem.X.mean(axis=0)[None])
    data = mixture("none", n=400, d=3, components=2)
    options = {"sigma": 1.0, "method": "list_decoding", "decoder": "mean"}
    plain = rcx.cluster_mixture(data.X, 2, **options)
    assert agreement(plain, data) < 0.1
    assert plain.status == "above_threshold"
    assert agreement(rcx.cluster_mixture(data.X, 2, rounding="auto", **options), data) > 0.95


def test_a_candidate_among_outliers_takes_no_cluster(monkeypatch):
    data = mixture("point_mass", distance=1e3, components=3)
    listed = np.vstack([data.X[~data.is_inlier][0], data.law.centers, data.law.centers + 0.1])
    monkeypatch.setitem(LIST_METHODS, "fixed", lambda problem: listed)
    found = rcx.cluster_mixture(data.X, 3, 0.05, sigma=1.0, method="list_decoding", decoder="fixed")
    assert agreement(found, data) > 0.99
    assert not found.weights[~data.is_inlier].any()


@pytest.mark.parametrize("method", ["list_decoding", "pair_filter", "pseudo_expectation"])
def test_the_books_methods_take_their_centres_from_the_filter(method):
    data = mixture(n=300, d=2, components=2, separation=12.0, spread=3.0)
    found = rcx.cluster_mixture(data.X, 2, 0.05, sigma=1.0, method=method)
    for rows, center in zip(found.members, found.value, strict=True):
        eps = 0.05 * 300 / len(rows)
        filtered = rcx.robust_mean(data.X[rows], eps, sigma=1.0, method="filter")
        assert center == pytest.approx(filtered.value)


@pytest.mark.parametrize("method", ["k_means", "em"])
def test_baselines_are_right_on_clean_data_and_lose_a_cluster_to_far_rows(method):
    for attack, is_right in [("none", True), ("many_scales", False)]:
        data = mixture(attack, n=300, d=3, components=3)
        assert (agreement(rcx.cluster_mixture(data.X, 3, method=method), data) > 0.99) == is_right


@pytest.mark.parametrize(
    ("method", "d", "k"),
    [("pseudo_expectation", 7, 2), ("pseudo_expectation", 2, 6), ("pair_filter", 201, 2)],
)
def test_sizes_past_the_stated_limits_are_refused(method, d, k):
    with pytest.raises(rcx.TooLargeError, match=f"{method}.*limit"):
        rcx.cluster_mixture(np.zeros((200, d)), k, sigma=1.0, method=method)


def test_many_clusters_are_found_and_too_many_are_refused():
    data = mixture(n=1500, d=4, components=30)
    assert agreement(rcx.cluster_mixture(data.X, 30, 0.05), data) > 0.98
    with pytest.raises(rcx.TooLargeError, match="limit is 1,000"):
        rcx.cluster_mixture(data.X, 1001)


def test_rows_that_the_sample_missed_are_labelled_and_far_ones_set_aside():
    data = mixture("none", n=20_000, d=3, components=2)
    data.X[[7, 4001]] = [[1e300], [-1e12]]
    found = rcx.cluster_mixture(data.X, 2)
    assert agreement(found, data) > 0.99
    assert not found.weights[[7, 4001]].any()


def test_too_few_clusters_are_reported():
    found = rcx.cluster_mixture(mixture("none", n=400, d=5, components=4).X, 2, sigma=1.0)
    assert found.status == "above_threshold"
    assert "n_clusters" in found.message


@settings(max_examples=20, deadline=None, derandomize=True)
@given(st.integers(1, 5), st.integers(0, 30), st.integers(1, 30), st.sampled_from([1e-9, 1, 100]))
def test_any_small_table_gets_the_clusters_asked_for(k, spare, d, step):
    X = step * np.round(np.random.default_rng(d).standard_normal((k + spare, d)) / step)
    found = rcx.cluster_mixture(X, k, 0.1)
    assert found.value.shape == (k, d)
    assert np.isfinite(found.value).all()
    assert set(found.labels) == set(range(k))


@pytest.mark.parametrize(("k", "eps", "cause"), [(0, 0, "whole"), (4, 0, "has 3"), (2, 0.5, "eps")])
def test_bad_input_names_its_cause(k, eps, cause):
    with pytest.raises(rcx.InputError, match=cause):
        rcx.cluster_mixture(np.eye(3), k, eps)
