"""The default classifier, against the plain fit to the inliers."""

import numpy as np
import pytest
from scipy.special import expit
from sklearn.datasets import load_digits

import robustcvx as rcx
from robustcvx.datasets import contaminated

both_losses = pytest.mark.parametrize("loss", ["logistic", "hinge"])


def disagreement(X, y, is_inlier, eps, loss="logistic", **options):
    """With the inliers' own fit, on the inliers."""
    plain = rcx.robust_classification(X[is_inlier], y[is_inlier], 0, loss=loss)
    found = rcx.robust_classification(X, y, eps, loss=loss, **options)
    return np.mean(found.predict(X[is_inlier]) * plain.predict(X[is_inlier]) <= 0)


@pytest.mark.parametrize(("loss", "overlap"), [("logistic", True), ("hinge", False)])
@pytest.mark.parametrize(
    ("n", "eps", "distance"), [(200, 0.1, 5), (500, 0.2, 5), (2000, 0.1, 2), (25_000, 0.1, 5)]
)
def test_a_tight_cluster_of_one_label(loss, overlap, n, eps, distance):
    data = contaminated(
        "halfspace", n=n, d=10, eps=eps, attack="flipped_cluster", distance=distance
    )
    chances = expit(3 * np.abs(data.law.model.predict(data.X)))
    is_noise = overlap & data.is_inlier & (np.random.default_rng(5).random(n) > chances)
    y = np.where(is_noise, -data.y, data.y)
    assert disagreement(data.X, y, data.is_inlier, eps, loss) < 0.02
    assert disagreement(data.X, y, data.is_inlier, eps, loss, method="undefended") > 0.05


@pytest.mark.parametrize(("n", "d"), [(2000, 10), (1000, 100), (200, 600)])
@pytest.mark.parametrize(("depth", "spread"), [(1, 0.3), (1, 1), (3, 1), (10, 1)])
def test_wrong_labels_in_and_beyond_the_other_class(n, d, depth, spread):
    rng = np.random.default_rng(0)
    y, center = rng.choice([-1, 1], 2 * n), np.full(d, 3 / d**0.5)
    X, m = rng.standard_normal((2 * n, d)) + np.outer(y, center), n // 10
    X[:m], y[:m] = depth * center + spread * rng.standard_normal((m, d)), -1
    found = rcx.robust_classification(X[:n], y[:n], 0.1)
    assert np.mean(found.predict(X[n:]) * y[n:] <= 0) < 0.03


@both_losses
def test_random_flips_lose_their_weight(loss):
    data = contaminated("halfspace", n=2000, d=10, eps=0.1, attack="random_flips")
    found = rcx.robust_classification(data.X, data.y, 0.1, loss=loss)
    assert found.weights[~data.is_inlier].sum() < 0.02


def test_flips_of_the_surest_labels_leave_the_probabilities(data):
    order = np.argsort(-data.signs * (data.X @ data.beta))
    X, signs = data.X[order], data.signs[order]
    signs[:200] *= -1
    plain = rcx.robust_classification(X[200:], signs[200:], 0).value
    found = rcx.robust_classification(X, signs, 0.1).value
    assert np.linalg.norm(found - plain) < 0.15 * np.linalg.norm(plain)


def test_a_driver_needs_few_robust_means():
    data = contaminated("halfspace", n=10_000, d=5, eps=0.1, attack="random_flips")
    found = rcx.robust_classification(data.X, data.y, 0.1, method="filter")
    assert found.status == "uncertified" and len(found.history) <= 8
    assert np.mean(found.predict(data.X) * data.law.model.predict(data.X) < 0) < 0.01


def test_clean_real_data_gets_the_plain_fit():
    X, digits = load_digits(return_X_y=True)
    assert disagreement(X, digits < 5, slice(None), 0.1) < 0.005


def test_natural_clumps_with_both_labels_are_kept():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((3000, 10)) + 3 * rng.standard_normal((12, 10))[np.arange(3000) % 12]
    y = X @ rng.standard_normal(10) + 6 * rng.standard_normal(3000) > 0
    assert disagreement(X, y, slice(None), 0.1) < 0.01
