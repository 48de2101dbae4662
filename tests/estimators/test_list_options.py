"""A relaxation or a driver of one's own, in list decoding and mixtures."""

import cvxpy as cp
import numpy as np
import pytest

import robustcvx as rcx
from robustcvx.estimators.lists import LIST_METHODS, sos_test
from robustcvx.relaxations import Moments, Spectral, TopK


@rcx.Relaxation
def one_entry(H, *, index):
    """It sees one coordinate and no other."""
    others = np.delete(np.arange(H.shape[0]), index)
    return [H >> 0, cp.trace(H) <= 1, cp.diag(H)[others] == 0]


def two_clusters(n=400):
    """At 0 and at 30 in column 0."""
    X = np.random.default_rng(0).standard_normal((n, 2))
    X[::2, 0] += 30
    return X


def decoded(X, **options):
    return rcx.list_decode(X, 0.45, sigma=1.0, **options)


def clustered(X, **options):
    return rcx.cluster_mixture(X, 2, 0.1, sigma=1.0, **options)


def miss(found):
    """The distance from the worse served cluster to its nearest centre."""
    return np.linalg.norm(found.value[:, None] - [[0, 0], [30, 0]], axis=2).min(axis=0).max()


# pair_variance's features are the monomials 1, x, y at degree 2.
WITH_AN_ORACLE = [
    (decoded, {"method": "multifilter"}, 0),
    (decoded, {"method": "pair_sos"}, 0),
    (decoded, {"method": "pair_variance", "degree": 2}, 1),
    (clustered, {"method": "list_decoding"}, 0),
    (clustered, {"method": "pair_filter", "sos": True}, 0),
    (clustered, {"method": "pair_filter", "degree": 2}, 1),
]
WITH_A_ROBUST_MEAN = [
    (decoded, {"method": "auto"}),
    (clustered, {"method": "auto"}),
    (clustered, {"method": "list_decoding", "decoder": "sift"}),
    (clustered, {"method": "list_decoding", "decoder": "auto"}),
    (clustered, {"method": "pseudo_expectation", "rows": 16}),
]


@pytest.mark.parametrize(("call", "options", "index"), WITH_AN_ORACLE)
def test_an_oracle_separates_clusters_only_where_its_set_looks(call, options, index):
    X = two_clusters(120)
    assert miss(call(X, relaxation=one_entry(index=index), **options)) < 2
    assert miss(call(X, relaxation=one_entry(index=index + 1), **options)) > 4


@pytest.mark.parametrize(
    ("method", "relaxation"),
    [("multifilter", Spectral()), ("pair_variance", Spectral()), ("pair_sos", Moments(4))],
)
def test_naming_the_default_set_changes_nothing(method, relaxation):
    X = two_clusters(120)
    named = decoded(X, method=method, relaxation=relaxation)
    assert (named.value == decoded(X, method=method).value).all()


@pytest.mark.parametrize("relaxation", [Moments(4), TopK(k=2)], ids=repr)
def test_the_multifilter_takes_witnesses_of_any_degree_and_rank(relaxation):
    assert miss(decoded(two_clusters(), method="multifilter", relaxation=relaxation)) < 0.5


def test_a_sets_gaussian_value_is_its_mean_score_on_gaussian_rows():
    class Squares(rcx.Relaxation):
        degree, constraints, maximize = 4, Spectral.constraints, Spectral.maximize

        def lift(self, centered):
            return centered**2

    # E g⁴ = 3 and E g⁶ = 15, and the top eigenvalue of [[3, 1], [1, 3]] is 4.
    for relaxation, value in [(Moments(6), 15), (TopK(k=2), 2), (Squares(), 4)]:
        assert sos_test(4, relaxation).gaussian_value(40_000, 2) == pytest.approx(value, rel=0.1)


@pytest.mark.parametrize(
    ("call", "options"), [*WITH_A_ROBUST_MEAN, (clustered, {"method": "pair_filter", "rows": 60})]
)
def test_a_driver_sets_the_centres(call, options):
    def drop_the_highest(search):
        heights = search.rows[:, 1]
        return 1.0 * (heights < np.quantile(heights, 0.85))

    X = two_clusters()
    plain, driven = (call(X, mean_method=m, **options) for m in ("sample_mean", drop_the_highest))
    # Without its top 15%, a standard Gaussian has mean -φ(1.036) / 0.85.
    assert (driven.value - plain.value)[:2, 1] == pytest.approx([-0.274] * 2, abs=0.06)


@pytest.mark.parametrize(("call", "options"), WITH_A_ROBUST_MEAN)
def test_a_robust_mean_gets_the_relaxation(call, options):
    seen, relaxation = [], TopK(k=2)

    def driver(search):
        seen.append(search.relaxation)
        return np.ones(len(search.rows))

    call(two_clusters(), mean_method=driver, relaxation=relaxation, **options)
    assert len(seen) >= 2
    assert all(found is relaxation for found in seen)


def test_the_filter_cleans_a_cluster_only_where_its_set_looks(monkeypatch):
    monkeypatch.setitem(LIST_METHODS, "fixed", lambda problem: np.array([[0.0, 0], [30, 0]]))
    X = two_clusters(2000)
    X[:150, 1] = 3
    options = {"method": "list_decoding", "decoder": "fixed"}
    blind, seeing = (clustered(X, relaxation=one_entry(index=j), **options) for j in (0, 1))
    assert blind.value[:, 1].mean() == pytest.approx(X[:, 1].mean(), abs=0.03)
    assert seeing.value[:, 1].mean() < 0.6 * X[:, 1].mean()


def test_a_mean_with_no_weights_keeps_its_cluster_whole():
    X = two_clusters()
    found = clustered(X, mean_method="coordinate_median")
    medians = [np.median(X[rows], axis=0) for rows in found.members]
    np.testing.assert_allclose(found.value, medians)
    assert found.weights == pytest.approx(np.full(400, 1 / 400))
    assert found.status == "uncertified"


@pytest.mark.parametrize(
    ("call", "options", "cause"),
    [
        (decoded, {"mean_method": "filtr"}, "Unknown mean_method.*filter"),
        (decoded, {"method": "multifilter", "relaxation": "spectral"}, "must be a robustcvx"),
        (decoded, {"method": "pair_variance", "relaxation": Moments(4)}, "pair_sos"),
        (decoded, {"method": "pair_sos", "relaxation": Moments(whiten=True)}, "ignores scale"),
        (decoded, {"method": "pair_sos", "relaxation": Moments(4), "degree": 6}, "its own"),
        (clustered, {"method": "pair_filter", "rounding": "near"}, "Unknown rounding"),
        (clustered, {"mean_method": "sample_mean", "relaxation": Spectral()}, "relaxation"),
        (lambda X: rcx.cluster_mixture(X, 2, method="list_decoding"), {}, "decoder='auto'"),
    ],
)
def test_an_option_that_cannot_be_used_names_its_cause(call, options, cause):
    with pytest.raises(rcx.InputError, match=cause):
        call(two_clusters(40), **options)
