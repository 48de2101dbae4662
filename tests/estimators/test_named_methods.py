"""Each named method does what its name promises."""

import itertools

import numpy as np
import pytest
import scipy.linalg
import scipy.optimize
import scipy.stats
from hypothesis import given
from hypothesis import strategies as st
from sklearn.covariance import MinCovDet
from sklearn.metrics import roc_auc_score

import robustcvx as rcx
from robustcvx.estimators.mean.projections import center_of_medians, sample_directions
from robustcvx.estimators.mean.small_dimension import worst_defeats
from tests.planted import planted

NEAR = [("cluster", 2.5), ("point", 2), ("directions", 4)]
FAR = [("cluster", 40**0.5), ("point", 40**0.5), ("directions", 20), ("scales", 3)]


def error(X, eps, method, **options):
    return np.linalg.norm(rcx.robust_mean(X, eps, method=method, **options).value)


@pytest.mark.parametrize("attack", NEAR + FAR, ids=str)
@pytest.mark.parametrize(
    ("method", "eps", "sigma"),
    [
        *itertools.product(
            ["descent", "tail_filter", "quantum_entropy", "near_linear"], [0.1], [1.0, None]
        ),
        ("adaptive_filter", None, 1.0),
    ],
)
def test_filters_are_accurate_and_certified(method, eps, sigma, attack):
    X = planted(*attack)
    result = rcx.robust_mean(X, eps, sigma=sigma, method=method)
    assert np.linalg.norm(result.value) <= (0.33 if attack in NEAR else 0.14)
    assert result.status == "certified"
    assert result.certificate.verify(X)
    np.testing.assert_allclose(result.weights @ X, result.value, atol=1e-12)


@pytest.mark.parametrize("share", [0, 0.02, 0.2, 0.4])
def test_the_adaptive_filter_removes_about_the_true_share(share):
    result = rcx.robust_mean(planted("cluster", 8, eps=share), sigma=1.0, method="adaptive_filter")
    assert 0.7 * share <= result.history[-1].removed <= 1.3 * share + 1e-9
    assert np.linalg.norm(result.value) < 0.16


@pytest.mark.parametrize("tails", ["gaussian", "log_concave", "chebyshev"])
def test_the_tail_filter_drops_whole_rows_and_mostly_outliers(tails):
    X = planted("cluster", 9)
    weights = rcx.robust_mean(X, 0.1, sigma=1.0, method="tail_filter", tails=tails).weights
    assert len(np.unique(weights)) == 2
    assert (weights[:400] == 0).sum() > max(380, 10 * (weights[400:] == 0).sum())


@pytest.mark.parametrize("method", ["dimension_halving", "median_of_means"])
@pytest.mark.parametrize("sigma", [1.0, None])
def test_outliers_at_the_inliers_norm_fool_only_the_baselines(method, sigma):
    X = planted("point", 40**0.5)
    assert error(X, 0.1, method, sigma=sigma) < 0.25 < 0.5 < error(X, 0.1, "ransac")


@pytest.mark.parametrize("distance", [1, 2, 2.5, 3, 6])
def test_additive_is_within_the_medians_bias(distance):
    X = planted("point", distance, n=40_000, d=5)
    assert error(X, 0.1, "additive", sigma=1.0) < scipy.stats.norm.ppf(0.5 / 0.9) + 0.015


def test_subtractive_recovers_the_median_of_a_cut_tail():
    X = planted("clean", n=40_000, d=8)
    heights = X.sum(axis=1)
    X = X[heights < np.quantile(heights, 0.9)]
    assert error(X, 0.1, "subtractive", sigma=1.0) == pytest.approx(0.126, abs=0.02)  # Φ⁻¹(0.55)
    assert error(X, 0.1, "sample_mean") > 0.18


def test_median_of_means_tames_heavy_tails():
    draws = np.random.default_rng(0).standard_t(2.05, (40, 1000, 3))
    worst = {m: max(error(X, 0, m) for X in draws) for m in ["median_of_means", "sample_mean"]}
    assert worst["median_of_means"] < 0.7 * worst["sample_mean"]


