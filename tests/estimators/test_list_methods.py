"""The book's list decoders, each against its guarantee or an independent statement."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import linprog

import robustcvx as rcx
from robustcvx.datasets import contaminated
from robustcvx.estimators.lists import (
    orthonormal_lift,
    reduce_list,
    sos_test,
    support_problem,
    variance_test,
)
from robustcvx.estimators.lists.multifilter import basic_multifilter
from robustcvx.estimators.lists.pairs import filtered_graph
from robustcvx.estimators.lists.quadratic_pairs import worst_quadratic
from robustcvx.estimators.lists.reduction import _has_support
from robustcvx.estimators.lists.sift import wide_subspace

METHODS = ["multifilter", "sift", "pair_variance", "pair_sos"]


def minority(attack, **options):
    options = {"n": 1000, "d": 5, "eps": 0.8} | options
    return contaminated(attack=attack, contamination="majority", **options)


@pytest.mark.parametrize(
    ("method", "d", "bound"),
    [
        ("multifilter", 60, 1.5),
        ("sift", 60, 1.5),
        ("pair_variance", 12, 0.6),
        ("pair_sos", 12, 0.6),
    ],
)
@pytest.mark.parametrize(
    ("attack", "options"),
    [
        ("decoys", {"distance": 30.0, "noise": 0.2, "noise_spread": 50.0}),
        ("decoys", {"distance": 1e12}),
        ("smear", {"width": 6.0}),
        ("many_scales", {"farthest": 1e290}),
    ],
)
def test_error_is_a_small_multiple_of_the_root_of_one_over_alpha(method, d, bound, attack, options):
    data, bound = minority(attack, n=2000, d=d, **options), bound / np.sqrt(0.2)
    few = {"rows": 200} if method.startswith("pair") else {}
    found = rcx.list_decode(data.X * 1e8, 0.2, sigma=1e8, method=method, **few)
    error = np.hypot.reduce(found.value / 1e8 - data.mean, axis=1).min()
    assert len(found.value) <= 10
    assert error <= min(bound, found.certificate.error_bound / 1e8)
    assert np.hypot.reduce(data.X - data.mean, axis=1).min() > bound  # no list of rows would pass


@pytest.mark.parametrize("method", METHODS)
def test_equal_rows_are_fitted_and_sigma_is_required(method):
    for n in (1, 3):
        found = rcx.list_decode(np.ones((n, 2)), 0.5, sigma=1.0, method=method)
        assert found.value.tolist() == [[1, 1]]
    with pytest.raises(rcx.InputError, match="needs sigma"):
        rcx.list_decode(np.ones((3, 2)), 0.5, method=method)
    with pytest.raises(rcx.InputError, match="Raise sigma"):
        rcx.list_decode(np.eye(20), 0.5, sigma=1e-9, method=method)


@settings(max_examples=30, deadline=None, derandomize=True)
@given(st.integers(0, 1000), st.floats(15, 200))
def test_a_split_keeps_every_short_interval_whole_and_the_squared_sizes_down(seed, length):
    rng = np.random.default_rng(seed)
    values = rng.uniform(0, length, 400)
    left, right = basic_multifilter(values, 40, 4.0, 3.0, rng)
    assert left.sum() ** 2 + right.sum() ** 2 <= 400**2
    assert values[~left].min() - values[~right].max() >= 4


def test_sift_filters_wide_noise_down_to_a_subspace_near_the_mean():
    data = minority("background", d=40, spread=30.0, distance=100.0)
    point, axes = wide_subspace(data.X, 0.2)
    miss = data.mean - point
    assert axes.shape[1] <= 4 / 0.2
    assert np.linalg.norm(miss - axes @ (axes.T @ miss)) < 2 / np.sqrt(0.2)


@settings(max_examples=15, deadline=None, derandomize=True)
@given(st.integers(0, 1000), st.floats(0.05, 0.3))
def test_support_agrees_with_the_lp_that_has_a_weight_for_every_row(seed, density):
    beyond = np.random.default_rng(seed).random((100, 10)) < density
    full = -linprog(-np.ones(100), beyond.T * 1.0, np.full(10, 0.03), bounds=(0, 1 / 30)).fun
    assert support_problem(beyond, 0.3).solve("CLARABEL") == pytest.approx(full, abs=1e-6)
    assert _has_support(beyond, 0.3) == (full >= 1 - 1e-6)


def test_reduction_keeps_one_candidate_a_cluster_and_none_between():
    X = np.random.default_rng(0).standard_normal((600, 2))
    X[:300, 0] += 40
    candidates = [[20, 0], [0, 0], [1, 0], [40, 1], [40, 0], [0, 30]]
    assert reduce_list(X, candidates, 0.5, radius=3.5).tolist() == [[0, 0], [40, 1]]


def test_the_lift_is_orthonormal_under_gaussian_quadrature():
    nodes, weights = np.polynomial.hermite_e.hermegauss(5)
    lifted = orthonormal_lift(np.stack(np.meshgrid(nodes, nodes), -1).reshape(-1, 2), 3)
    mass = np.outer(weights, weights).ravel() / weights.sum() ** 2
    assert lifted.T * mass @ lifted == pytest.approx(np.eye(10), abs=1e-10)


@pytest.mark.parametrize("test", [variance_test, sos_test])
def test_the_graph_has_bounded_moments_and_most_of_the_inliers_pairs(test):
    data = minority("decoys", n=200, d=2)
    graph = filtered_graph(data.X, 0.2, test(4, None), np.random.default_rng(0))
    angles = np.linspace(0, np.pi, 90)
    along = (data.X[:, None] - data.X)[graph] @ [np.cos(angles), np.sin(angles)]
    assert (along**4).sum(axis=0).max() <= 2.02 * 12 * 200**2  # E (G - G')⁴ = 12
    assert graph[np.ix_(data.is_inlier, data.is_inlier)].mean() > 0.5


def test_the_worst_quadratic_is_that_of_the_lifted_pairs():
    rng = np.random.default_rng(0)
    X = rng.exponential(size=(30, 4)) + 1e3
    first, second = (rows[::2] for rows in np.triu_indices(30, 1))
    lifted = orthonormal_lift((X[first] - X[second]) / 2**0.5, 2)
    expected = (lifted @ np.linalg.eigh(lifted.T @ lifted)[1][:, -1]) ** 2
    assert worst_quadratic(X, first, second, np.inf, rng) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize(("method", "d"), [("pair_variance", 40), ("pair_sos", 10)])
def test_fourth_moments_find_a_mean_among_decoys_and_variances_do_not(method, d):
    data = minority("decoys", n=3000, d=d, eps=0.9)
    second, fourth = (
        rcx.list_decode(data.X, 0.1, sigma=1.0, method=method, degree=t).value for t in (2, 4)
    )
    assert np.linalg.norm(fourth - data.mean, axis=1).min() < 1.8
    assert np.linalg.norm(second - data.mean, axis=1).min() > 3


@pytest.mark.parametrize(("d", "alpha"), [(100, 0.9), (200, 0.5)])
def test_pairs_of_far_fewer_than_d_squared_rows_still_find_the_mean(d, alpha):
    data = minority("decoys", d=d, eps=1 - alpha, distance=30.0)
    found = rcx.list_decode(data.X, alpha, sigma=1.0, method="pair_variance").value
    sampling_error = np.sqrt(d / (300 * alpha))
    assert np.linalg.norm(found - data.mean, axis=1).min() < 1.5 * sampling_error


@pytest.mark.parametrize(("d", "options"), [(21, {}), (10, {"degree": 6}), (20, {"rows": 700})])
def test_pair_filters_refuse_sizes_past_their_limits(d, options):
    with pytest.raises(rcx.TooLargeError, match="limit"):
        rcx.list_decode(np.zeros((700, d)), 0.2, sigma=1.0, method="pair_sos", **options)
