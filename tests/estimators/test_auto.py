"""What the default does beyond the promises that all certifying methods share."""

import itertools
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from sklearn.datasets import load_digits

import robustcvx as rcx
from robustcvx.datasets import contaminated
from robustcvx.drivers.density.excess import Excess
from robustcvx.drivers.density.gaps import beyond_a_gap
from robustcvx.drivers.density.marginal import Marginal
from robustcvx.drivers.density.models import refutes_gaussian
from robustcvx.drivers.density.normality import misfit, normal_forms, pursued_threshold
from robustcvx.drivers.density.pursuit import pursue
from robustcvx.drivers.density.sample import WeightedSample
from tests.planted import planted

EMBEDDINGS = Path(__file__).parents[3] / "shared" / "data" / "embeddings"
FLOOR = stats.norm.ppf(1 / 1.8)
ATTACKS = [("cluster", r) for r in (1, 1.5, 2, 3, 6, 50)] + [("point", r) for r in (1, 1.5, 2, 6)]
ATTACKS += [("directions", 3), ("directions", 6), ("scales", 1)]


def error(X, eps=0.1, truth=0, statuses=("certified",), **knowledge):
    result = rcx.robust_mean(X, eps, **knowledge)
    assert result.status in statuses
    return np.linalg.norm(result.value - truth)


def test_with_sigma_known_it_stays_below_the_floor_and_far_below_on_average():
    errors = [error(planted(*attack, n=40_000), sigma=1.0) for attack in ATTACKS]
    assert max(errors) < FLOOR
    assert np.mean(errors) < 0.06


@pytest.mark.parametrize("attack", ATTACKS, ids=str)
def test_with_any_covariance_it_stays_below_the_floor(attack):
    assert error(planted(*attack, n=10_000, d=50) * np.geomspace(1, 0.1, 50)) < FLOOR


@pytest.mark.parametrize("sigma", [1.0, None])
def test_the_attack_that_attains_the_floor_gains_no_more(sigma):
    data = contaminated(n=40_000, d=10, eps=0.1, attack="indistinguishable")
    assert error(data.X, truth=data.mean, sigma=sigma) < FLOOR + 0.02


@pytest.mark.parametrize("sigma", [1.0, None])
@pytest.mark.parametrize("shape", [(50, 2), (100, 300), (5000, 30)])
def test_clean_data_costs_nothing_even_with_a_large_eps(sigma, shape):
    samples = np.random.default_rng(0).standard_normal((12, *shape))
    errors = [np.linalg.norm(rcx.robust_mean(X, 0.3, sigma=sigma).value) for X in samples]
    assert np.linalg.norm(errors) < 1.05 * np.linalg.norm(samples.mean(axis=1))


@pytest.mark.parametrize("sigma", [1.0, None])
@pytest.mark.parametrize(("share", "told"), [(0.45, 0.45), (0.02, 0.45)])
@pytest.mark.parametrize("attack", [("cluster", 5), ("point", 3), ("scales", 3)], ids=str)
def test_large_and_overstated_eps(sigma, share, told, attack):
    assert error(planted(*attack, n=6000, d=12, eps=share), told, sigma=sigma) < 0.13


@pytest.mark.parametrize("sigma", [1.0, None])
def test_more_columns_than_rows(sigma):
    X = planted("cluster", 20, n=200, d=500)
    assert error(X, truth=X[20:].mean(axis=0), sigma=sigma) < (0.1 if sigma else 0.4)  # of 1.6


def test_outliers_in_a_column_of_tiny_units_are_found():
    units = np.geomspace(1e6, 1e-6, 10)
    X = planted("clean", n=5000, d=10)
    X[:500, -1] += 6
    assert np.linalg.norm(rcx.robust_mean(X * units, 0.1).value / units) < 0.08


