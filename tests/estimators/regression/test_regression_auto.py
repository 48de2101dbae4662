"""The default regression against least squares on the inliers, and against published fits."""

from pathlib import Path

import numpy as np
import pytest

import robustcvx as rcx
from robustcvx.datasets import contaminated

DATA = Path(__file__).resolve().parents[4] / "shared" / "data"
# The response, the outliers' rows from 1, and robustbase's reweighted LTS fit, intercept first.
CLASSIC = {
    "hbk": ("Y", range(1, 11), [-0.1805, 0.0814, 0.0399, -0.0517]),
    "starsCYG": ("log.light", [7, 9, 11, 20, 30, 34], [-8.50, 3.05]),
    "wood": ("y", [4, 6, 8, 19], [0.377, 0.217, -0.085, -0.564, -0.400, 0.607]),
    "stackloss": ("STACKLOSS", [1, 3, 4, 21], [-37.6525, 0.7977, 0.5773, -0.0671]),
}
N, D = 6000, 30


def error_ratio(X, y, truth, is_inlier, eps, **options):
    """The error over that of least squares on the inliers. `truth` has the intercept last."""
    oracle = np.linalg.lstsq(np.c_[X, np.ones(len(X))][is_inlier], y[is_inlier])[0]
    result = rcx.robust_regression(X, y, eps, **options)
    error = np.linalg.norm(np.r_[result.value, result.intercept] - truth)
    return error / np.linalg.norm(oracle - truth)


def attacked_ratio(attack, share=0.1, eps=None, n=N, d=D, **options):
    data = contaminated("linear", n=n, d=d, eps=share, attack=attack, intercept=3, **options)
    truth = np.r_[data.law.model.value, 3]
    return error_ratio(data.X, data.y, truth, data.is_inlier, eps or share)


@pytest.mark.parametrize(("distance", "residual"), [(4, 2), (4, 100), (10, 5), (30, 2)])
@pytest.mark.parametrize("spread", [0, 1])
def test_a_leverage_cluster_costs_little(distance, residual, spread):
    assert attacked_ratio("leverage", distance=distance, residual=residual, spread=spread) < 1.4


@pytest.mark.parametrize(
    ("attack", "options"),
    [
        ("leverage", {"norm": 1e6, "least_variance": 0.01}),
        ("leverage", {"share": 0.4}),
        ("leverage", {"eps": 0.4}),
        ("leverage", {"eps": 0.085}),
        ("leverage", {"dof": 3}),
        ("leverage", {"share": 0.002, "eps": 0.1, "distance": 50}),
        ("vertical", {"share": 0.4}),
        ("vertical", {"share": 0.2, "residual": 8, "n": 600, "d": 120}),
        ("vertical", {"share": 0.15, "residual": 1000, "n": 60, "d": 25}),
        ("sever_ridge", {"noise": 0.1}),
    ],
)
def test_other_attacks_cost_little(attack, options):
    assert attacked_ratio(attack, **options) < 1.5


@pytest.mark.parametrize(
    ("attack", "options"), [("vertical", {"residual": 3}), ("rival_model", {"slope": 4})]
)
def test_many_outliers_that_overlap_the_inliers_cost_a_few_times_the_sampling_error(
    attack, options
):
    assert attacked_ratio(attack, share=0.3, **options) < 4  # least squares has over 10


