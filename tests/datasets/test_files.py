import tempfile
from csv import QUOTE_ALL, QUOTE_MINIMAL
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from robustcvx import InputError
from robustcvx.datasets import Dialect, read_samples


def parse_samples(text, dialect=None, **more):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "x.csv")
        path.write_bytes(text.encode())
        return read_samples(path, dialect, **more)


VALUES = [[1.5, -20.25], [3.0, 1234.5], [0.5, 6.0], [7.25, 8.0]]
BODY = "1.5,-20.25\n3,1234.5\n0.5,6\n7.25,8\n"
CLEAN = "a,b\n" + BODY


def prefixed(labels):
    lines = CLEAN.splitlines()
    return "".join(f"{label},{line}\n" for label, line in zip(labels, lines, strict=True))


SAME_TABLE = {
    "clean": CLEAN,
    "headerless": BODY,
    "headerless with a byte-order mark": "\ufeff" + BODY,
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "decimal commas in quotes": 'a,b\n"1,5","-20,25"\n3,"1.234,5"\n"0,5",6\n"7,25",8\n',
    "thousands": CLEAN.replace("1234.5", '"1,234.5"'),
    "tabs": CLEAN.replace(",", "\t"),
    "aligned with spaces": "# " + CLEAN.replace(",", "   "),
    "spaces and decimal commas": CLEAN.replace(",", " ").replace(".", ","),
    "numbers in the IDs": prefixed(["id", *(f"{at}2345 Main St" for at in range(1, 5))]),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "empty rows": "\n" + CLEAN.replace("\n", "\n,\n\n"),
    "title": "Résultats, mars,2024\nSecond line\n\n" + CLEAN,
    "padded title": "Results,\n" + CLEAN,
    "title and no header": "Results\n" + BODY,
    "groups above the names": "Who,Size,Size\n" + prefixed(["id", 1041, 77, 5003, 12]),
    "exponents between semicolons": "a;b\n1.500e0;-2.025e1\n3;1234.5\n5.000e-1;6\n7.250e0;8\n",
    "units": "a,b\ncm,kg\n" + BODY,
    "trailing delimiter": CLEAN.replace("\n", ",\n"),
    "typeset minus": CLEAN.replace("-", "−"),
    "pandas index": pd.DataFrame(VALUES, columns=["a", "b"], index=[9, 2, 5, 1]).to_csv(),
    "pandas index and numbered columns": pd.DataFrame(VALUES).to_csv(),
    "ID column": prefixed(["Patient ID", 1041, 77, 5003, 12]),
    "text IDs": prefixed(["sample_id", "s1", "s2", "s3", "s4"]),
    "a semicolon in every ID": prefixed(["id", *(f"Room {at}; 2nd" for at in range(4))]),
    "IDs on two lines": prefixed(["id", *(f'"Room\n{at}"' for at in range(4))]),
    "spaces before quotes": 'a, b\n1.5, -20.25\n3, "1,234.5"\n0.5, 6\n7.25, 8\n',
    "R row names": prefixed(["", 1, 2, 3, 4]).removeprefix(","),
}


@pytest.mark.parametrize("text", SAME_TABLE.values(), ids=SAME_TABLE)
def test_files_as_people_save_them_give_the_same_numbers(text, tmp_path):
    path = tmp_path / "DATA.CSV"
    path.write_bytes(text.encode())
    assert read_samples(path).X.tolist() == VALUES


@given(
    X=arrays(
        float, st.tuples(st.integers(1, 3), st.integers(2, 4)), elements=st.floats(-1e30, 1e30)
    ),
    marks=st.sampled_from([",.", ";.", ";,", "\t.", "\t,", "|."]),
    header=st.booleans(),
)
def test_what_pandas_writes_is_read_back_exactly(X, marks, header):
    frame = pd.DataFrame(X).add_prefix("x")
    text = frame.to_csv(
        sep=marks[0], decimal=marks[1], header=header, index=False, float_format="%.17e"
    )
    assert np.array_equal(parse_samples(text, Dialect()).X, X)


