"""The one-shot programs and their constraints, against brute force and closed forms."""

import itertools

import cvxpy as cp
import numpy as np
import pytest

import robustcvx as rcx
from robustcvx import sos
from robustcvx.relaxations import certifiably_hypercontractive, certifiably_subgaussian

ANGLES = np.linspace(0, np.pi, 2000)
CIRCLE = np.array([np.cos(ANGLES), np.sin(ANGLES)])  # in a plane, a form ≥ 0 is a sum of squares


def chosen(mask):
    w = sos.variables("w", len(mask))
    return sos.PseudoExpectation(w, 2, equalities=w - mask), w / mask.sum()


def top_moment(rows, degree):
    heights = rows @ CIRCLE
    differences = (heights[:, None] - heights) / 2**0.5
    return (differences**degree).mean(axis=(0, 1)).max() / {2: 1, 4: 3, 6: 15}[degree]


@pytest.mark.parametrize("degree", [2, 4, 6])
def test_the_least_subgaussian_bound_of_a_fixed_subset_is_its_top_moment(degree):
    X, mask = np.random.default_rng(0).standard_normal((8, 2)), 1.0 * (np.arange(8) > 1)
    (E, weights), bound = chosen(mask), cp.Variable()
    constraints = E.constraints + certifiably_subgaussian(E, weights, X, bound, degree=degree)
    least = cp.Problem(cp.Minimize(bound), constraints).solve("CLARABEL")
    assert least == pytest.approx(top_moment(X[2:], degree), rel=1e-3)


@pytest.mark.parametrize(("slack", "is_feasible"), [(1.02, True), (0.98, False)])
def test_a_fixed_subset_is_hypercontractive_from_its_top_kurtosis(slack, is_feasible):
    X, mask = np.random.default_rng(0).standard_normal((8, 2)), 1.0 * (np.arange(8) > 1)
    heights, (E, weights) = X[2:] @ CIRCLE, chosen(mask)
    kurtosis = ((heights**4).mean(axis=0) / (heights**2).mean(axis=0) ** 2).max()
    constraints = E.constraints + certifiably_hypercontractive(E, weights, X, slack * kurtosis)
    assert np.isfinite(cp.Problem(cp.Minimize(0), constraints).solve("SCS")) == is_feasible


@pytest.mark.parametrize("degree", [2, 4])
@pytest.mark.parametrize(("unit", "shift"), [(1, 0), (1e-8, 0), (1e8, 1e12)])
def test_the_mean_is_that_of_the_best_subset(degree, unit, shift):
    X = np.random.default_rng(1).standard_normal((10, 2))
    X[:2] += 6
    best = min(itertools.combinations(X, 8), key=lambda rows: top_moment(np.array(rows), degree))
    found = rcx.robust_mean(X * unit + shift, 0.2, method="one_shot_sos", degree=degree)
    assert (found.value - shift) / unit == pytest.approx(np.mean(best, axis=0), abs=0.01)


def test_fourth_moments_see_outliers_that_a_wider_axis_hides_from_the_second():
    X = np.random.default_rng(0).standard_normal((40, 2)) * [1, 0.05]
    X[:, 0] = np.sign(X[:, 0])
    X[:2] = [0, 4.2]
    second, fourth = (rcx.robust_mean(X, 0.05, method="one_shot_sos", degree=k) for k in (2, 4))
    assert fourth.value[1] < 0.08 < 0.15 < second.value[1]


def test_hypercontractivity_removes_a_cluster_that_least_trimmed_squares_keeps():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((20, 1))
    y = X[:, 0] + rng.standard_normal(20)
    X[:2], y[:2] = 7, 5.5
    found, trimmed = (
        rcx.robust_regression(X, y, 0.1, method="one_shot_sos", constant=c) for c in (3.5, 100)
    )
    assert found.value == pytest.approx(np.polyfit(X[2:, 0], y[2:], 1)[:1], abs=0.02)
    assert trimmed.weights[:2].all()
    with pytest.raises(rcx.InputError, match="Raise constant"):
        rcx.robust_regression(X, y, 0.1, method="one_shot_sos", constant=0.5)


def test_far_rows_and_equal_rows_get_an_answer():
    X = np.random.default_rng(0).standard_normal((12, 1))
    y = 2 * X[:, 0]
    X[0] = 1e300
    assert rcx.robust_mean(X, 0.1, method="one_shot_sos").value == pytest.approx(X[1:].mean())
    assert rcx.robust_regression(X, y, 0.1, method="one_shot_sos").value == pytest.approx(2)
    assert rcx.robust_regression(X[1:], 0 * y[1:] + 5, 0.1, method="one_shot_sos").intercept == 5
    assert rcx.robust_mean(np.full((6, 2), 3.0), 0.2, method="one_shot_sos").value[0] == 3


def test_large_data_is_refused():
    X = np.zeros((500, 3))
    with pytest.raises(rcx.TooLargeError, match="200 rows"):
        rcx.robust_mean(X, 0.1, method="one_shot_sos")
    with pytest.raises(rcx.TooLargeError, match="degree of at most 12"):
        rcx.robust_mean(X[:10, :1], 0.1, method="one_shot_sos", degree=40)
    with pytest.raises(rcx.TooLargeError, match="side of 410"):
        rcx.robust_regression(X, X[:, 0], 0.1, method="one_shot_sos")


def test_weights_must_be_in_the_variables_of_the_pseudo_expectation():
    E = sos.PseudoExpectation(sos.variables("w", 3), 2)
    with pytest.raises(rcx.InputError, match=r"v\[0\] isn't one"):
        certifiably_subgaussian(E, sos.variables("v", 3), np.eye(3), 1.0)
    with pytest.raises(rcx.InputError, match="PseudoExpectation"):
        certifiably_subgaussian(None, sos.variables("v", 3), np.eye(3), 1.0)
