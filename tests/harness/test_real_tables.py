"""The real tables' laws, and the metrics of any file, against pandas, NumPy and scikit-learn."""

import os
from pathlib import Path
from typing import get_args

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import LinearRegression
from sklearn.metrics import log_loss, mean_squared_error

from robustcvx import InputError, robust_classification
from robustcvx.core.estimate import Estimate
from robustcvx.core.linear import LinearEstimate
from robustcvx.datasets import contaminated
from robustcvx.datasets.laws.real_tables import AnyTable, ClassificationTable
from robustcvx.datasets.sources import DATA_VARIABLE
from robustcvx.harness.tasks import TASKS

N = 300
_rng = np.random.default_rng(0)
X = np.c_[np.arange(N) % 24, _rng.normal(5e4, 1e4, N), _rng.random(N) < 0.2]
Y = X @ [0.1, 1e-4, 1] + _rng.standard_normal(N)
CLEAN = {"eps": 0, "attack": "none"}
SPOILED = {"eps": 0.1, "attack": "wrong_unit", "contamination": "additive"}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Two tables, each with a column that looks like an ID."""
    folder = tmp_path_factory.mktemp("data")
    (folder / "tables").mkdir()
    for name, first, y in (("bikeshare", "hr", Y), ("oj", "StoreID", Y > 7)):
        frame = pd.DataFrame(np.c_[X, y], columns=[first, "income", "urban", "y"])
        frame.to_csv(folder / "tables" / f"{name}.csv.gz", index=False)
    return folder


def of_file(path, rows, **options):
    np.save(path, rows)
    return contaminated("file", path=path, **(CLEAN | options))


def in_order(rows):
    return rows[np.lexsort(rows.T)]


@pytest.mark.parametrize(
    ("law", "dataset", "y"),
    [("regression_table", "bikeshare", Y), ("classification_table", "oj", np.sign(Y - 7))],
)
def test_every_row_is_either_fitted_or_held_out_with_its_own_y(folder, law, dataset, y):
    data = contaminated(law, folder=folder, dataset=dataset, **CLEAN)
    assert data.X.shape == (240, 3)
    rows = np.r_[np.column_stack(data.inputs), np.column_stack(data.law.test)]
    assert in_order(rows) == pytest.approx(in_order(np.c_[X, y]))


@pytest.mark.parametrize("dataset", get_args(AnyTable))
def test_a_real_table_is_read_whole(dataset):
    path = Path(os.environ[DATA_VARIABLE]) / "tables" / f"{dataset}.csv.gz"
    if not path.is_file():
        pytest.skip("The real tables are absent.")
    frame, data = pd.read_csv(path), contaminated("table", dataset=dataset, **CLEAN)
    assert data.X.shape == frame.shape
    assert data.law.deviations == pytest.approx(frame.std(ddof=0).to_numpy())
    assert (frame.iloc[:, -1].nunique() == 2) == (dataset in get_args(ClassificationTable))


def test_a_missing_table_names_the_script_that_writes_it(folder, monkeypatch):
    monkeypatch.setenv(DATA_VARIABLE, str(folder))
    with pytest.raises(InputError, match=r"has no wage.csv.gz.*experiments/write_tables.py"):
        contaminated("table", dataset="wage", **CLEAN)
    monkeypatch.delenv(DATA_VARIABLE)
    with pytest.raises(InputError, match=rf"table wage.*write_tables.py.*{DATA_VARIABLE}"):
        contaminated("table", dataset="wage", **CLEAN)


def test_a_table_of_the_wrong_kind_is_refused(folder):
    with pytest.raises(InputError, match="caravan"):
        contaminated("classification_table", folder=folder, dataset="bikeshare", **CLEAN)


@given(powers=st.lists(st.integers(-8, 8), min_size=3, max_size=3))
def test_column_errors_ignore_units_and_constant_columns(tmp_path_factory, powers):
    rows = np.c_[X[::-1] * 10.0 ** np.array(powers), np.full(N, 0.1)]
    data = of_file(tmp_path_factory.mktemp("units") / "rows.npy", rows)
    gaps = np.array([0.1, -0.5, 0.2, 0])
    expected = {"typical_column": 0.2, "worst_column": 0.5}
    mean = rows.mean(axis=0) + gaps * rows.std(axis=0) + [0, 0, 0, 1]
    found = TASKS["mean"].measure(Estimate(mean), data)
    assert {key: found[key] for key in expected} == pytest.approx(expected)
    covariance = np.cov((rows * (1 + gaps)).T, bias=True)
    found = TASKS["covariance"].measure(Estimate(covariance), data)
    expected["worst_entry"] = 1 - 0.5**2
    assert {key: found[key] for key in expected} == pytest.approx(expected)


def test_the_worst_entry_sees_a_wrong_correlation(tmp_path):
    rows = np.c_[X[:, 1], Y]
    data = of_file(tmp_path / "rows.npy", rows)
    found = TASKS["covariance"].measure(Estimate(np.diag(rows.var(axis=0))), data)
    assert found["worst_column"] == pytest.approx(0, abs=1e-12)
    assert found["worst_entry"] == pytest.approx(np.corrcoef(rows.T)[0, 1])


def test_a_constant_file_has_no_column_errors(tmp_path):
    data = of_file(tmp_path / "rows.npy", np.full((30, 2), 0.1))
    assert list(TASKS["mean"].measure(Estimate(np.ones(2)), data)) == ["error"]


def test_a_regressions_loss_is_over_that_of_least_squares_on_the_clean_rows(folder):
    data = contaminated("regression_table", folder=folder, dataset="bikeshare", **SPOILED)
    (rows, y), model = data.law.test, LinearEstimate(np.array([0.1, 0, 1]), intercept=5.0)
    plain = LinearRegression(tol=1e-12).fit(data.X[data.is_inlier], data.y[data.is_inlier])
    ratio = mean_squared_error(y, model.predict(rows)) / mean_squared_error(y, plain.predict(rows))
    assert TASKS["regression"].measure(model, data)["loss_ratio"] == pytest.approx(ratio)


def test_a_classifiers_log_loss_is_over_that_of_the_plain_fit_to_the_clean_rows(folder):
    data = contaminated("classification_table", folder=folder, dataset="oj", **SPOILED)
    (rows, y), model = data.law.test, LinearEstimate(np.array([0.1, 0, 1]), intercept=-2.0)
    clean = data.X[data.is_inlier], data.y[data.is_inlier]
    plain = robust_classification(*clean, 0, method="undefended")
    ours, theirs = (log_loss(y, 1 / (1 + np.exp(-one.predict(rows)))) for one in (model, plain))
    found = TASKS["classification"].measure(model, data)
    assert (found["test_log_loss"], found["loss_ratio"]) == pytest.approx((ours, ours / theirs))


def test_a_fit_is_still_judged_where_the_clean_rows_have_one_class(tmp_path):
    options = {"response": -1, "binary": True, "n": 3}
    data = of_file(tmp_path / "rows.npy", np.c_[X[:, 1:], np.arange(N) == 7], **options)
    found = TASKS["classification"].measure(LinearEstimate(np.zeros(2)), data)
    assert found["test_log_loss"] == pytest.approx(np.log(2))
    assert "loss_ratio" not in found
