"""Every regression method against closed forms, scikit-learn, invariances and awkward inputs."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import HuberRegressor, Ridge

import robustcvx as rcx
from robustcvx.datasets import contaminated
from robustcvx.estimators.mean.api import MEAN_METHODS
from tests.every_method import at_any_size

ROBUST = ["auto", "filter", "primal_dual"]
OURS = [*ROBUST, "least_squares", "huber", "ransac"]
BETA = np.array([1.0, -2.0, 3.0, 0.5])


def sample(n=300, noise=0.1, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n, 4))
    return X, X @ BETA + 2 + noise * rng.standard_normal(n)


def parameters(result):
    return np.r_[result.value, result.intercept]


@given(
    st.sampled_from([(40, 3), (12, 11), (10, 30)]),
    st.floats(0.01, 100),
    st.booleans(),
    st.sampled_from(["auto", "least_squares"]),
)
def test_no_corruption_gives_ridge_regression(shape, ridge, fit_intercept, method):
    rng = np.random.default_rng(0)
    X, y = rng.standard_normal(shape) * rng.uniform(0.1, 10, shape[1]) + 1, rng.random(shape[0])
    result = rcx.robust_regression(X, y, 0, ridge=ridge, fit_intercept=fit_intercept, method=method)
    model = Ridge(ridge, fit_intercept=fit_intercept).fit(X, y)
    assert parameters(result) == pytest.approx(np.r_[model.coef_, model.intercept_], abs=1e-8)


@pytest.mark.parametrize("method", ROBUST)
def test_the_answer_is_ridge_regression_under_its_weights(method):
    X, y = sample()
    y[:30] += 20
    result = rcx.robust_regression(X, y, 0.15, ridge=10, method=method)
    model = Ridge(10).fit(X, y, sample_weight=result.weights / result.weights.max())
    assert parameters(result) == pytest.approx(np.r_[model.coef_, model.intercept_], abs=1e-5)
    assert result.weights[:30].sum() < 0.005
    assert result.weights.sum() == pytest.approx(1)


def test_huber_is_scikit_learns():
    X, y = sample()
    y[:30] += 20
    model = HuberRegressor(alpha=0).fit(X, y)
    result = rcx.robust_regression(X, y, 0.1, method="huber")
    assert parameters(result) == pytest.approx(np.r_[model.coef_, model.intercept_], abs=1e-3)


def test_hubers_ridge_is_in_the_units_of_least_squares():
    X, y = sample(noise=1)
    result = rcx.robust_regression(X * [1, 10, 1, 1], y, 0, ridge=30, method="huber", threshold=9)
    assert result.value == pytest.approx(Ridge(30).fit(X * [1, 10, 1, 1], y).coef_, rel=0.05)


@pytest.mark.parametrize("method", ["filter", "cutting_plane", "primal_dual"])
@pytest.mark.parametrize("norm", [0, 1e6])
def test_the_reduction_removes_a_cluster_whatever_the_norm(method, norm):
    data = contaminated("linear", n=1500, d=6, eps=0.1, attack="leverage", distance=6, norm=norm)
    errors = [
        np.linalg.norm(rcx.robust_regression(*data.inputs, 0.1, method=name).value - truth)
        for name, truth in ((method, data.law.model.value), ("least_squares", data.law.model.value))
    ]
    assert errors[0] < 0.15 < 0.5 < errors[1]


@pytest.mark.parametrize("name", at_any_size(MEAN_METHODS))
def test_any_mean_method_is_an_inner_step(name):
    X, y = sample(noise=1)
    result = rcx.robust_regression(
        X[:, :1], y - X[:, 1:] @ BETA[1:], 0.1, method="reduction", mean_method=name, max_rounds=3
    )
    assert parameters(result) == pytest.approx([1, 2], abs=0.3)


@pytest.mark.parametrize("method", OURS)
@pytest.mark.parametrize(("unit", "shift"), [(1e-8, 0), (1e8, 0), (1e-200, 0), (1, 1e9)])
def test_units_and_shifts_change_nothing(method, unit, shift):
    X, y = sample()
    y[:20] += 9
    plain = rcx.robust_regression(X, y, 0.1, method=method)
    moved = rcx.robust_regression(X * unit + shift, y * unit + shift, 0.1, method=method)
    assert moved.value == pytest.approx(plain.value, abs=1e-4)


@pytest.mark.parametrize("method", [*ROBUST, "ransac"])
@pytest.mark.parametrize("far", [9, 1e4, 1e300])
def test_no_noise_gives_the_exact_fit(method, far):
    X, y = sample(noise=0)
    X[:10], y[10:20] = far, -3 * far
    result = rcx.robust_regression(X, y, 0.1, method=method, sigma=1e-9)
    assert parameters(result) == pytest.approx([*BETA, 2], abs=1e-7)


@pytest.mark.parametrize("method", OURS)
def test_constant_and_collinear_columns_leave_the_predictions(method):
    X, y = sample()
    wider = np.c_[X, X[:, 0] + X[:, 1], np.full(len(X), 0.1)]
    result = rcx.robust_regression(wider, y, 0.1, method=method)
    assert result.predict(wider) == pytest.approx(X @ BETA + 2, abs=0.1)
    assert result.value[-1] == 0


@pytest.mark.parametrize("method", ["auto", "reduction", "least_squares"])
@pytest.mark.parametrize("rank", [3, 29])
def test_wide_data_with_dependent_rows_gets_the_short_solution(method, rank):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((rank, 60))[np.arange(30) % rank]
    y = X[:, 0] + rng.standard_normal(30)
    shortest = np.linalg.lstsq(X - X.mean(axis=0), y - y.mean())[0]
    result = rcx.robust_regression(X, y, 0, method=method)
    assert result.value == pytest.approx(shortest, abs=1e-8)


@given(st.integers(1, 14), st.integers(1, 8), st.floats(0, 0.49), st.integers(0, 99))
def test_tiny_tied_data_gets_an_answer_within_the_budget(n, d, eps, seed):
    table = np.random.default_rng(seed).integers(-1, 2, (n, d + 1)).astype(float)
    table.setflags(write=False)
    result = rcx.robust_regression(table[:, 1:], table[:, 0], eps)
    assert np.isfinite(parameters(result)).all()
    assert np.mean(result.weights < 1e-9) <= min(2 * eps, 0.5) + 1e-9


def test_five_values_with_one_outlier():
    result = rcx.robust_regression([0, 1, 2, 3, 4], [0, 1, 2, 30, 4], 0.2)
    assert parameters(result) == pytest.approx([1, 0], abs=1e-9)
    assert result.status == "uncertified" and "regression" in result.message


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"y": np.ones(3)}, "one entry"),
        ({"y": np.full(300, np.nan)}, "y has NaN"),
        ({"eps": 0.5}, "eps"),
        ({"ridge": -1}, "ridge"),
        ({"sigma": 0}, "sigma"),
        ({"fit_intercept": "no"}, "fit_intercept"),
        ({"method": "hubr"}, "huber"),
        ({"method": "huber", "threshold": 0.5}, "threshold"),
        ({"method": "reduction", "mean_method": "filtr"}, "filter"),
        ({"method": "filter", "max_rounds": 0}, "max_rounds"),
        ({"trials": 3}, "trials"),
    ],
)
def test_bad_input_names_its_cause(options, cause):
    X, y = sample()
    with pytest.raises(rcx.InputError, match=cause):
        rcx.robust_regression(X, **{"y": y, "eps": 0.1, **options})
