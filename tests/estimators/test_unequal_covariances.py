"""The default clustering on components that aren't round."""

import pickle

import numpy as np
import pytest
from scipy.stats import multivariate_normal, multivariate_t
from sklearn.datasets import load_iris
from sklearn.metrics import adjusted_rand_score

import robustcvx as rcx
from robustcvx.datasets import contaminated
from robustcvx.datasets.laws import LAWS
from robustcvx.estimators.mixture.bisection import least_gaussian_direction
from robustcvx.estimators.mixture.ellipsoids import Ellipsoids
from robustcvx.estimators.scatter import log_student
from robustcvx.harness.tasks import TASKS


def accuracy(data, k, **options):
    found = rcx.cluster_mixture(data.X, k, 0.02, **options)
    return 1 - TASKS["mixture"].measure(found, data)["error"]


@pytest.mark.parametrize(
    ("law", "k", "options"),
    [
        ("pancakes", 3, {"attack": "many_scales", "farthest": 1e300}),
        ("concentric", 2, {"attack": "background"}),
        ("pancakes", 2, {"attack": "point_mass", "distance": 10.0, "condition": 1.0}),
    ],
    ids=str,
)
def test_full_covariances_succeed_where_round_clusters_fail(law, k, options):
    data = contaminated(law, n=1500, d=15, components=k, eps=0.02, rng=7, **options)
    assert accuracy(data, k) > 0.98
    assert accuracy(data, k, spherical=True) < 0.75


def test_round_clusters_are_left_as_they_are():
    X = contaminated("mixture", n=600, d=8, components=3, eps=0.02, attack="background").X
    found, plain = (rcx.cluster_mixture(X, 3, 0.02, spherical=flag) for flag in (False, True))
    assert found.rule is None
    assert (found.value == plain.value).all()


def test_repeated_values_make_no_component():
    rng, labels = np.random.default_rng(0), np.arange(800) % 2
    X = rng.standard_normal((800, 6)) + np.outer(labels, [10, 0, 0, 0, 0, 0])
    X[:, 3] = rng.random(800) < 0.5
    X[:, 4] *= rng.random(800) < 0.5
    X[:, 5] = 1
    assert adjusted_rand_score(labels, rcx.cluster_mixture(X, 2).labels) > 0.99


def test_iris_is_clustered_well_in_any_units_and_new_rows_get_the_same_rule():
    X, species = load_iris(return_X_y=True)
    X = X * [1e-6, 1, 1e6, 1e3]
    model = pickle.loads(pickle.dumps(rcx.RobustClustering(3).fit(X)))
    assert adjusted_rand_score(species, model.labels_) > 0.85
    assert (model.predict(X) == model.labels_).all()
    for label, center in enumerate(model.cluster_centers_):
        assert center == pytest.approx(X[model.labels_ == label].mean(axis=0), rel=0.15)


def test_the_densities_are_scipys():
    rows = np.random.default_rng(0).standard_normal((50, 3)) @ np.tri(3)
    law = multivariate_normal(rows.mean(axis=0), np.cov(rows.T, bias=True))
    model = Ellipsoids.of(rows, np.ones((1, 50)))
    assert model.log_densities(rows)[0] == pytest.approx(law.logpdf(rows))
    for df in (1, 5):
        assert log_student(rows, df) == pytest.approx(multivariate_t([0] * 3, df=df).logpdf(rows))


def test_the_pursuit_finds_pancakes_that_have_a_gaussians_skew_and_kurtosis():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((3000, 6))
    X[:, 0] = 0.98 * rng.choice([-1, 0, 0, 0, 0, 1], 3000) * 3**0.5 + 0.2 * X[:, 0]
    assert abs(least_gaussian_direction(X, rng)[0]) > 0.99


@pytest.mark.parametrize("law", ["pancakes", "concentric"])
def test_the_laws_state_their_own_moments(law):
    truth = LAWS[law](np.random.default_rng(0), n=40_000, d=3, imbalance=3.0)
    white = (truth.rows - truth.mean) @ np.linalg.inv(np.linalg.cholesky(truth.covariance())).T
    assert white.T @ white / len(white) == pytest.approx(np.eye(3), abs=0.04)
    for label, center in enumerate(truth.centers):
        offset = truth.rows[truth.labels == label].mean(axis=0) - center
        assert np.linalg.norm(offset) < 0.06 * truth.scale
