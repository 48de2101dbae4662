"""Copied rows keep their values and their types, and text in them stays text."""

import csv
import datetime
import io
import struct
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from scipy import sparse
from scipy.io import loadmat, savemat, whosmat

from robustcvx.datasets import Dialect, read_samples
from robustcvx.datasets.files.cells import inert

X = np.random.default_rng(0).standard_normal((6, 2))
KEPT = np.array([True, False, True, True, False, True])


def copied(path, **dialect):
    copy = path.with_stem("copy")
    read_samples(path, Dialect(**dialect)).copy_rows(copy, KEPT)
    return copy


def test_matlab_variables_keep_their_class_and_orientation(tmp_path):
    path = tmp_path / "x.mat"
    variables = {
        "whole": np.uint8([[3], [0], [3], [1], [2], [2]]),
        "X": X,
        "flag": X[:, :1] > 0,
        "row": np.float32(X[:, 0]),
        "complex": X * 1j,
        "links": sparse.csc_array(X > 0),
        "cells": np.array(["a ", "", "bb", "c", "d", "e"], dtype=object),
    }
    savemat(path, variables)
    content = bytearray(path.read_bytes())
    assert content[144] == 9  # the first variable's class, uint8
    content[144] = 6  # a double stored as bytes, as MATLAB writes it
    path.write_bytes(content)
    copy = copied(path, variable="X")
    assert whosmat(copy) == [
        (name, tuple(4 if side == 6 else side for side in shape), kind)
        for name, shape, kind in whosmat(path)
    ]
    found = loadmat(copy, squeeze_me=True)
    for name in variables.keys() - {"links"}:
        assert found[name].tolist() == np.squeeze(variables[name])[KEPT].tolist()


def test_a_matlab_object_beside_the_rows_is_passed_over(tmp_path):
    plain = io.BytesIO()
    savemat(plain, {"X": X})
    names = [struct.pack("<II8s", 1, len(name), name) for name in (b"note", b"MCOS", b"string")]
    opaque = struct.pack("<4I", 6, 8, 17, 0) + b"".join(names) + plain.getvalue()[128:]
    path = tmp_path / "x.mat"
    path.write_bytes(plain.getvalue() + struct.pack("<II", 14, len(opaque)) + opaque)
    assert np.array_equal(loadmat(copied(path, variable="X"))["X"], X[KEPT])


@pytest.mark.parametrize("index", [None, pd.RangeIndex(6), pd.RangeIndex(9, 21, 2, name="at")])
def test_parquet_columns_keep_their_values_and_types(index, tmp_path):
    frame = pd.DataFrame({"a": X[:, 0]}, index)
    table = pa.table({"a": X[:, 0]}) if index is None else pa.Table.from_pandas(frame)
    others = {
        "large": pa.array([None, *range(2**60, 2**60 + 5)]),
        "day": pa.array([datetime.date(2020, 1, day) for day in range(1, 7)]),
        "price": pa.array([Decimal("1.10")] * 6, pa.decimal128(9, 2)),
        "view": pa.array(list("uvwxyz"), pa.string_view()),
        "views": pa.array([[word] for word in "uvwxyz"], pa.list_(pa.string_view())),
    }
    for name, column in others.items():
        table = table.append_column(name, column)
    pq.write_table(table, tmp_path / "x.parquet")
    copy = copied(tmp_path / "x.parquet", drop=list(others))
    stored, found = pq.read_table(tmp_path / "x.parquet"), pq.read_table(copy)
    for name in stored.column_names:
        assert found[name].type == stored[name].type
        assert found[name].to_pylist() == np.array(stored[name].to_pylist())[KEPT].tolist()
    if index is not None:
        pd.testing.assert_index_equal(pd.read_parquet(copy, columns=["a"]).index, index[KEPT])


@pytest.mark.parametrize("delimiter", [",", ";", ", ", "   "])
def test_only_the_formula_changes_in_a_row_of_text(delimiter, tmp_path):
    lines = ["code|note|a", *(f'"00{at}"|"=A{at} ""x"""|-{at}.50' for at in range(6))]
    lines = [line.replace("|", delimiter) + "\n" for line in lines]
    (tmp_path / "x.csv").write_text("".join(lines))
    copy = copied(tmp_path / "x.csv", drop=["code", "note"])
    assert copy.read_text() == "".join(np.array(lines)[[True, *KEPT]]).replace("=", "'=")


@pytest.mark.parametrize(
    "label", ["=1+1", "x;=3+3", "x;@A1;", "x\t-A1", 'x;"=3+3"', "x\n+A1", "x;;=A1", "=\nA1"]
)
@pytest.mark.parametrize("delimiter", ",;\t")
def test_a_label_is_text_whichever_delimiter_a_spreadsheet_expects(label, delimiter):
    written = io.StringIO()
    csv.writer(written).writerow(["a", inert(label), "b"])
    rows = csv.reader(written.getvalue().splitlines(), delimiter=delimiter)
    assert not any(cell.lstrip('"').startswith(tuple("=+-@")) for row in rows for cell in row)
    assert inert(label).replace("'", "") == label


@pytest.mark.parametrize(
    "cell", ["-1.5", "+2", "-inf", "-", "-33.7%", "-$5", "a=1;b=2", "1;-2", "a; -b"]
)
def test_what_is_no_formula_is_left_alone(cell):
    assert inert(cell) == cell
