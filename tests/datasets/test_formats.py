"""Binary formats, and what all formats share."""

import gzip
import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.io import savemat

from robustcvx import InputError
from robustcvx.datasets import Dialect, read_samples
from robustcvx.datasets.laws.own_file import read_contents

X = np.random.default_rng(0).standard_normal((30, 3))
LABELS = np.where(X[:, 0] > 0, "sick", "healthy")
SAVERS = {
    "x.csv": lambda path, X: pd.DataFrame(X).to_csv(path, header=False, index=False),
    "x.csv.gz": lambda path, X: pd.DataFrame(X).to_csv(path, header=False, index=False),
    "X.CSV.GZ": lambda path, X: pd.DataFrame(X).to_csv(path, header=False, index=False),
    "x.tsv.bz2": lambda path, X: pd.DataFrame(X).to_csv(path, sep="\t", header=False, index=False),
    "x.parquet": lambda path, X: pd.DataFrame(X).rename(columns="x{}".format).to_parquet(path),
    "x.npy": np.save,
    "x.npz": np.savez_compressed,
    "x.mat": lambda path, X: savemat(path, {"X": X, "n": len(X), "source": "lab"}),
    "sparse.npz": lambda path, X: sparse.save_npz(path, sparse.csc_array(X)),
    "sparse.mat": lambda path, X: savemat(path, {"X": sparse.csc_array(X)}),
}


@pytest.fixture(params=SAVERS)
def saved(request, tmp_path):
    def save(values):
        SAVERS[request.param](tmp_path / request.param, values)
        return tmp_path / request.param

    return save


def dense(samples):
    return samples.X.toarray() if sparse.issparse(samples.X) else samples.X


def test_every_format_is_read_exactly_and_stays_as_it_is_stored(saved):
    path = saved(X)
    samples = read_samples(path)
    assert np.array_equal(dense(samples), X)
    assert sparse.issparse(samples.X) == path.name.startswith("sparse")
    assert isinstance(samples.X, np.memmap) == (path.suffix == ".npy")


@pytest.mark.parametrize(
    "index", [np.arange(30), 3 * np.arange(30) + 7, np.random.default_rng(0).permutation(30)]
)
def test_row_numbers_are_never_data_unasked(saved, index):
    path = saved(np.column_stack([index, X]))
    with pytest.raises(InputError, match="like row numbers"):
        read_samples(path)
    assert np.array_equal(dense(read_samples(path, Dialect(drop=["1"]))), X)
    assert np.array_equal(dense(read_samples(path, Dialect(keep=["1"])))[:, 0], index)


def test_rows_with_gaps_are_named_and_dropped_only_on_request(saved):
    gapped = X.copy()
    gapped[[0, 17], [1, 2]] = np.nan, np.inf
    path = saved(gapped)
    with pytest.raises(InputError, match=r"2 of 30 rows.*(line 18|row 17).*--drop-missing"):
        read_samples(path)
    samples = read_samples(path, Dialect(drop_missing=True), target="3")
    assert np.array_equal(np.c_[dense(samples), samples.y], np.delete(X, [0, 17], axis=0))
    assert "2 of 30 rows" in samples.notes[-1]


def test_copied_rows_read_back(saved):
    path, kept = saved(X), X[:, 0] > 0
    read_samples(path).copy_rows(copy := path.with_name(f"copy{path.name}"), kept)
    assert np.array_equal(dense(read_samples(copy)), X[kept])


@pytest.mark.parametrize("name", [name for name in SAVERS if name != "x.csv"])
@pytest.mark.parametrize("share", [0, 0.02, 0.5, 0.98])
def test_a_file_cut_short_is_refused(name, share, tmp_path):
    path = tmp_path / name
    SAVERS[name](path, X)
    content = path.read_bytes()
    path.write_bytes(content[: int(share * len(content))])
    with pytest.raises(InputError, match=name):
        read_samples(path)


@pytest.mark.parametrize("name", ["x.csv.gz", "x.parquet", "x.npy", "x.npz", "x.mat"])
def test_a_wrong_suffix_is_named(name, tmp_path):
    SAVERS[name](tmp_path / name, X)
    with pytest.raises(InputError, match=f"that of a .{name.split('.')[-1]}"):
        read_samples((tmp_path / name).rename(tmp_path / "x.csv"))
    (tmp_path / name).write_text("a,b\n1,2\n" * 40)
    with pytest.raises(InputError, match=name):
        read_samples(tmp_path / name)