@given(n=st.integers(1, 60), eps=st.floats(0, 0.49))
def test_one_dimension_agrees_with_scipy(n, eps):
    X = np.random.default_rng(n).exponential(size=(n, 2))
    cut = min(int(np.ceil(eps * n - 1e-9)), (n - 1) // 2)
    trimmed = rcx.robust_mean(X, eps, method="trimmed_mean").value
    np.testing.assert_allclose(trimmed, scipy.stats.trim_mean(X, (cut + 0.01) / n))
    np.testing.assert_allclose(rcx.robust_mean(X, eps, method="median").value, np.median(X, 0))
    np.testing.assert_allclose(rcx.robust_scale(X), scipy.stats.iqr(X, axis=0, scale="normal"))
    assert rcx.robust_scale(X[:, 0], method="mad") == pytest.approx(
        scipy.stats.median_abs_deviation(X[:, 0], scale="normal")
    )


@pytest.mark.parametrize("seed", range(4))
def test_the_planar_tukey_median_is_as_deep_as_any_crossing_of_two_lines(seed):
    X = np.random.default_rng(seed).exponential(size=(11, 2))
    pairs = list(itertools.combinations(X, 2))
    lines = [np.cross([*a, 1], [*b, 1]) for a, b in pairs]
    crossings = np.array([np.cross(a, b) for a, b in itertools.combinations(lines, 2)])
    angles = np.linspace(0, 2 * np.pi, 4000)
    normals = np.array([np.cos(angles), np.sin(angles)])

    def depth(point):
        return ((X - point) @ normals >= -1e-6).sum(axis=0).min()

    found = rcx.robust_mean(X, 0.1, method="tukey_median", directions=1).value
    assert depth(found) == max(map(depth, crossings[:, :2] / crossings[:, 2:]))


def test_the_directional_lp_agrees_with_highs():
    X = planted("cluster", 3, n=300, d=3)
    directions = sample_directions(3, 50, np.random.default_rng(0))
    medians = np.median(X @ directions.T, axis=0)
    matrix = np.column_stack([np.vstack([directions, -directions]), -np.ones(2 * len(medians))])
    best = scipy.optimize.linprog([0, 0, 0, 1], matrix, [*medians, *-medians], bounds=(None, None))
    miss = np.abs(directions @ center_of_medians(X, directions, None) - medians).max()
    assert miss == pytest.approx(best.fun, abs=1e-6)


def test_a_defeat_in_one_dimension_is_the_distance_to_the_median():
    defeats = worst_defeats(np.array([[0.0], [1], [9]]), np.array([[-2], [0.5], [5]]))
    np.testing.assert_allclose(defeats, [3, 0.5, 4])


@pytest.mark.parametrize(
    ("method", "d"), [("tukey_median", 10), ("directional_median", 10), ("tournament", 6)]
)
def test_at_its_dimension_limit_the_bias_is_still_twice_the_medians(method, d):
    X = planted("clean", n=10_000, d=d)
    X[:1000] = 1000
    assert error(X, 0.1, method) < 2 * scipy.stats.norm.ppf(0.5 / 0.9) + 2 * np.sqrt(d / 10_000)


def test_min_cov_det_is_scikit_learns():
    X = planted("cluster", 8, n=300, d=3)
    expected = MinCovDet(random_state=0).fit(X).location_
    np.testing.assert_allclose(
        rcx.robust_mean(X, 0.1, method="min_cov_det").value, expected, atol=0.03
    )


def test_ransac_finds_the_inliers_of_a_far_cluster():
    X = planted("cluster", 30, n=500, d=5)
    np.testing.assert_allclose(rcx.robust_mean(X, 0.1, method="ransac").value, X[50:].mean(axis=0))


@pytest.mark.parametrize("shape", [(200, 6), (10, 30)])
def test_scores_are_the_matrix_exponentials(shape):
    X = np.random.default_rng(0).standard_normal(shape)
    Y, covariance = X - X.mean(axis=0), np.cov(X.T, bias=True)
    top = np.linalg.norm(covariance, 2)
    U = scipy.linalg.expm(3 * covariance / top)
    expected = ((Y @ U) * Y).sum(axis=1) / np.trace(U) / top
    np.testing.assert_allclose(rcx.outlier_scores(1e-8 * X, alpha=3), expected)


def test_a_far_row_masks_no_other_outlier():
    X = planted("cluster", 10, n=500, d=10)
    X[-1] = 1e300
    assert set(rcx.outlier_scores(X).argsort()[-51:]) == {*range(50), 499}


@pytest.mark.parametrize(("k", "rerun"), [(3, (0.21, 0.95)), (6, (0.76, 0.82)), (10, (0.86, 0.66))])
def test_scores_match_a_rerun_of_the_authors_code(k, rerun):
    axes = np.repeat(np.arange(k), (520 * 1.1 ** np.arange(k)).astype(int))
    m = len(axes)
    X = np.random.default_rng(0).standard_normal((5 * m, 128))
    X[:m] *= 0.1
    X[np.arange(m), axes] += np.sqrt(k / 0.2) * (-1) ** np.arange(m)
    areas = [
        roc_auc_score(np.arange(5 * m) < m, rcx.outlier_scores(X, alpha=alpha))
        for alpha in (4, 15, None)
    ]
    print(f"k={k}: ROC-AUC at alpha 4, 15 and the default:", np.round(areas, 2))
    assert areas[:2] == pytest.approx(rerun, abs=0.05)
    assert areas[2] > 0.87


@pytest.mark.parametrize(
    ("method", "options", "cause"),
    [
        ("adaptive_filter", {}, "needs sigma"),
        ("additive", {}, "Give sigma"),
        ("subtractive", {"sigma": 1, "assume": "bounded"}, "leave out assume"),
        ("tail_filter", {"tails": "gausian"}, "Did you mean 'gaussian'"),
        ("quantum_entropy", {"alpha": 0}, "alpha"),
        ("near_linear", {"removal": "all"}, "removal"),
        ("trimmed_mean", {"trim": 0.5}, "below 0.5"),
        ("tukey_median", {"solver": "MOSEK"}, "solver"),
        ("directional_median", {"directions": 10**9}, "at most"),
        ("tournament", {"candidates": 0}, "candidates"),
        ("median_of_means", {"buckets": 4}, "above 4"),
        ("ransac", {"subset": 21}, "at most the 20"),
        ("min_cov_det", {"support_fraction": 2}, "0.5 to 1"),
    ],
)
def test_options_are_checked_even_on_trivial_data(method, options, cause):
    with pytest.raises(rcx.InputError, match=cause):
        rcx.robust_mean(np.zeros((20, 2)), 0.1, method=method, **options)