@pytest.mark.parametrize(
    ("text", "message", "answer", "values"),
    [
        (
            "a;b\n1.234;5\n2.500;7\n",
            "'1.234' on line 2",
            Dialect(decimal=","),
            [[1234, 5], [2500, 7]],
        ),
        ("a\tb\n1.234\t5\n87\t2\n", "thousands", Dialect(decimal=","), [[1234, 5], [87, 2]]),
        ("a\tb\n1,234\t5\n", "thousands", Dialect(decimal=","), [[1.234, 5]]),
        ('a,b\n"1,234",5\n', "thousands", Dialect(decimal=","), [[1.234, 5]]),
        ("a\n1,5\n2,25\n", "one number or two", Dialect(decimal=","), [[1.5], [2.25]]),
        ("size, cm\n1,5\n2,25\n", "one number or two", Dialect(decimal=","), [[1.5], [2.25]]),
        ("a\n1,234.5\n", "--delimiter tab", Dialect(delimiter="tab"), [[1234.5]]),
        ("a\n1 234\n2 500\n", "--delimiter tab", Dialect(delimiter="tab"), [[1234], [2500]]),
        ("a b\nx 1,5\ny 2,25\n", "--decimal ,", Dialect(decimal=",", drop=["a"]), [[1.5], [2.25]]),
        ("Results, March\n1.5,2,3\n", "title", Dialect(header=False), [[1.5, 2, 3]]),
        ("1,05\n2,25\n", "one number or two", Dialect(delimiter=","), [[1, 5], [2, 25]]),
        ("0,1\n" + BODY, "Line 1 could be a header", Dialect(header=True), VALUES),
        (
            prefixed(["town", *"wxyz"]).replace("a,b", "0,1"),
            "Line 1 could be a header",
            Dialect(header=True, drop=["town"]),
            VALUES,
        ),
        ("0,1\n" + BODY, "--no-header", Dialect(header=False), [[0, 1], *VALUES]),
        (prefixed(["t", 1, 2, 3, 4]), "'t' runs 1, 2, 3", Dialect(drop=["t"]), VALUES),
        ("1,5.5\n2,6\n3,2\n4,1\n", "row numbers", Dialect(drop=["1"]), [[5.5], [6], [2], [1]]),
        (
            "t\tx\n1\t5\n2\t6\n3\t2\n4\t1\n",
            "--keep",
            Dialect(keep=["t"], drop=["x"]),
            [[1], [2], [3], [4]],
        ),
        (prefixed(["town", *"wxyz"]), "Text.*'town'", Dialect(drop=["town"]), VALUES),
    ],
)
def test_an_ambiguous_file_is_refused_until_an_option_settles_it(text, message, answer, values):
    with pytest.raises(InputError, match=message):
        parse_samples(text, Dialect())
    assert parse_samples(text, answer).X.tolist() == values


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,b\n1,\n3,4\n", "'' on line 2, column 'b'"),
        ("a,b\n1,2\n\nNaN,4\n", "'NaN' on line 4, column 'a'"),
        ("a,b\n#DIV/0!,2\n3,4\n5,6\n", "'#DIV/0!' on line 2"),
        ("1.5,oops\n" + BODY, "Line 1 .* mend the cell"),
        ("1.5,\n" + BODY, "'' on line 1"),
        (CLEAN + "1,2,3\n", "Line 6 has 3 cells"),
        ("a,b\n1,5,2,5\n3,5,4,5\n", "2 names, but rows have 4"),
        ("a;b\n1,5;2.5\n", "decimal mark of '1,5' on line 2"),
        ("a;b\n1,5;2.310e3\n2,5;1\n", "decimal mark of '2.310e3'"),
        ("a;b\n1,5;2\n2,5;3\n3,5;1\n4,5\n7,5;2\n", "Line 5 has 1 cell"),
        ("#DIV/0!,2\n" + BODY, "'#DIV/0!' on line 1"),
        ("a,b\n5%,7%\n6%,8%\n", "without units"),
        ("a,b\n", "no numbers"),
        ("", "no numbers"),
    ],
)
def test_a_broken_file_is_refused_with_the_place(text, message):
    with pytest.raises(InputError, match=message):
        parse_samples(text, Dialect())


@pytest.mark.parametrize("marks", [",.", ",,", ";,", "\t,", " .", " ,"])
def test_any_layout_gives_the_numbers_or_names_the_doubt(marks):
    delimiter, decimal = marks
    X = np.array([[101.5, 220.25, -3.5], [300.75, 412.5, 8.0], [999.5, 100.5, 0.25]])
    titles, names = ["", "Results, March\n\n"], [None, "size, cm", "size,cm"]
    shapes = [(1, QUOTE_MINIMAL), (2, QUOTE_MINIMAL), (3, QUOTE_ALL)]
    for title, name, (d, quoting) in product(titles, names, shapes):
        header = name and [f"{name}{at}" for at in range(d)]
        text = pd.DataFrame(X[:, :d]).to_csv(
            sep=delimiter, decimal=decimal, header=header or False, index=False, quoting=quoting
        )
        is_doubtful = d == 1 and decimal == "," and delimiter != ","
        dialect = Dialect(header=False if title and not name and d > 2 else None)
        if is_doubtful:
            try:
                message = parse_samples(title + text, dialect).notes[-1]
            except InputError as error:
                message = str(error)
            assert "'101,5', could hold one number or two" in message
            dialect = Dialect(decimal=",")
        samples = parse_samples(title + text, dialect)
        assert samples.X.tolist() == X[:, :d].tolist(), title + text
        assert not name or samples.columns == header, title + text


def test_whatever_is_left_out_is_reported():
    samples = parse_samples("Title\n" + prefixed(["id", 4, 9, 1, 7]), Dialect())
    assert (samples.columns, samples.lines) == (["a", "b"], [3, 4, 5, 6])
    assert "line 1" in samples.notes[0]
    assert "'id'" in samples.notes[1]