@pytest.mark.parametrize(
    "law",
    [
        {"inliers": "student_t"},
        {"inliers": "log_concave", "marginal": "exponential"},
        {"inliers": "pareto", "tail": 4},
        {"inliers": "bernoulli"},
    ],
    ids=lambda law: law["inliers"],
)
@pytest.mark.parametrize("attack", ["none", "shell"])
def test_the_inliers_own_shape_is_not_mistaken_for_an_attack(law, attack):
    data = contaminated(n=5000, d=25, eps=0.1, attack=attack, **law)
    oracle = np.linalg.norm(data.X[data.is_inlier].mean(axis=0) - data.mean)
    statuses = ("certified", "assumption_refuted")  # a law within eps of a Gaussian passes
    assert error(data.X, truth=data.mean, statuses=statuses) < 1.7 * oracle


@pytest.mark.parametrize("law", ["counts", "rounded"])
def test_a_large_near_group_among_inliers_that_are_not_gaussian(law):
    rng = np.random.default_rng(2)
    counts = rng.poisson(np.geomspace(0.05, 16, 12), (3000, 12))
    X = counts * 1.0 if law == "counts" else np.round(2 * rng.standard_normal((3000, 4)))
    spread, truth = X[:, -1].std(), X[1200:].mean(axis=0)
    X[:1200, -1] += 4.1 * spread
    assert error(X, 0.4, truth) < 0.25 * spread


@pytest.mark.parametrize("seed", range(6))
def test_categories_larger_than_eps_stay(seed):
    X = 1.0 * (np.random.default_rng(seed).random((4000, 3)) < 0.29)
    assert error(X, 0.25, X.mean(axis=0), ["assumption_refuted"]) < 0.02


@pytest.mark.parametrize("seed", [4, 17, 23])
def test_clean_ratings_are_not_peeled_into_a_gaussian(seed):
    rng = np.random.default_rng(seed)
    scores = 3 + 0.8 * rng.standard_normal((1500, 1)) + 0.7 * rng.standard_normal((1500, 8))
    X = np.clip(np.round(scores), 1, 5)
    assert np.mean(rcx.robust_mean(X, 0.1).weights < 0.5 / len(X)) < 0.015


def bias_left(X, inliers):
    truth = inliers.mean(axis=0)
    return np.linalg.norm(rcx.robust_mean(X, 0.1).value - truth) / np.linalg.norm(X.mean(0) - truth)