def features(kind, rng):
    X = rng.standard_normal((N, D))
    if kind != "gaussian":
        X = np.exp(X) / 2 - 0.8
    if kind == "dummies":
        shares = np.linspace(0.02, 0.5, D // 2)
        X[:, : D // 2] = (rng.random((N, D // 2)) < shares) / np.sqrt(shares * (1 - shares))
    return X


@pytest.mark.parametrize(
    ("kind", "shape"),
    [
        *(("gaussian", shape) for shape in ("none", "mirrored", "several", "line")),
        *(("skewed", shape) for shape in ("none", "cluster", "line")),
        *(("dummies", shape) for shape in ("none", "mirrored", "several")),
    ],
)
def test_groups_of_any_shape_among_any_features(kind, shape):
    rng = np.random.default_rng(1)
    X, truth, m = features(kind, rng), rng.standard_normal(D + 1), N // 10 * (shape != "none")
    axes = np.linalg.qr(rng.standard_normal((D, 6)))[0].T
    signs = (-1.0) ** np.arange(m) if shape == "mirrored" else np.ones(m)
    distances = rng.uniform(4, 30, m) if shape == "line" else 20 * signs
    X[:m] += distances[:, None] * axes[np.arange(m) % 6 * (shape == "several")]
    y = X @ truth[:-1] + truth[-1] + rng.standard_normal(N)
    y[:m] += 6 * signs
    assert error_ratio(X, y, truth, np.arange(N) >= m, 0.1) < (1.6 if m else 1.05)


def test_a_far_cluster_that_follows_the_model_does_no_harm():
    assert attacked_ratio("leverage", distance=20, residual=0) < 1.05


def test_with_few_rows_a_known_sigma_sets_the_cut():
    rng = np.random.default_rng(0)
    X, y = rng.standard_normal((120, 2)), rng.standard_normal(120)
    y[:10] = [6, -6] * 5
    removed = [rcx.robust_regression(X, y, 0.1, sigma=s).weights[:10].sum() < 1e-9 for s in (1, 5)]
    assert removed == [True, False]


@pytest.mark.skipif(not (DATA / "classic").exists(), reason="needs the classic data sets")
@pytest.mark.parametrize("name", CLASSIC)
@pytest.mark.parametrize("eps", [0.2, 0.25, 0.3, 0.4])
def test_classic_outliers_are_the_lightest_rows(name, eps):
    import pandas as pd

    response, rows, published = CLASSIC[name]
    table = pd.read_csv(DATA / "classic" / f"{name}.csv")
    result = rcx.robust_regression(table.drop(columns=response), table[response], eps)
    assert list(np.flatnonzero(result.weights < 0.5 * result.weights.max()) + 1) == list(rows)
    assert np.r_[result.intercept, result.value] == pytest.approx(published, abs=0.005)


@pytest.mark.skipif(not (DATA / "sever").exists(), reason="needs the qsar data")
@pytest.mark.parametrize("s", [1, 3])
def test_severs_attack_on_qsar(s):
    from scipy.io import loadmat

    data = loadmat(DATA / "sever" / "qsar.mat")
    center, scales = data["X_train"].mean(axis=0), data["X_train"].std(axis=0)
    X, test = ((data[name] - center) / np.maximum(scales, 1e-9) for name in ("X_train", "X_test"))
    y, m = data["y_train"][:, 0], len(X) // 10
    pull, jitter = X.T @ y / m, np.random.default_rng(0).standard_normal((m, X.shape[1]))
    added = (pull + np.linalg.norm(pull) * jitter / (10 * np.sqrt(X.shape[1]))) / s
    result = rcx.robust_regression(np.r_[X, added], np.r_[y, np.full(m, -s)], 0.1, ridge=5650)
    assert np.mean((result.predict(test) - data["y_test"][:, 0]) ** 2) < 1.33


@pytest.mark.parametrize("side", [1, -1])
@pytest.mark.parametrize(("shift", "tolerance"), [(0, 0.005), (30, 0.005), (-6, 0.02)])
def test_skewed_noise_keeps_its_tail_and_loses_its_outliers(side, shift, tolerance):
    rng = np.random.default_rng(0)
    X, m = rng.standard_normal((3000, 5)), 300 * (shift != 0)
    y = X.sum(axis=1) + side * (rng.exponential(size=3000) + shift * (np.arange(3000) < m))
    expected = np.linalg.lstsq(np.c_[X, np.ones(3000)][m:], y[m:])[0][-1]
    assert rcx.robust_regression(X, y, 0.1).intercept == pytest.approx(expected, abs=tolerance)


def test_a_response_that_is_mostly_one_value_is_not_taken_for_a_constant():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((2000, 5))
    y = (X[:, 0] + 0.5 * rng.standard_normal(2000) > 1).astype(float)  # 19% are 1
    plain = np.linalg.lstsq(np.c_[X, np.ones(2000)][20:], y[20:])[0]
    y[:20] = 50
    assert rcx.robust_regression(X, y, 0.1).value == pytest.approx(plain[:-1], abs=0.01)
    y[20:] = 3
    assert rcx.robust_regression(X, y, 0.1).predict(X) == pytest.approx(3)


def test_a_class_that_is_too_large_to_be_outliers_stays():
    from sklearn.datasets import load_iris

    X, species = load_iris(return_X_y=True)
    for seed in range(4):
        rows = np.random.default_rng(seed).permutation(150)[:120]
        weights = rcx.robust_regression(X[rows], species[rows], 0.2).weights
        assert np.bincount(species[rows], weights).min() > 0.1


@pytest.mark.parametrize(
    "method", [{"method": "reduction", "mean_method": "auto"}, {"method": "sever"}]
)
def test_wide_data_gets_the_short_solution_after_rows_are_removed(method):
    data = contaminated("linear", n=60, d=400, eps=0.1, attack="leverage")
    result = rcx.robust_regression(data.X, data.y, 0.1, **method)
    X, y = data.X[result.weights > 0], data.y[result.weights > 0]
    shortest = np.linalg.lstsq(X - X.mean(axis=0), y - y.mean())[0]
    assert len(y) < 60 and result.predict(X) == pytest.approx(y, abs=1e-6)
    assert np.linalg.norm(result.value) < 1.2 * np.linalg.norm(shortest)
