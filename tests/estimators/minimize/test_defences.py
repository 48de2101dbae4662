"""The defended methods, against the inliers' own minimiser and published figures."""

from pathlib import Path

import numpy as np
import pytest
from scipy import io, sparse

import robustcvx as rcx
from robustcvx.estimators.mean import MEAN_METHODS

SEVER = Path(__file__).parents[4] / "shared/data/sever"
needs_data = pytest.mark.skipif(not SEVER.exists(), reason="needs Sever's data")


def errors(loss, X, y, outliers=200, **options):
    """The distance to the inliers' minimiser: defended, and undefended."""
    x0 = np.zeros(X.shape[1])
    target = rcx.robust_minimize(loss(X[outliers:], y[outliers:]), x0, 0, method="undefended")
    fits = [
        rcx.robust_minimize(loss(X, y), x0, 0.1, **o) for o in (options, {"method": "undefended"})
    ]
    return [np.linalg.norm(fit.value - target.value) for fit in fits]


@pytest.mark.parametrize("distance", [4, 10, 30])
def test_leverage_clusters(data, squared, logistic, distance):
    X = data.X
    X[:200] += distance * data.u
    data.y[:200], data.signs[:200] = X[:200] @ data.beta + 5, -1
    ours, undefended = errors(squared, X, data.y)
    assert ours < 0.04 < 0.15 < undefended
    if distance > 4:  # nearer, the cluster's gradients blend with those of misclassified inliers
        ours, undefended = errors(logistic, X, data.signs)
        assert ours < 0.25 * undefended


@pytest.mark.parametrize("is_confident", [False, True])
def test_label_flips(data, logistic, is_confident):
    order = np.argsort(-data.signs * (data.X @ data.beta) * is_confident, kind="stable")
    X, signs = data.X[order], data.signs[order]
    signs[:200] *= -1
    ours, undefended = errors(logistic, X, signs)
    assert ours < 0.4 * undefended


def test_clean_data_with_rare_categories_loses_nothing(data, squared, logistic):
    X = np.column_stack([data.X, data.rng.random((2000, 2)) < 0.03, np.ones(2000)])
    assert errors(squared, X, data.y, outliers=0)[0] < 0.05
    assert errors(logistic, X, data.signs, outliers=0)[0] < 0.1


@pytest.mark.parametrize(
    "method", ["auto", "sever", "gradient_descent", "filter", "cutting_plane", "primal_dual"]
)
def test_mean_estimation(data, method):
    X = data.X[:600, :4] + 100
    X[:60] += 6
    found = rcx.robust_minimize(
        lambda x: x - X.reshape(-1, 2, 2), np.zeros((2, 2)), 0.1, method=method
    )
    assert found.status == "uncertified"
    assert np.linalg.norm(found.value - X[60:].mean(axis=0).reshape(2, 2)) < 0.25
    assert found.weights[:60].sum() < 0.01 < found.weights.sum() == pytest.approx(1)


@pytest.mark.parametrize("name", MEAN_METHODS)
def test_any_mean_method_is_an_inner_step(data, name):
    X = data.X[:150, :2] + 5
    options = {"method": "gradient_descent", "mean_method": name, "max_rounds": 4}
    found = rcx.robust_minimize(lambda x: x - X, np.zeros(2), 0.05, **options)
    assert np.linalg.norm(found.value - 5) < 0.5


@pytest.mark.parametrize("method", ["sever", "filter"])
def test_large_residuals(data, squared, method):
    data.X[:200] += data.u
    data.y[:200] += 30
    ours, undefended = errors(squared, data.X, data.y, method=method)
    assert ours < 0.15 * undefended


def test_sever_for_regression_removes_its_share_and_the_outliers(data):
    data.X[:200], data.y[:200] = data.u + 0.1 * data.X[:200], -20
    found = rcx.robust_regression(data.X, data.y, 0.1, method="sever")
    assert np.mean(found.weights > 0) == pytest.approx(0.95**3, abs=0.002)
    assert not found.weights[:200].any()


@needs_data
@pytest.mark.parametrize("attack", [None, 8, 13, 36])
def test_enron(attack):
    mail = io.loadmat(SEVER / "enron_data.mat")
    X, y = mail["X_train"], mail["y_train"]
    if attack:
        poison = io.loadmat(SEVER / f"enron_attack_eps0.01_grad_{attack}.mat")
        X, y = sparse.vstack([X, poison["X_attack"]]), np.vstack([y, poison["y_attack"]])
    model = rcx.robust_classification(X, y, 0.01, loss="hinge", ridge=0.09 * len(y))
    assert np.mean(np.sign(model.predict(mail["X_test"])) != mail["y_test"].ravel()) < 0.04


@pytest.mark.parametrize(
    ("n", "d", "noise", "width", "residual", "scatter", "seed"),
    [
        pytest.param(500, 3, 0, 0, -16, 0, 0, id="no noise"),
        pytest.param(3000, 20, 0, 1, -16, 0, 0, id="no noise, a wide cluster"),
        pytest.param(3000, 20, 0.1, 1, -16, 4, 2, id="part of it is dropped first"),
        pytest.param(2000, 10, 0.1, 0, -5, 4, 0, id="residuals of both signs"),
    ],
)
def test_a_leverage_cluster_beside_little_noise(
    squared, n, d, noise, width, residual, scatter, seed
):
    rng, bad = np.random.default_rng(seed), n // 10
    X, beta = rng.standard_normal((n, d)), rng.standard_normal(d)
    y = X @ beta + noise * rng.standard_normal(n)
    X[:bad] = 14 / d**0.5 + width * X[:bad]
    y[:bad] = X[:bad].mean(axis=0) @ beta + residual + scatter * rng.standard_normal(bad)
    found = rcx.robust_minimize(squared(X, y), np.zeros(d), 0.1)
    assert np.linalg.norm(found.value - beta) < 0.2 * noise + 1e-9
