"""Any task works with any driver and any relaxation."""

from functools import cache

import cvxpy as cp
import numpy as np
import pytest

import robustcvx as rcx
from robustcvx.datasets import contaminated
from robustcvx.harness import TASKS
from robustcvx.relaxations import Spectral, TopK

EPS = 0.1


def greedy(search):
    kept = np.ones(len(search.rows))
    while violation := search.check(kept):
        kept[np.argsort(violation.blended_scores() * kept)[-len(kept) // 50 :]] = 0


def idle(search):
    return np.ones(len(search.rows))


@rcx.Relaxation
def capped(H):
    return [H >> 0, cp.trace(H) <= 1, cp.diag(H) <= 0.9]


DRIVERS = ["filter", "cutting_plane", "primal_dual", "descent", greedy]
RELAXATIONS = [None, TopK(2), capped]
FLIPPED = {"name": "groups", "position": 7.0, "offset": 2.0, "spread": 0.3, "mirrored": 0.5}
# By task: the law and its options, the attack, and the estimator's options.
CASES = {
    "mean": ("gaussian", {}, {"name": "cluster", "distance": 8}, {}),
    "sparse_mean": ("sparse_gaussian", {"k": 2}, {"name": "cluster", "distance": 9}, {"k": 2}),
    "sparse_pca": (
        "spiked",
        {"k": 2, "strength": 3},
        {"name": "groups", "position": 9.0},
        {"k": 2},
    ),
    "covariance": ("gaussian", {}, {"name": "cluster", "distance": 9, "spread": 0.3}, {}),
    "pca": (
        "wide_axes",
        {"variance": 4},
        {"name": "groups", "position": 12.0},
        {"n_components": 1},
    ),
    "regression": ("linear", {}, {"name": "vertical", "residual": 10}, {}),
    "halfspace": ("halfspace", {}, FLIPPED, {"sigma": 1.0}),
    "classification": ("halfspace", {}, FLIPPED, {}),
}


def error_of(task, method, **options):
    law, settings, attack, own = CASES[task]
    data = contaminated(law, n=600, d=3, eps=EPS, attack=attack, **settings)
    found = TASKS[task].estimate(*data.inputs, EPS, method=method, **own, **options)
    assert found.history
    return TASKS[task].measure(found, data)["error"]


@cache
def undefended_error(task):
    return error_of(task, idle)


@pytest.mark.parametrize("relaxation", RELAXATIONS, ids=str)
@pytest.mark.parametrize("driver", DRIVERS)
@pytest.mark.parametrize("task", CASES)
def test_every_task_driver_and_relaxation_beat_doing_nothing(task, driver, relaxation):
    assert error_of(task, driver, relaxation=relaxation) < undefended_error(task) / 2


@pytest.mark.parametrize("task", CASES)
def test_the_relaxation_that_is_given_is_the_one_that_is_asked(task):
    class Blind(TopK):
        def separate(self, centered, weights, level):
            return super().separate(0 * centered, weights, level)

    assert error_of(task, "filter", relaxation=Blind(1)) > 1.5 * error_of(task, "filter")


@pytest.mark.parametrize("task", CASES)
def test_max_rounds_limits_the_history(task):
    law, settings, attack, own = CASES[task]
    data = contaminated(law, n=600, d=3, eps=EPS, attack=attack, **settings)
    found = TASKS[task].estimate(*data.inputs, EPS, method=greedy, max_rounds=1, **own)
    assert len(found.history) == 1


@pytest.mark.parametrize("task", CASES)
def test_the_default_takes_a_relaxation_and_the_spectral_one_changes_nothing(task):
    law, settings, attack, own = CASES[task]
    data = contaminated(law, n=600, d=3, eps=EPS, attack=attack, **settings)
    plain, spectral, other = (
        TASKS[task].estimate(*data.inputs, EPS, **own, **options)
        for options in ({}, {"relaxation": Spectral()}, {"relaxation": capped})
    )
    assert np.array_equal(plain.value, spectral.value)
    assert TASKS[task].measure(other, data)["error"] < error_of(task, idle) / 2


@pytest.mark.parametrize(
    ("task", "method"),
    [(task, driver) for task in ("regression", "halfspace") for driver in DRIVERS[:3]]
    + [("regression", "reduction"), ("classification", "gradient_descent")]
    + [("halfspace", "chow"), ("halfspace", "localization")],
)
def test_a_named_method_does_not_lean_on_the_default(task, method, monkeypatch):
    monkeypatch.setattr("robustcvx.drivers.density.filter.WeightedSample", None)
    assert error_of(task, method) < error_of(task, idle) / 2


def test_a_linear_models_set_sees_one_column_for_each_of_xs():
    @rcx.Relaxation
    def for_three_columns(H):
        assert H.shape == (3, 3)
        return [H >> 0, cp.trace(H) <= 1]

    assert error_of("regression", "filter", relaxation=for_three_columns) < 0.2
    assert error_of("classification", "filter", relaxation=for_three_columns) < 0.1


def test_a_driver_sees_the_rows_numbered_as_in_x_though_one_is_far():
    X = np.random.default_rng(0).standard_normal((200, 3))
    X[0] = 1e4

    def without_row_seven(search):
        assert search.is_far.tolist() == [True] + [False] * 199
        return np.arange(len(search.rows)) != 7

    found = rcx.robust_mean(X, EPS, sigma=1.0, method=without_row_seven)
    assert np.flatnonzero(found.weights == 0).tolist() == [0, 7]


def multi_output_regression(X, Y, eps, **options):
    def fit(weights):
        return np.linalg.solve(X.T * weights @ X, X.T * weights @ Y)

    def gradients(B):
        return X[:, :, None] * (X @ B - Y)[:, None, :]

    return rcx.robust_fit(fit, gradients, len(X), eps, **options)


@pytest.mark.parametrize("relaxation", [None, capped], ids=str)
@pytest.mark.parametrize("driver", DRIVERS)
def test_a_new_task_works_under_every_driver(driver, relaxation):
    rng = np.random.default_rng(0)
    X, B = rng.standard_normal((1000, 2)), np.array([[1, 2], [3e3, 4e3]])
    Y = X @ B + rng.standard_normal((1000, 2)) * [1, 1e-3]
    X[:100], Y[:100] = 3, [3, 3] @ B + [9, -9e-3]
    errors = [
        np.abs((multi_output_regression(X, Y, EPS, **options).value - B) / [1, 1e-3]).max()
        for options in ({"method": driver, "relaxation": relaxation}, {"method": idle})
    ]
    assert errors[0] < 0.2 < 0.8 < errors[1]


def test_a_new_task_with_sigma_has_a_certificate_on_its_rows():
    data = contaminated(n=1000, d=4, eps=EPS, attack="cluster", distance=8)
    found = rcx.robust_fit(lambda w: w @ data.X, lambda mean: data.X - mean, 1000, EPS, sigma=1.0)
    assert found.status == "certified" and found.certificate.verify(data.X - found.value)
    assert np.linalg.norm(found.value - data.mean) < min(0.2, found.certificate.error_bound)


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        ({"rows": lambda mean: np.ones(3)}, "one row for each"),
        ({"rows": lambda mean: np.full(20, np.nan)}, r"rows\(parameters\) has NaN"),
        ({"fit": 3}, "fit must be a function"),
        ({"method": "filtr"}, "Did you mean 'filter'"),
        ({"start": np.ones(3)}, r"start must have shape \(20,\)"),
        ({"start": -np.ones(20)}, "none below 0"),
        ({"start": "auto"}, "start must be weights"),
    ],
)
def test_a_new_tasks_mistakes_are_named(change, complaint):
    task = {"fit": np.sum, "rows": lambda total: np.arange(20.0), "n": 20, "eps": EPS}
    with pytest.raises(rcx.InputError, match=complaint):
        rcx.robust_fit(**task | change)


