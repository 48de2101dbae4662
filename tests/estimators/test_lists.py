"""The default list decoder, and its certificate."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import robustcvx as rcx
from robustcvx.datasets import contaminated
from robustcvx.estimators.lists.result import cover_radius


def minority(attack="decoys", *, n=3000, d=20, alpha=0.1, **options):
    return contaminated(n=n, d=d, eps=1 - alpha, contamination="majority", attack=attack, **options)


def error(candidates, mean):
    return np.hypot.reduce(candidates - mean, axis=1, initial=0.0).min()


@pytest.mark.parametrize(
    ("options", "sigma"),
    [
        ({"noise": 0.3}, 1.0),
        ({"noise": 0.3, "spread": 0.0, "distance": 6.0}, None),
        ({"noise": 0.3, "spread": 0.0, "distance": 6.0}, 1.0),
        ({"count": 2, "spread": 2.0, "distance": 15.0}, None),
        ({"d": 2, "noise": 0.2, "noise_spread": 20.0}, None),
        ({"attack": "background"}, 1.0),
        ({"attack": "many_scales", "nearest": 8.0, "farthest": 1e300}, None),
    ],
    ids=str,
)
def test_a_candidate_is_about_as_good_as_the_inliers_own_mean(options, sigma):
    data = minority(**options)
    found = rcx.list_decode(data.X, 0.1, sigma=sigma).value
    assert len(found) <= 20
    assert error(found, data.X[data.is_inlier].mean(axis=0)) < 0.25


@pytest.mark.parametrize("sigma", [None, 1.0])
@pytest.mark.parametrize("attack", ["smear", "hidden_bump"])
def test_hard_cases_cost_less_than_the_root_of_one_over_alpha(attack, sigma):
    data = minority(attack)
    assert error(rcx.list_decode(data.X, 0.1, sigma=sigma).value, data.mean) < 0.1**-0.5


@pytest.mark.parametrize("is_known", [False, True])
def test_units_change_nothing(is_known):
    X = minority(noise=0.2, n=500, d=8, alpha=0.25).X
    plain = rcx.list_decode(X, 0.25, sigma=1.0 if is_known else None).value
    for unit, shift in [(1e8, 0), (1, 1e9), (1e-200, 0)]:
        moved = rcx.list_decode(X * unit + shift, 0.25, sigma=unit if is_known else None).value
        np.testing.assert_allclose((moved - shift) / unit, plain, atol=1e-3)


@pytest.mark.parametrize("far", [3, 600])
def test_rows_at_the_largest_floats_are_outliers(far):
    data = minority(d=5, n=900, alpha=0.25)
    rows = np.flatnonzero(~data.is_inlier)[:far]
    data.X[rows] = np.random.default_rng(0).uniform(-1, 1, (far, 5)) * 1e300
    for sigma in (None, 1.0):
        assert error(rcx.list_decode(data.X, 0.25, sigma=sigma).value, data.mean) < 0.35


def test_equal_rows_and_constant_columns_are_fitted_exactly():
    assert rcx.list_decode(np.zeros((3, 2)), 0.5).value.tolist() == [[0, 0]]
    assert rcx.list_decode(np.full((50, 2), 0.1), 0.2).value.tolist() == [[0.1, 0.1]]
    assert rcx.list_decode([3.0] * 7 + [1, 8, 20], 0.6).value[0] == 3
    data = minority(d=6)
    found = rcx.list_decode(np.column_stack([data.X, np.full(3000, 7.0)]), 0.1).value
    assert (found[:, -1] == 7).all()
    assert error(found[:, :-1], data.mean) < 0.35


@settings(max_examples=40, deadline=None, derandomize=True)
@given(
    n=st.integers(1, 40),
    d=st.integers(1, 40),
    alpha=st.floats(0.01, 1),
    sigma=st.sampled_from([None, 1.0]),
    step=st.sampled_from([1e-9, 1.0, 4.0]),
)
def test_any_small_table_gets_a_short_finite_list(n, d, alpha, sigma, step):
    X = step * np.round(np.random.default_rng(n * d).standard_normal((n, d)) / step)
    X.flags.writeable = False
    found = rcx.list_decode(X, alpha, sigma=sigma)
    assert 1 <= len(found.value) <= 2 / alpha + 1e-6
    assert np.isfinite(found.value).all()
    assert found.shares.sum() == pytest.approx(1)


def test_certificate_holds_for_every_cluster_and_fails_for_a_list_without_one():
    data = minority()
    found = rcx.list_decode(data.X, 0.1, sigma=1.0)
    proof = found.certificate
    assert found.status == "certified"
    assert proof.verify(data.X)
    assert error(found.value, data.mean) <= proof.error_bound < 3 / np.sqrt(0.1)
    data.X[data.is_inlier] += 100
    assert not proof.verify(data.X)
    assert not replace(proof, value=proof.value / 2).verify(minority().X)


@pytest.mark.parametrize(("d", "spread"), [(2, 300.0), (20, 30.0), (100, 4.0)])
def test_wide_noise_is_certified_unless_it_hides_a_cluster_that_the_list_lacks(d, spread):
    data = minority("background", d=d, spread=spread)
    proof = rcx.list_decode(data.X, 0.1, sigma=1.0).certificate
    assert proof.verify(data.X)
    assert error(proof.candidates, data.mean) <= proof.error_bound
    data.X[np.flatnonzero(~data.is_inlier)[::9]] = data.X[data.is_inlier] + 50 * spread
    assert not proof.verify(data.X)


@settings(max_examples=30, deadline=None, derandomize=True)
@given(st.integers(1, 30), st.floats(0.05, 0.9), st.floats(1, 100), st.integers(0, 99))
def test_the_cover_radius_holds_for_any_list(d, alpha, spread, seed):
    rng, m = np.random.default_rng(seed), int(np.ceil(alpha * 1200))
    X = spread * rng.standard_normal((1200, d))
    inliers = rng.standard_normal((m, d)) * np.where(rng.random((m, 1)) < 0.2, spread, 1)
    X[rng.permutation(1200)[:m]] = inliers
    deviation = np.linalg.norm(inliers - inliers.mean(axis=0), 2) / m**0.5
    candidates = spread * rng.standard_normal((3, d)) * 10 ** rng.uniform(-2, 2)
    bound = cover_radius(X, candidates, alpha, deviation)
    assert error(candidates, inliers.mean(axis=0)) <= bound


def test_status_says_when_nothing_is_proved():
    X = minority("none", alpha=1.0).X
    assert rcx.list_decode(X, 0.5, sigma=0.01).status == "above_threshold"
    assert "Give sigma" in rcx.list_decode(X, 0.1).message


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"alpha": 0}, "alpha"),
        ({"alpha": 1.5}, "alpha"),
        ({"X": np.zeros((2000, 1)), "alpha": 1e-4}, "limit is 1,000"),
        ({"assume": "bounded"}, "needs sigma"),
        ({"method": "aut"}, "Did you mean"),
        ({"degree": 4}, "Unknown auto option"),
        ({"X": [[1.0], [np.nan]]}, "rows 1"),
    ],
)
def test_bad_input_names_its_cause(arguments, cause):
    with pytest.raises(rcx.InputError, match=cause):
        rcx.list_decode(**{"X": np.eye(3), "alpha": 0.5} | arguments)
