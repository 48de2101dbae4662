"""The defaults on what ordinary tables have: mixed units, categories, ties and gross errors."""

import os
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.datasets import load_diabetes

import robustcvx as rcx
from robustcvx.datasets import contaminated
from robustcvx.datasets.sources import DATA_VARIABLE
from robustcvx.drivers.density.models import refutes_gaussian
from robustcvx.drivers.density.table import ColumnSummary


def table(n=1500, seed=0):
    """A rare category, a top code, a zero-inflated amount, a skewed column and a Gaussian one."""
    rng = np.random.default_rng(seed)
    amount = (rng.random(n) < 0.25) * rng.exponential(size=n)
    top_coded = np.minimum(rng.exponential(size=n), 2)
    columns = [rng.random(n) < 0.04, top_coded, amount, rng.gamma(2, size=n), rng.normal(size=n)]
    return np.column_stack(columns) * [1, 1e3, 1e-3, 7, 1] + [0, 0, 0, 0, 50]


def weights_of(task, A, eps=0.1):
    if task == "regression":
        return rcx.robust_regression(A[:, :-1], A[:, -1], eps).weights
    return (rcx.robust_mean if task == "mean" else rcx.robust_covariance)(A, eps).weights


every_task = pytest.mark.parametrize("task", ["mean", "covariance", "regression"])


@every_task
def test_a_clean_table_keeps_its_rows(task):
    weights = weights_of(task, table())
    assert weights.mean() / weights.max() > 0.998


@every_task
@settings(max_examples=15)
@given(
    column=st.integers(1, 4),
    distance=st.sampled_from([-20, 20, 1e3, 1e200]),
    seed=st.integers(0, 9),
)
def test_a_spoiled_column_loses_its_errors_and_nothing_else(task, column, distance, seed):
    A = table(seed=seed)
    A[::20, column] += distance * A[:, column].std()
    weights = weights_of(task, A)
    assert weights[::20].sum() < 1e-9
    assert weights.mean() / weights.max() > 0.945


@every_task
@settings(max_examples=8)
@given(column=st.integers(0, 4), exponent=st.integers(-9, 9), seed=st.integers(0, 9))
def test_units_row_order_and_rounding_change_no_weight(task, column, exponent, seed):
    A, rng = table(seed=seed), np.random.default_rng(seed)
    A[:90, 3:] += [60, 6]
    order = rng.permutation(len(A))
    changed = A * np.where(np.arange(5) == column, 10.0**exponent, 1)
    changed *= 1 + 2e-16 * rng.standard_normal(A.shape)
    assert np.abs(weights_of(task, changed[order]) - weights_of(task, A)[order]).sum() < 0.01


def test_row_order_does_not_change_a_small_tables_covariance():
    X = load_diabetes().data
    found = [rcx.robust_covariance(np.random.default_rng(s).permutation(X), 0.1) for s in range(4)]
    assert len({one.status for one in found}) == 1
    for one in found:
        assert np.linalg.norm(one.value - found[0].value) < 0.02 * np.linalg.norm(one.value)


def test_five_values_with_one_gross_error():
    values = [150.4, 28.8, 46.6, 40.2, 46.5]
    assert rcx.robust_covariance(values, 0.2).value == pytest.approx(np.var(values[1:], ddof=1))


def test_a_column_that_is_mostly_zero_keeps_its_other_values():
    values = np.where(np.arange(700) % 7, 0, np.arange(700) % 19 + 1)
    assert rcx.robust_mean(values, 0.1).value == pytest.approx(values.mean(), abs=0.15)


def test_small_categories_lose_their_outliers_and_not_their_good_rows():
    rng, levels = np.random.default_rng(0), np.repeat(np.arange(20), 10)
    X, truth = np.eye(20)[levels][:, 1:], 3 * rng.standard_normal(20)
    y = truth[levels] + rng.standard_normal(200)
    y[[15, 75, 155]] += 30
    assert np.abs(rcx.robust_regression(X, y, 0.1).predict(X) - truth[levels]).max() < 1


def test_a_censored_response_keeps_its_slope():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((2000, 2))
    y = np.clip(0.7 + X @ [0.8, 0.4] + rng.standard_normal(2000), 1, 5)
    plain = np.linalg.lstsq(np.c_[X, np.ones(2000)], y)[0][:2]
    assert rcx.robust_regression(X, y, 0.1).value == pytest.approx(plain, rel=0.02)


@pytest.mark.parametrize("seed", range(3))
def test_the_attacks_that_beat_a_list_of_rules_gain_little(seed):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((10_000, 30))
    X[:1000] *= 0.55
    X[:1000, 0] += np.repeat([2.4, 4], [820, 180])
    assert np.linalg.norm(rcx.robust_mean(X, 0.1).value) < 0.12  # the sample mean has 0.27

    X, y = rng.standard_normal((6000, 20)), rng.standard_normal(6000)
    along = np.r_[2.1 + 0.8 * X[:470, 0], -1.9 + 1.2 * X[470:600, 0]]
    X[:600] *= 0.3
    X[:600, 0], y[:600] = along, 0.65 * y[:600] + 0.8 * np.sign(along) + 1.3 * along
    assert np.linalg.norm(rcx.robust_regression(X, y, 0.1).value) < 0.2  # least squares has 0.58