def test_text_that_is_not_utf8_is_refused(tmp_path):
    (tmp_path / "old.csv").write_text("größe\n1\n", encoding="latin-1")
    with pytest.raises(InputError, match=r"old\.csv.*UTF-8"):
        read_samples(tmp_path / "old.csv")


def test_npy_is_read_but_never_unpickled(tmp_path):
    np.save(tmp_path / "plain.npy", np.float32(VALUES))
    assert read_samples((tmp_path / "plain.npy").rename(tmp_path / "A.NPY")).X.tolist() == VALUES
    np.save(tmp_path / "pickled.npy", np.array(VALUES, dtype=object))
    with pytest.raises(InputError, match="plain numbers"):
        read_samples(tmp_path / "pickled.npy")


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le"])
def test_another_encoding_is_read_once_it_is_named(encoding, tmp_path):
    (tmp_path / "x.csv").write_text("größe,b\n" + BODY, encoding=encoding)
    with pytest.raises(InputError, match="--encoding"):
        read_samples(tmp_path / "x.csv")
    samples = read_samples(tmp_path / "x.csv", Dialect(encoding=encoding))
    assert (samples.columns, samples.X.tolist()) == (["größe", "b"], VALUES)
    samples.copy_rows(tmp_path / "copy.csv", samples.is_used)
    assert (tmp_path / "copy.csv").read_bytes() == (tmp_path / "x.csv").read_bytes()


@pytest.mark.parametrize(
    "text",
    [
        CLEAN + "12.25,1228.25\n",
        prefixed(["id", 1, 2, 3, 4]) + "Summe,12.25,1228.25\n",
        prefixed(["id", 1, 2, 3, 4]) + "Average,3.06,307.06\n",
    ],
)
def test_a_last_row_of_totals_is_left_out_with_a_note(text):
    samples = parse_samples(text)
    assert samples.X.tolist() == VALUES
    assert "line 6, a summary" in samples.notes[-1]


def test_a_class_named_like_a_summary_or_a_gap_is_a_class():
    labels = ["none", "average", "none", "average"]
    samples = parse_samples(prefixed(["grade", *labels]), target="grade", labels=True)
    assert samples.y.tolist() == labels


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr("robustcvx.datasets.files.delimited.BLOCK_CHARACTERS", 1)
    monkeypatch.setattr("robustcvx.datasets.files.delimited.LEAST_BLOCK_ROWS", 2)


def test_blocks_may_end_anywhere(small_blocks):
    notes = ["plain", 'two\n\nlines, "quoted"', "x", "a\nb", '5" pipe']
    frame = pd.DataFrame({"a": [1.5, 2, 4, 9, 3], "note": notes})
    samples = parse_samples(frame.to_csv(index=False), target="note", labels=True)
    assert (samples.X[:, 0].tolist(), samples.y.tolist()) == (frame.a.tolist(), notes)
    assert samples.lines == [2, 3, 6, 7, 9]


def test_a_late_cell_settles_the_decimal_mark_for_all(small_blocks):
    start = "a;b\n1.234;5\n7;9\n3;3\n"
    assert parse_samples(start + "2;1,5\n").X[:, 0].tolist() == [1234, 7, 3, 2]
    assert parse_samples(start + "2.5;1\n").X[:, 0].tolist() == [1.234, 7, 3, 2.5]
    with pytest.raises(InputError, match="decimal mark of '4,5' on line 7"):
        parse_samples(start + "2.5;1\n1;1\n4,5;1\n", Dialect(drop_missing=True))


def test_a_series_index_is_not_data():
    text = pd.Series([1.5, 4.0, 2.0], index=[7, 2, 40], name="a").to_csv()
    assert parse_samples(text).X.tolist() == [[1.5], [4.0], [2.0]]


@pytest.mark.parametrize("cell", ["(1.5)", "1.5-", "<0.1"])
def test_an_odd_number_is_not_dropped_as_missing(cell):
    with pytest.raises(InputError, match=r"line 6, column 'a' as a number"):
        parse_samples(f"{CLEAN}{cell},2\n", Dialect(drop_missing=True))


def test_a_quote_left_open_does_not_swallow_rows():
    for last in ("7,z", '7,"z'):
        with pytest.raises(InputError, match=r"Line 3 .* never closed"):
            parse_samples(f'a,note\n1.5,x\n2,"y\n{last}\n', Dialect(drop=["note"]))


def test_true_and_false_are_numbers_as_data_and_words_as_labels():
    text = prefixed(["flag", "True", "FALSE", "false", "True"])
    assert parse_samples(text).X[:, 0].tolist() == [1, 0, 0, 1]
    assert parse_samples(text, target="flag", labels=True).y[0] == "True"


def test_an_empty_first_cell_in_one_column_is_reported():
    assert "empty lines (1)" in parse_samples("a\n\n1.5\n2.5\n").notes[0]


def test_a_first_row_of_full_width_digits_is_not_taken_for_a_header(tmp_path):
    (tmp_path / "x.csv").write_text("\uff13.\uff15\n1.5\n2.5\n4.5\n", encoding="utf-8")
    with pytest.raises(InputError, match="line 1"):
        read_samples(tmp_path / "x.csv")
