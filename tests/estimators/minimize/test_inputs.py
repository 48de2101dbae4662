"""Awkward and wrong inputs."""

import itertools

import numpy as np
import pytest
from scipy import sparse

import robustcvx as rcx

DEFENCES = ["auto", "sever", "filter"]


@pytest.mark.parametrize("method", DEFENCES)
def test_rows_at_1e300(data, squared, method):
    X, y = data.X[:500], data.y[:500]
    X[:5], y[:3], y[3:5] = 1e300, -1e300, 0
    found = rcx.robust_minimize(squared(X, y), np.zeros(8), 0.05, method=method)
    assert not found.weights[:5].any()
    assert np.linalg.norm(found.value - data.beta) < 0.4
    for loss in ("logistic", "hinge"):
        model = rcx.robust_classification(X, data.signs[:500], 0.05, loss=loss, method=method)
        assert np.mean(np.sign(model.predict(data.X[500:])) == data.signs[500:]) > 0.78


@pytest.mark.parametrize("loss", ["logistic", "hinge"])
def test_units_do_not_matter(data, loss):
    X, signs = data.X[:400], data.signs[:400]
    expected = rcx.robust_classification(X, signs, 0.05, loss=loss).predict(X)
    for moved in (X * 1e-8, X * np.logspace(-8, 8, 8), X + 1e9):
        found = rcx.robust_classification(moved, signs, 0.05, loss=loss).predict(moved)
        assert found == pytest.approx(expected, abs=0.05)


@pytest.mark.parametrize("method", [*DEFENCES, "trim_l2", "trim_gradient", "trim_loss"])
@pytest.mark.parametrize("loss", ["logistic", "hinge"])
@pytest.mark.parametrize("shape", [(4, 2), (30, 60), (200, 3)])
def test_separable_data_with_a_constant_column(method, loss, shape):
    X = np.random.default_rng(1).standard_normal(shape)
    y = np.arange(len(X)) % 2
    X[:, 0], X[:, -1] = X[:, 0] + 20 * y, 7
    before = X.copy()
    model = rcx.robust_classification(X, y, 0.1, loss=loss, method=method)
    assert np.mean((model.predict(X) > 0) == y) >= 0.75
    assert np.array_equal(X, before)


@pytest.mark.parametrize("method", DEFENCES)
def test_exact_fits(data, squared, method):
    X = data.X[:300]
    for gradients, answer in [
        (squared(X, X @ data.beta), data.beta),
        (lambda x: x - np.ones((20, 8)), np.ones(8)),
        (lambda x: np.zeros((20, 8)), np.zeros(8)),
    ]:
        found = rcx.robust_minimize(gradients, np.zeros(8), 0.1, method=method)
        assert found.status == "uncertified"
        assert found.value == pytest.approx(answer, abs=1e-6)


def test_an_exact_fit_does_not_wander_in_rounding_error(data, squared):
    X, calls = data.X[:300], itertools.count()
    gradients = squared(X, X @ data.beta)

    def counted(w):
        assert next(calls) < 1000
        return gradients(w)

    assert rcx.robust_minimize(counted, np.zeros(8), 0.1).status == "uncertified"


def test_weights_that_oscillate_end_the_descent(data):
    X, turns = data.X[:400], itertools.cycle([0, 1])

    def alternating(search):
        search.check(1.0 * (np.arange(400) % 10 != next(turns)))

    found = rcx.robust_minimize(lambda x: x - X, np.ones(8), 0.1, method=alternating)
    assert found.status == "uncertified" and len(found.history) <= 5
    assert found.value == pytest.approx(X.mean(axis=0), abs=0.05)


def test_many_rounds_of_sever_leave_two_fifths_of_the_rows(data):
    found = rcx.robust_regression(data.X[:100], data.y[:100], 0.1, method="trim_l2", rounds=90)
    assert np.count_nonzero(found.weights) == 40


def test_sparse_gradients_of_the_caller(data):
    X = sparse.random_array((600, 30), density=0.1, rng=0, format="csr")
    y = X @ np.ones(30) + 0.1 * data.X[:600, 0]
    y[:20] = 1000
    found = rcx.robust_minimize(lambda w: X.multiply((X @ w - y)[:, None]), np.zeros(30), 0.05)
    assert np.abs(found.value - 1).max() < 0.15


@pytest.mark.parametrize(
    ("gradients", "message"),
    [
        (lambda x: x, "not their sum or mean"),
        (lambda x: np.ones((2, 9)), r"shape \(2, 9\)"),
        (lambda x: np.ones((9 + x.any(), 2)), "same n every time"),
        (lambda x: [[0, 1], [np.nan, 1], [1, 1]], r"gradients\(x0\) has NaN .* rows 1 "),
        (lambda x: np.full((9, 2), np.inf), "infinite"),
        (lambda x: "text", "real numbers"),
        (np.ones((9, 2)), "must be a function"),
    ],
)
def test_wrong_gradients(gradients, message):
    with pytest.raises(rcx.InputError, match=message):
        rcx.robust_minimize(gradients, np.zeros(2), 0.1)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "severe"}, "Did you mean 'sever'"),
        ({"method": "sever", "rounds": 0}, "rounds must be"),
        ({"method": "gradient_descent", "mean_method": "x"}, "Unknown mean_method"),
        ({"method": "trim_loss"}, "gradients don't reveal"),
    ],
)
def test_wrong_options(data, options, message):
    with pytest.raises(rcx.InputError, match=message):
        rcx.robust_minimize(lambda x: x - data.X, np.zeros(8), 0.1, **options)


@pytest.mark.parametrize("method", ["auto", "undefended"])
def test_a_step_past_a_pole_is_not_taken_for_an_unbounded_loss(method):
    waits = np.random.default_rng(0).uniform(1, 3, 500)
    found = rcx.robust_minimize(lambda rate: waits - 1 / rate, 3.0, 0.05, method=method)
    assert found.status == "uncertified"
    assert found.value == pytest.approx(1 / waits.mean(), rel=0.01)


@pytest.mark.parametrize("slope", [0, -1])
def test_an_unbounded_loss_is_reported(data, slope):
    found = rcx.robust_minimize(lambda x: data.X + 1 + slope * x, np.zeros(8), 0.1)
    assert found.status == "round_limit" and "without end" in found.message


def test_steps_that_are_lost_in_rounding_end_the_search():
    X = np.random.default_rng(0).standard_normal((500, 3))
    labels, calls = X @ [1, -2, 3] > 0, itertools.count()

    def gradients(w):
        assert next(calls) < 30_000
        return X * (1 / (1 + np.exp(-X @ w)) - labels)[:, None]

    found = rcx.robust_minimize(gradients, np.zeros(3), 0.1)
    assert np.mean((X @ found.value > 0) == labels) > 0.98


def test_fit_intercept_is_true_or_false(data):
    with pytest.raises(rcx.InputError, match="True or False"):
        rcx.robust_classification(data.X, data.signs, 0.1, fit_intercept="no")