@rcx.Relaxation
def grouped(H, *, size=2):
    blocks = np.kron(np.eye(H.shape[0] // size), np.ones((size, size)))
    return [H >> 0, cp.trace(H) <= 1, cp.multiply(1 - blocks, H) == 0]


@grouped.projection
def largest_group(mean, *, size):
    groups = mean.reshape(-1, size)
    lengths = np.linalg.norm(groups, axis=1, keepdims=True)
    return (groups * (lengths == lengths.max())).ravel()


@pytest.mark.parametrize(
    "estimator", [rcx.robust_mean, lambda *a, **k: rcx.sparse_mean(*a, 1, **k)]
)
def test_a_set_with_a_projection_is_a_whole_estimator(estimator):
    truth = np.repeat([0, 0.5, 0], 3)
    X = truth + np.random.default_rng(0).standard_normal((500, 9))
    X[:50, :3] += 6
    found = estimator(X, EPS, sigma=1.0, method="filter", relaxation=grouped(size=3))
    assert np.flatnonzero(found.value).tolist() == [3, 4, 5]
    assert np.linalg.norm(found.value - truth) < 0.15
    assert found.certificate is None or found.certificate.verify(X)


def test_the_tail_filter_takes_a_whitened_moment():
    X = np.random.default_rng(0).standard_normal((1000, 4))
    X[:50, 0] += 8
    relaxation = rcx.relaxations.Moments(whiten=True)
    found = rcx.robust_mean(X, EPS, sigma=1.0, method="tail_filter", relaxation=relaxation)
    assert np.linalg.norm(found.value) < 0.15


@pytest.mark.parametrize("method", ["auto", "filter", "cutting_plane", "near_linear"])
@pytest.mark.parametrize("is_diagonal", [True, False])
def test_a_known_covariance_is_sigma_one_on_whitened_rows(method, is_diagonal):
    rng = np.random.default_rng(0)
    white = rng.standard_normal((1500, 3))
    white[:150, 2] += 6
    mixing = np.eye(3) if is_diagonal else np.eye(3) + 0.4 * np.ones((3, 3))
    root = mixing * [1e4, 1, 1e-4]
    X, covariance = 5 + white @ root, root.T @ root
    given = covariance.diagonal() if is_diagonal else covariance
    found = rcx.robust_mean(X, EPS, covariance=given, method=method)
    assert np.linalg.norm((found.value - 5) @ np.linalg.inv(root)) < 0.15
    assert found.certificate.verify(X) and not found.certificate.verify(X + 1e3)
    assert np.linalg.norm(found.value - 5) < found.certificate.error_bound


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"covariance": [1, 1], "sigma": 1.0}, "not both"),
        ({"covariance": [1, 0]}, "above zero"),
        ({"covariance": np.ones((2, 2))}, "positive definite"),
        ({"covariance": [[1, 0.5], [0, 1]]}, "symmetric"),
        ({"covariance": np.eye(3)}, "shape"),
    ],
)
def test_a_bad_covariance_is_named(options, complaint):
    with pytest.raises(rcx.InputError, match=complaint):
        rcx.robust_mean(np.eye(2), EPS, **options)


