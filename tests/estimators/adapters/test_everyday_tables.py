"""Ties, rare classes and an unknown share of outliers."""

import numpy as np
import pytest
from sklearn.datasets import load_diabetes

import robustcvx as rcx
from robustcvx.estimators.covariance import Mahalanobis


@pytest.mark.parametrize("scale", [1e-9, 1.0, 1e9])
@pytest.mark.parametrize("is_sum", [False, True])
def test_rows_off_a_singular_covariance_are_the_farthest(scale, is_sum):
    X = np.random.default_rng(0).standard_normal((500, 4))
    X[:, 3] = X[:, :3].sum(axis=1) * is_sum
    location, covariance = X.mean(axis=0), np.cov(X.T)
    X[:5, 3] += 0.1
    units = np.array([1, 1, 1, scale])
    metric = Mahalanobis.of(location * units, covariance * np.outer(units, units), X * units)
    squares, offsets = metric.squared_distances(X * units), X[5:, :3] - location[:3]
    assert squares[:5].min() > 1000 * squares[5:].max()
    expected = np.vecdot(offsets @ np.linalg.inv(covariance[:3, :3]), offsets)
    np.testing.assert_allclose(squares[5:], expected, rtol=1e-6)


def test_rejected_rows_have_the_largest_distance_and_the_least_score():
    X = np.random.default_rng(0).standard_normal((500, 4))
    X[:, 3] = 1000 * (np.arange(500) < 5)
    fitted = rcx.RobustCovariance().fit(X)
    assert fitted.dist_[:5].min() > fitted.dist_[5:].max()
    assert fitted.score(X[:5]) < fitted.score(X[5:]) - 10


@pytest.mark.parametrize("outliers", [0, 30, 80])
def test_the_detector_finds_the_share_of_outliers(outliers):
    X = np.random.default_rng(0).standard_normal((1000, 5))
    X[:outliers] += 4
    flagged = rcx.RobustOutlierDetector(contamination="auto").fit_predict(X) < 0
    assert np.sum(flagged != (np.arange(1000) < outliers)) <= 3


@pytest.mark.parametrize("loss", ["logistic", "halfspace"])
def test_rounding_errors_do_not_split_a_category(loss):
    X, y = load_diabetes(return_X_y=True)
    noisy = X + 2e-16 * np.random.default_rng(0).standard_normal(X.shape)
    exact, found = (rcx.RobustClassifier(loss=loss).fit(Z, y > np.median(y)) for Z in (X, noisy))
    assert np.linalg.norm(found.coef_ - exact.coef_) < 0.03 * np.linalg.norm(exact.coef_)


@pytest.mark.parametrize("seed", range(3))
def test_a_rare_class_among_discrete_columns_keeps_its_share(seed):
    rng = np.random.default_rng(seed)
    X = 3.0 * (rng.random((5000, 40)) < np.geomspace(0.003, 0.5, 40))
    y = rng.random(5000) < 1 / (1 + np.exp(3.3 - 0.3 * X[:, -1]))
    chances = rcx.RobustClassifier(eps=0.02).fit(X, y).predict_proba(X)[:, 1]
    assert chances.mean() == pytest.approx(y.mean(), rel=0.1)
