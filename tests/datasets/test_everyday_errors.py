"""The everyday errors, against the clean rows that they were made from."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.sparse import csr_array

from robustcvx import InputError
from robustcvx.datasets import contaminated
from robustcvx.datasets.laws.base import empirical_law

N = 200
ROW = np.arange(N, dtype=float)
CLEAN = np.c_[ROW % 2, ROW + 1, ROW % 10, 1000 * np.sqrt(ROW + 1)]


def spoiled(attack, X=CLEAN, y=ROW, store=np.array, eps=0.1, **options):
    """The outliers and their y, which by default is the number of the row they were made from."""

    def law(rng):
        order = rng.permutation(N)
        return replace(empirical_law(store(X[order])), y=y[order])

    data = contaminated(law, eps=eps, attack=attack, contamination="additive", **options)
    rows = csr_array(data.X).toarray()
    if y is ROW and options.get("column") != "y":
        assert sorted(data.y) == ROW.tolist()
        assert np.array_equal(rows[data.is_inlier], X[data.y[data.is_inlier].astype(int)])
    return rows[~data.is_inlier], data.y[~data.is_inlier]


def changed_columns(attack, X=CLEAN, **options):
    rows, y = spoiled(attack, X, **options)
    return tuple(np.flatnonzero((rows != X[y.astype(int)]).any(axis=0)) + 1)


@pytest.mark.parametrize("store", [np.array, csr_array])
@pytest.mark.parametrize(
    ("attack", "options", "expected"),
    [
        ("wrong_unit", {"column": 2, "factor": 2.54}, CLEAN * [1, 2.54, 1, 1]),
        ("sentinel", {"column": 4}, np.where([0, 0, 0, 1], -999, CLEAN)),
        ("shifted_column", {"column": 1, "distance": -30}, CLEAN - [15, 0, 0, 0]),
        ("zero_rows", {}, 0 * CLEAN),
        ("swapped_columns", {"column": 3, "other": 1}, CLEAN[:, [2, 1, 0, 3]]),
    ],
)
def test_an_error_changes_only_its_cells_and_keeps_each_rows_y(attack, options, expected, store):
    rows, y = spoiled(attack, store=store, **options)
    assert len(rows) == 20
    assert rows == pytest.approx(expected[y.astype(int)])
    assert len(spoiled(attack, store=store, eps=0, **options)[0]) == 0


def test_by_default_any_many_valued_column_is_spoiled_and_no_other():
    assert {changed_columns("sentinel", rng=seed) for seed in range(12)} == {(2,), (4,)}
    assert {changed_columns("swapped_columns", rng=seed) for seed in range(4)} == {(2, 4)}
    assert {changed_columns("swapped_columns", other=2, rng=seed) for seed in range(4)} == {(2, 4)}


def test_without_a_many_valued_column_the_one_with_most_values_is_spoiled():
    assert {changed_columns("sentinel", CLEAN[:, [0, 2]], rng=s) for s in range(4)} == {(2,)}


def test_the_response_can_be_spoiled_in_place_of_a_column():
    rows, y = spoiled("wrong_unit", column="y")
    assert np.array_equal(rows, CLEAN[(y / 1000).astype(int)])


@pytest.mark.parametrize(
    ("attack", "options", "message"),
    [
        ("sentinel", {"column": 5}, "no column 5: X has 4"),
        ("sentinel", {"column": 0}, "greater than or equal to 1"),
        ("sentinel", {"column": "y", "y": 2 * (ROW % 2) - 1}, "random_flips"),
        ("swapped_columns", {"column": 2, "other": 2}, "two different columns"),
        ("swapped_columns", {"X": CLEAN[:, :1]}, "two different columns"),
    ],
)
def test_a_wrong_column_is_refused(attack, options, message):
    with pytest.raises(InputError, match=message):
        spoiled(attack, **options)