def test_one_digit_polluted_by_another():
    images, labels = load_digits(return_X_y=True)
    pairs = list(itertools.permutations([images[labels == digit] for digit in range(10)], 2))[::4]
    assert np.mean([bias_left(np.vstack([a, b[: len(a) // 9]]), a) for a, b in pairs]) < 0.4


@pytest.mark.skipif(not EMBEDDINGS.is_dir(), reason="the embeddings are not bundled")
def test_one_word_sense_polluted_by_another():
    data = contaminated("embeddings", folder=EMBEDDINGS, sense=2, eps=0.1, attack="other_class")
    assert bias_left(data.X, data.X[data.is_inlier]) < 0.4


@settings(max_examples=60)
@given(
    n=st.sampled_from([1, 2, 5, 30, 300]),
    d=st.sampled_from([1, 2, 9, 40]),
    eps=st.sampled_from([0, 0.05, 0.3, 0.49]),
    law=st.sampled_from(["standard_normal", "standard_cauchy", "poisson"]),
    tied=st.sampled_from([1, 0, 1e-25]),
    exponent=st.sampled_from([-150, 0, 150]),
    knowledge=st.sampled_from([{}, {"sigma": 1.0}, {"sigma": 1.0, "assume": "bounded"}]),
)
def test_the_status_is_honest_on_awkward_data(n, d, eps, law, tied, exponent, knowledge):
    X = getattr(np.random.default_rng(n + d), law)(size=(n, d)) * 10.0**exponent
    X[: int(0.6 * n)] *= tied
    X[n - int(eps * n / 2) :] = 1e300
    result = rcx.robust_mean(X, eps, **knowledge)
    assert np.abs(result.value).max() < 1e200
    has_weaker_bound = result.status == "assumption_refuted" and "sigma" in knowledge
    assert result.certificate.verify(X) == (result.status == "certified" or has_weaker_bound)


def test_row_order_does_not_matter():
    X = planted("cluster", 3, n=3000, d=6)
    forward, backward = rcx.robust_mean(X, 0.1), rcx.robust_mean(X[::-1], 0.1)
    np.testing.assert_allclose(forward.value, backward.value, atol=2e-3)


@pytest.mark.parametrize(("shape", "n"), [(1, 300), (2, 1000), (4, 3000)])
def test_a_skewed_law_does_not_pass_for_a_gaussian_with_outliers(shape, n):
    for seed in range(3):
        rng = np.random.default_rng(seed)
        X, noise = rng.standard_normal((n, 5)), rng.gamma(shape, size=(n, 3)) / shape**0.5
        assert np.abs(rcx.robust_mean(noise, 0.1).value - noise.mean(axis=0)).max() < 0.06
        assert abs(rcx.robust_regression(X, noise[:, 0], 0.1).intercept - noise[:, 0].mean()) < 0.06


class TestParts:
    @pytest.mark.parametrize("law", ["standard_normal", "exponential", "random", "poisson"])
    def test_one_hump_has_no_dip(self, law):
        options = {"lam": 9} if law == "poisson" else {}
        values = 1.0 * getattr(np.random.default_rng(0), law)(size=2000, **options)
        assert not beyond_a_gap(Marginal(values, np.ones(2000)), 0.45).any()

    def test_removal_follows_the_true_density_ratio(self):
        values = planted("clean", n=100_000, d=1)[:, 0]
        values[:10_000] += 3.5
        keep = Excess(values, np.ones_like(values), 0.1, 1.0).shares_to_keep()
        inlier, outlier = 0.9 * stats.norm.pdf(values), 0.1 * stats.norm.pdf(values, 3.5)
        assert np.abs(keep - inlier / (inlier + outlier)).mean() < 0.01

    @pytest.mark.parametrize("share", [0.01, 0.21, 0.5])
    def test_pursuit_finds_a_cluster_that_whitening_hides(self, share):
        X = planted("clean", n=10_000, d=20)
        X[: int(share * len(X)), 7] += 6
        Z = np.float32(np.linalg.qr(X - X.mean(axis=0))[0] * len(X) ** 0.5)
        assert np.abs(pursue(Z, np.ones(len(Z)))[:, 7]).max() > 0.98

    @pytest.mark.parametrize("shape", [(200, 16), (2000, 2), (2000, 60)])
    def test_pursuit_on_gaussian_rows_stays_below_its_threshold(self, shape):
        for X in np.random.default_rng(1).standard_normal((10, *shape)):
            Z, weights = np.float32(np.linalg.qr(X - X.mean(0))[0] * len(X) ** 0.5), np.ones(len(X))
            assert misfit(pursue(Z, weights) @ Z.T, weights).max() < pursued_threshold(shape[1])

    @pytest.mark.parametrize("k", [1, 5, 40])
    def test_a_forms_scores_follow_the_chi_square_law(self, k):
        scores = np.linspace(-2.5, 2.5, 20_000)
        values = -2 * stats.chi2.ppf(stats.norm.cdf(-scores), k)
        assert np.abs(normal_forms(values, np.full(k, -2.0)) - scores).max() < 0.1

    @settings(max_examples=60)
    @given(
        st.integers(0, 100),
        st.sampled_from([0.02, 0.1, 0.3]),
        st.floats(-3, 3),
        st.floats(-9, 9),
        st.sampled_from([0, 0.3]),
    )
    def test_no_replaced_rows_refute_the_gaussian(self, seed, eps, deleted, added, spread):
        values, count = np.random.default_rng(seed).standard_normal(10_000), round(eps * 10_000)
        values[np.argsort(np.abs(values - deleted))[:count]] = added + spread * values[:count]
        assert not refutes_gaussian(values, np.ones(10_000), eps)

    def test_updated_moments_match_fresh_ones(self):
        rng, X = np.random.default_rng(0), planted("scales", 1, n=3000, d=5)
        sample = WeightedSample(X, 0.1, 0.0, 10, rng)
        for _ in range(3):
            sample.reweight(sample.weights * rng.choice([0, 0.5, 1], len(X), p=[0.1, 0.1, 0.8]))
        fresh = np.cov(X.T, aweights=sample.weights, ddof=0)
        np.testing.assert_allclose(sample.covariance * sample.unit**2, fresh, atol=1e-4)