@settings(max_examples=60)
@given(
    eps=st.sampled_from([0.02, 0.1, 0.3, 0.45]),
    position=st.sampled_from([0, 0.5, 1, 2, 4, 1e3]),
    spread=st.sampled_from([0, 0.3, 1, 5]),
    removal=st.sampled_from([None, [9.0, 0, 0], [0, -9.0, 0]]),
)
def test_no_outliers_make_gaussian_inliers_look_like_another_law(eps, position, spread, removal):
    options = {"position": position, "spread": spread, "removal": removal}
    values = contaminated(n=4000, d=1, eps=eps, attack={"name": "groups", **options}).X[:, 0]
    assert not refutes_gaussian(values, np.ones(4000), eps)


@pytest.mark.parametrize("column", range(4))
def test_a_tables_other_columns_refute_the_gaussian(column):
    assert refutes_gaussian(table(10_000)[:, column], np.ones(10_000), 0.05)


def test_a_heavy_tail_is_no_gross_error():
    X = np.random.default_rng(0).pareto(3, (20_000, 5))
    assert ColumnSummary.of(X, 0.1).is_gross.sum() <= 10


@pytest.mark.skipif(not Path(os.environ[DATA_VARIABLE]).exists(), reason="needs the real tables")
@pytest.mark.parametrize(
    ("name", "task", "column", "spoil"),
    [
        ("auto", "mean", 4, lambda cells: -999),
        ("boston", "covariance", 5, lambda cells: 1000 * cells),
        ("carseats", "regression", 1, lambda cells: 1000 * cells),
        ("wage", "regression", 0, lambda cells: cells),
        ("fair", "mean", 2, lambda cells: cells),
    ],
)
def test_public_tables(name, task, column, spoil):
    clean = contaminated("table", dataset=name, eps=0, attack="none").X
    A = clean.copy()
    A[::20, column] = spoil(A[::20, column])
    weights = weights_of(task, A)
    assert weights[(clean != A).any(axis=1)].sum() < 1e-9
    assert np.abs((weights @ A - clean.mean(axis=0)) / clean.std(axis=0)).max() < 0.12


@pytest.mark.parametrize("seed", range(3))
def test_a_unit_does_not_decide_what_a_skewed_table_loses(seed):
    X = np.exp(np.random.default_rng(seed).standard_normal((3000, 4)) * [0.3, 0.5, 1, 1.5])
    units = np.array([1, 1e3, 1, 1e-3])
    plain, rescaled = (rcx.robust_mean(A, 0.1, rng=0) for A in (X, X * units))
    assert np.allclose(rescaled.value / units, plain.value, rtol=1e-4)
    assert plain.status == rescaled.status == "assumption_refuted"


@pytest.mark.parametrize("seed", range(3))
def test_a_far_cluster_among_few_rows_does_not_turn_the_fit(seed):
    rng = np.random.default_rng(seed)
    X, y = rng.standard_normal((100, 5)), rng.standard_normal(100)
    X[:10], y[:10] = X[:10] / 10 + [20, 0, 0, 0, 0], y[:10] / 10 + 10
    assert rcx.robust_regression(X, y, 0.1).weights[:10].sum() < 1e-6


def test_a_binary_response_keeps_its_smaller_class():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((3000, 5))
    y = 1.0 * (X[:, 0] / 2 + rng.standard_normal(3000) > 1.2)
    assert rcx.robust_regression(X, y, 0.1).weights @ y == pytest.approx(y.mean(), abs=0.005)


@pytest.mark.parametrize("seed", range(3))
def test_a_small_far_group_does_not_shield_a_large_near_one(seed):
    X = np.random.default_rng(seed).standard_normal((8000, 10))
    X[:800] *= [0.7] + [0.3] * 9
    X[:800, 0] += np.repeat([5.5, 10, -4.3], [700, 55, 45])
    assert np.linalg.norm(rcx.robust_covariance(X, 0.1).value - np.cov(X[800:].T)) < 0.15
    assert np.linalg.norm(rcx.robust_mean(X, 0.1).value - X[800:].mean(axis=0)) < 0.03


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("axes", "across"), [(7, 0.2), (1, 0.4)])
def test_near_narrow_clusters_do_not_use_up_the_budget(axes, across, seed):
    shape = {"position": 2.2, "spread": 0.9, "axes": axes, "across": across, "mirrored": 0.4}
    data = contaminated(n=8000, d=10, eps=0.1, attack={"name": "groups"} | shape, rng=seed)
    truth = np.cov(data.X[data.is_inlier].T)
    assert np.linalg.norm(rcx.robust_covariance(data.X, 0.1).value - truth) < 0.25