@pytest.mark.parametrize("size", [1e4, 1e30, 1e200])
@pytest.mark.parametrize("count", [1, 3, 40])
def test_a_new_task_survives_rows_that_break_its_fit(size, count):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((1000, 4))
    Y = X @ np.ones((4, 2)) + rng.standard_normal((1000, 2))
    X[:count] = size * rng.standard_normal((count, 4))
    found = multi_output_regression(X, Y, EPS)
    assert np.abs(found.value - 1).max() < 0.15 and not found.weights[:count].any()


@pytest.mark.parametrize("task", ["regression", "halfspace"])
def test_a_linear_models_witness_is_in_xs_own_columns(task):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((3000, 6))
    y = X[:, 0] + (rng.standard_normal(3000) if task == "regression" else 0)
    X[:100, 4] += 4  # too few for the features alone to show
    X[:100, 0], y[:100] = 0, 6
    y = y if task == "regression" else np.sign(y)
    found = TASKS[task].estimate(X, y, EPS, method="cutting_plane", relaxation=capped, max_rounds=1)
    assert max(found.cuts, key=lambda cut: cut.dual).witness.diagonal().argmax() == 4


@pytest.mark.parametrize("method", ["filter", "cutting_plane", "reduction"])
def test_far_responses_do_not_hide_in_a_regression_with_few_rows(method):
    rng = np.random.default_rng(0)
    X, y = rng.standard_normal((300, 100)), rng.standard_normal(300)
    X[:30] = 3 * np.eye(100)[0]
    y[:30] = 4000
    assert np.linalg.norm(rcx.robust_regression(X, y, EPS, method=method).value) < 1.2


def test_a_new_task_takes_the_density_filter():
    data = contaminated(n=4000, d=4, eps=EPS, attack="point_mass", distance=2)
    task = (lambda w: w @ data.X, lambda mean: data.X - mean, 4000, EPS)
    assert np.linalg.norm(rcx.robust_fit(*task, method="auto").value - data.mean) < 0.07  # of 0.2


def test_rows_that_overflow_to_nan_are_outliers():
    X = np.random.default_rng(0).standard_normal((300, 2))
    X[:5] = 1e308
    found = rcx.robust_fit(lambda w: w @ X[:, 0], lambda _: 2 * X[:, 0] - 2 * X[:, 1], 300, 0.1)
    assert abs(found.value) < 0.2 and not found.weights[:5].any()