def test_nothing_is_unpickled(tmp_path, monkeypatch):
    np.save(tmp_path / "x.npy", X.astype(object))
    np.savez(tmp_path / "x.npz", X=X.astype(object))
    np.savez(tmp_path / "beside.npz", X=X, names=LABELS.astype(object))
    for name in ("x.pkl", "pickle.npy", "pickle.csv"):
        (tmp_path / name).write_bytes(pickle.dumps(X))
    monkeypatch.setattr(pickle, "load", pytest.fail)
    for name in ("x.npy", "x.npz", "x.pkl", "pickle.npy", "pickle.csv"):
        with pytest.raises(InputError, match=r"never unpickled|Pickles are never"):
            read_samples(tmp_path / name)
    assert np.array_equal(read_samples(tmp_path / "beside.npz", Dialect(variable="X")).X, X)


@pytest.mark.parametrize(
    "index",
    [
        pd.Index(X[:, 0] * 7, name="time"),
        pd.date_range("2020", periods=30),
        pd.MultiIndex.from_arrays([LABELS, np.arange(30)]),
    ],
)
@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_parquet_files_index_is_left_out(index, tmp_path):
    pd.DataFrame(X, index, list("abc")).to_parquet(tmp_path / "x.parquet")
    samples = read_samples(tmp_path / "x.parquet")
    assert np.array_equal(samples.X, X)
    assert len(samples.notes) == index.nlevels


def test_named_columns_of_any_type(tmp_path):
    frame = pd.DataFrame({"id": range(30), "a": X[:, 0], "flag": X[:, 1] > 0, "state": LABELS})
    frame.astype({"state": "category"}).to_parquet(tmp_path / "x.parquet")
    np.save(tmp_path / "x.npy", frame.to_records(index=False, column_dtypes={"state": "U9"}))
    for path in (tmp_path / "x.parquet", tmp_path / "x.npy"):
        with pytest.raises(InputError, match="--drop state"):
            read_samples(path)
        samples = read_samples(path, target="state", labels=True)
        assert np.array_equal(samples.X, frame[["a", "flag"]].to_numpy(float))
        assert samples.y.tolist() == LABELS.tolist()


@pytest.mark.parametrize("name", ["x.npz", "x.mat"])
def test_one_of_several_arrays_is_picked_by_name(name, tmp_path):
    path, arrays = tmp_path / name, {"X": X, "y": X[:, 0], "state": LABELS}
    np.savez(path, **arrays) if name == "x.npz" else savemat(path, arrays)
    with pytest.raises(InputError, match=r"X \(30, 3\), y \(30.*--variable"):
        read_samples(path)
    assert np.array_equal(read_samples(path, target="y").y, X[:, 0])
    labelled = read_samples(path, Dialect(variable="X"), target="state", labels=True)
    assert labelled.y.tolist() == LABELS.tolist()
    with pytest.raises(InputError, match="one entry for each row"):
        read_samples(path, target="X")
    contents = read_contents(path, variable="X", response="y")
    assert np.array_equal(np.c_[contents.X, contents.response], X[:, [0, 1, 2, 0]])


def test_matlab_cells_of_text_are_labels(tmp_path):
    savemat(tmp_path / "x.mat", {"X": X, "y": LABELS.astype(object)})
    assert read_samples(tmp_path / "x.mat", target="y", labels=True).y.tolist() == LABELS.tolist()


@pytest.mark.parametrize("array", [X + 1j, np.ones((4, 3, 2)), np.float64(1), np.ones((0, 3))])
def test_an_array_that_is_no_table_is_refused(array, tmp_path):
    np.save(tmp_path / "x.npy", array)
    with pytest.raises(InputError, match="shape"):
        read_samples(tmp_path / "x.npy")


def test_a_long_text_is_not_copied_many_times(tmp_path, monkeypatch):
    monkeypatch.setattr("robustcvx.datasets.files.delimited.BLOCK_CHARACTERS", 1 << 16)
    row = ",".join(["0.5"] * 200)
    text = f"id,{row.replace('0.5', 'x')}\n" + "".join(f"{at},{row}\n" for at in range(10_000))
    (tmp_path / "x.csv.gz").write_bytes(gzip.compress(text.encode(), 1))
    tracemalloc.start()
    samples = read_samples(tmp_path / "x.csv.gz")
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert samples.X.shape == (10_000, 200)
    assert peak < 1.7 * samples.X.nbytes


def test_a_stata_file_is_refused_by_its_format(tmp_path):
    pd.DataFrame(X, columns=list("abc")).to_stata(tmp_path / "x.dta")
    with pytest.raises(InputError, match=r"\.dta files are not supported"):
        read_samples(tmp_path / "x.dta")
