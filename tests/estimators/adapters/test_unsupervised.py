import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import multivariate_normal
from sklearn.cluster import KMeans
from sklearn.covariance import EmpiricalCovariance
from sklearn.decomposition import PCA
from sklearn.metrics import roc_auc_score

import robustcvx as rcx

N, BAD = 2000, 160
IS_OUTLIER = np.arange(N) < BAD


def gaussian(n=N, d=6, seed=0):
    return np.random.default_rng(seed).standard_normal((n, d))


def with_far_rows():
    X = gaussian() * [5, 3, 2, 1, 1, 1]
    X[:BAD, -1] += 100
    return X


def test_the_location_is_the_inliers_mean_and_centres_rows():
    X = with_far_rows()
    fitted = rcx.RobustLocation().fit(X)
    assert fitted.transform(X)[BAD:].mean(axis=0) == pytest.approx(0, abs=0.02)
    assert fitted.inverse_transform(fitted.transform(X)) == pytest.approx(X)
    assert fitted.score([fitted.location_ + np.eye(6)[0] * 2]) == pytest.approx(-2)


def test_the_covariance_agrees_with_scikit_learns_of_the_inliers():
    X, new = with_far_rows(), gaussian(50, seed=1)
    ours, theirs = rcx.RobustCovariance().fit(X), EmpiricalCovariance().fit(X[BAD:])
    assert (ours.support_ == ~IS_OUTLIER).all()
    assert ours.get_precision() == pytest.approx(theirs.precision_, rel=1e-3)
    assert ours.dist_ == pytest.approx(theirs.mahalanobis(X), rel=1e-3)
    assert ours.score(new) == pytest.approx(theirs.score(new), rel=1e-3)
    assert ours.error_norm(theirs.covariance_) < 1e-4


def test_distances_survive_mixed_units_and_absurd_rows():
    X, units = with_far_rows(), np.geomspace(1e-8, 1e8, 6)
    plain, scaled = rcx.RobustCovariance().fit(X), rcx.RobustCovariance().fit(X * units)
    assert scaled.mahalanobis(X * units) == pytest.approx(plain.dist_)
    assert scaled.precision_ * np.outer(units, units) == pytest.approx(plain.precision_)
    assert 1e100 < scaled.mahalanobis(np.full((1, 6), 1e300))[0] < np.inf


def test_a_singular_covariance_has_a_density_on_its_range():
    X = gaussian(d=2) @ [[1, 0, 2, 0], [0, 1, 3, 0]]
    fitted = rcx.RobustCovariance().fit(X)
    law = multivariate_normal(X.mean(axis=0), np.cov(X.T), allow_singular=True)
    assert fitted.score(X) == pytest.approx(law.logpdf(X).mean())


@pytest.mark.parametrize("whiten", [False, True])
@pytest.mark.parametrize("count", [2, None])
def test_pca_agrees_with_scikit_learns_of_the_inliers(count, whiten):
    X, new = with_far_rows(), gaussian(50, seed=1)
    ours, theirs = rcx.RobustPCA(count, whiten=whiten).fit(X), PCA(count, whiten=whiten)
    theirs.fit(X[BAD:])
    for name in ("components_", "explained_variance_ratio_", "noise_variance_", "mean_"):
        assert getattr(ours, name) == pytest.approx(getattr(theirs, name))
    coordinates = ours.transform(new)
    assert coordinates == pytest.approx(theirs.transform(new))
    assert ours.inverse_transform(coordinates) == pytest.approx(
        theirs.inverse_transform(coordinates)
    )
    assert ours.score_samples(new) == pytest.approx(PCA(count).fit(X[BAD:]).score_samples(new))


def test_clustering_agrees_with_k_means_of_the_inliers():
    X = gaussian()
    X[:800, 0] += 12
    X[:60] = 100 * gaussian(60, seed=1)
    ours = rcx.RobustClustering().fit(X)
    theirs = KMeans(2, init=np.outer([0, 12], np.eye(6)[0])).fit(X[60:])
    assert ours.transform(X) == pytest.approx(theirs.transform(X), abs=0.05)
    assert (ours.predict(X[60:]) == theirs.labels_).all()
    assert (ours.labels_[60:] == theirs.labels_).all()
    assert ours.score(X[60:]) == pytest.approx(-theirs.inertia_, rel=0.01)


@pytest.mark.parametrize(("distance", "spread"), [(0, 0), (2, 0.1), (4, 1), (1e300, 1)])
def test_the_detector_ranks_new_rows_of_a_cluster_near_or_far(distance, spread):
    old, new = gaussian(d=12), gaussian(d=12, seed=1)
    for X in (old, new):
        X[:BAD] = spread * X[:BAD] + distance * np.eye(12)[0]
    detector = rcx.RobustOutlierDetector().fit(old)
    assert roc_auc_score(IS_OUTLIER, -detector.score_samples(new)) > 0.96
    assert np.mean(detector.predict(new)[:BAD] == -1) > 0.85


def test_the_detector_sees_a_new_row_just_off_the_inliers_plane():
    X = gaussian(d=2) @ [[1, 0, 1], [0, 1, 1]]
    assert rcx.RobustOutlierDetector().fit(X).predict([[0, 0, 0], [0, 0, 0.01]]).tolist() == [1, -1]


def test_contamination_sets_the_share_that_is_flagged():
    labels = rcx.RobustOutlierDetector(contamination=0.03).fit_predict(gaussian())
    assert np.sum(labels == -1) == 60
    for bad in ({"contamination": 0.6}, {"contamination": "some"}, {"shrinkage": 2}):
        with pytest.raises(rcx.InputError, match=next(iter(bad))):
            rcx.RobustOutlierDetector(**bad).fit(gaussian())


def test_scores_do_not_depend_on_the_columns_units():
    X = with_far_rows()
    Y = (X + 1e6) * np.geomspace(1e-8, 1e8, 6)
    scores = rcx.outlier_model(X, 0.1).scores(X)
    assert rcx.outlier_model(Y, 0.1).scores(Y) == pytest.approx(scores, rel=1e-4)
    assert np.mean(scores[BAD:] > 1) == pytest.approx(0.01, abs=0.002)


@settings(max_examples=40, deadline=None, derandomize=True)
@given(
    st.integers(1, 40), st.integers(1, 12), st.sampled_from([0, 0.1, 3]), st.sampled_from([0, 1])
)
def test_an_absurd_row_scores_highest_after_any_small_table(n, d, rate, shrinkage):
    X = np.random.default_rng(n).poisson(rate, (n, d))
    scores = rcx.outlier_model(X, 0.3, shrinkage=shrinkage).scores([*X, [1e300] * d])
    assert 0 <= scores.min() <= scores[:-1].max() < scores[-1] < np.inf
