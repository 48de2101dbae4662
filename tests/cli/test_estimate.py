import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import robustcvx as rcx
from robustcvx.analysis.request import ESTIMATORS
from robustcvx.cli.answers import TITLES
from robustcvx.harness import TASKS

OUTLIERS = [3, 50, 51, 120, 399]


@pytest.fixture
def X():
    rows = np.random.default_rng(0).standard_normal((400, 3)) + 10
    rows[OUTLIERS] += 100
    return rows


def strict_json(text):
    return json.loads(text, parse_constant=pytest.fail)


def test_the_default_finds_the_mean_and_the_planted_rows(robustcvx, X, tmp_path):
    pd.DataFrame(X, columns=list("abc")).to_csv(tmp_path / "x.csv", sep=";", decimal=",")
    result = robustcvx("estimate", tmp_path / "x.csv", "--eps", 0.1, "--json")
    answer = strict_json(result.stdout)
    assert answer["value"] == pytest.approx(np.delete(X, OUTLIERS, axis=0).mean(axis=0), abs=0.1)
    assert (answer["status"], answer["columns"]) == ("certified", ["a", "b", "c"])
    lightest = sorted((row["row"], row["line"]) for row in answer["least_weight"][:5])
    assert lightest == [(row, row + 2) for row in OUTLIERS]
    assert "row index" in result.stderr


def test_json_stays_strict_when_there_is_no_bound(robustcvx, X, tmp_path):
    np.save(tmp_path / "x.npy", X)
    options = ["--eps", 0.1, "--sigma", 0.1, "--method", "filter", "--json"]
    answer = strict_json(robustcvx("estimate", tmp_path / "x.npy", *options).stdout)
    assert answer["status"] != "certified"
    assert answer["error_bound"] is None


def test_the_adaptive_filter_needs_no_eps(robustcvx, X, tmp_path):
    np.save(tmp_path / "x.npy", X)
    options = ["--sigma", 1, "--method", "adaptive_filter", "--json"]
    answer = strict_json(robustcvx("estimate", tmp_path / "x.npy", *options).stdout)
    assert answer["value"] == pytest.approx([10] * 3, abs=0.2)


def test_plain_output_shows_names_as_they_are(robustcvx, tmp_path):
    (tmp_path / "x.csv").write_text("[red]x,town\n1.5,a\n2.5,b\n900,c\n2,d\n")
    options = ["--eps", 0.25, "--method", "pruning", "--drop", "town"]
    shown = robustcvx("estimate", tmp_path / "x.csv", *options).stdout
    assert ["[red]x", "2"] in [line.split() for line in shown.splitlines()]
    assert "Status: uncertified" in shown
    assert "row 2 (line 4): 0\n" in shown


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("x.npy", ["--eps", 0.7], "eps"),
        ("x.npy", [], "needs --eps"),
        ("x.npy", ["--eps", 0.1, "--method", "prunin"], "Did you mean 'pruning'"),
        ("x.npy", ["--eps", 0.1, "--decimal", ","], "only to text files"),
        ("absent.csv", ["--eps", 0.1], "absent.csv: No such file"),
        ("x.xlsx", ["--eps", 0.1], "Save the data as CSV"),
    ],
)
def test_mistakes_get_a_message(robustcvx, X, tmp_path, name, options, message):
    np.save(tmp_path / "x.npy", X)
    assert message in robustcvx("estimate", tmp_path / name, *options, status=2).stderr


def test_a_certified_estimate_with_no_finite_bound_says_so(robustcvx, X, tmp_path):
    np.save(tmp_path / "x.npy", X[:3])
    shown = robustcvx("estimate", tmp_path / "x.npy", "--eps", 0.1, "--method", "filter").stdout
    assert "Status: certified" in shown
    assert "finite error bound" in " ".join(shown.split())


@pytest.fixture
def table(X, tmp_path):
    frame = pd.DataFrame(X, columns=list("abc"))
    frame["y"] = 2 * frame.a - frame.b + 3
    frame["state"] = np.where(frame.a > 10, "ill", "well")
    frame.to_csv(tmp_path / "x.csv", index=False)
    return frame


NO_TARGET = "--drop y --drop state"
CALLS = {
    "mean": (f"--eps 0.1 {NO_TARGET}", lambda X, f: rcx.robust_mean(X, 0.1), []),
    "sparse_mean": (f"--eps 0.1 --k 2 {NO_TARGET}", lambda X, f: rcx.sparse_mean(X, 0.1, 2), []),
    "sparse_pca": (f"--eps 0.1 --k 2 {NO_TARGET}", lambda X, f: rcx.sparse_pca(X, 0.1, 2), []),
    "covariance": (
        f"--eps 0.1 {NO_TARGET}",
        lambda X, f: rcx.robust_covariance(X, 0.1),
        ["location"],
    ),
    "pca": (
        f"--eps 0.1 --components 2 {NO_TARGET}",
        lambda X, f: rcx.robust_pca(X, 0.1, 2),
        ["location", "variances"],
    ),
    "list_decode": (
        f"--alpha 0.3 --sigma 1 {NO_TARGET}",
        lambda X, f: rcx.list_decode(X, 0.3, sigma=1),
        ["shares"],
    ),
    "mixture": (
        f"--clusters 2 --seed 3 {NO_TARGET}",
        lambda X, f: rcx.cluster_mixture(X, 2, rng=3),
        ["labels"],
    ),
    "regression": (
        "--eps 0.1 --target y --drop state --ridge 5 --option fit_intercept=False",
        lambda X, f: rcx.robust_regression(X, f.y, 0.1, ridge=5, fit_intercept=False),
        ["intercept"],
    ),
    "halfspace": (
        "--eps 0.1 --target state --drop y",
        lambda X, f: rcx.robust_halfspace(X, f.state, 0.1),
        ["intercept"],
    ),
    "classification": (
        "--eps 0.1 --target state --drop y --loss hinge",
        lambda X, f: rcx.robust_classification(X, f.state, 0.1, loss="hinge"),
        ["intercept"],
    ),
}


def test_the_tasks_are_those_of_a_config():
    assert set(TASKS) == set(ESTIMATORS) == set(TITLES)


def test_outlier_scores_rank_the_planted_rows_first(robustcvx, table, tmp_path):
    command = ["estimate", tmp_path / "x.csv", "--task", "outlier_scores", *NO_TARGET.split()]
    scores = strict_json(robustcvx(*command, "--json").stdout)["value"]
    assert sorted(np.argsort(scores)[-5:]) == OUTLIERS
    shown = robustcvx(*command).stdout.splitlines()[3:8]
    assert sorted(int(line.split()[0]) for line in shown) == OUTLIERS


@pytest.mark.parametrize("task", CALLS)
def test_each_task_gives_its_functions_answer(robustcvx, X, table, tmp_path, task):
    options, call, extras = CALLS[task]
    command = ["estimate", tmp_path / "x.csv", "--task", task, *options.split()]
    answer, expected = strict_json(robustcvx(*command, "--json").stdout), call(X, table)
    assert answer["status"] == expected.status
    for name in ["value", *extras]:
        np.testing.assert_allclose(answer[name], getattr(expected, name), atol=1e-9)
    rows = {
        line.split()[0]: line.split()[1:]
        for line in robustcvx(*command).stdout.splitlines()
        if line
    }
    for name, column in zip("abc", np.atleast_2d(expected.value).T, strict=True):
        shown = rows.get(name, [0])[-len(column) :]
        assert list(map(float, shown)) == pytest.approx(column, rel=1e-5)


def test_the_classes_say_which_side_is_which(robustcvx, X, table, tmp_path):
    options = ["--task", "halfspace", *CALLS["halfspace"][0].split(), "--json"]
    answer = strict_json(robustcvx("estimate", tmp_path / "x.csv", *options).stdout)
    predicted = np.take(answer["classes"], X @ answer["value"] + answer["intercept"] > 0)
    assert np.mean(predicted == table.state) > 0.95


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--task regresion", "Did you mean 'regression'"),
        ("--task pca --eps 0.1", "needs --components"),
        ("--task regression --eps 0.1", "needs --target"),
        ("--task list_decode --alpha 0.2 --eps 0.1", "--eps doesn't apply"),
        ("--eps 0.1 --target y", "--target doesn't apply"),
        ("--eps 0.1 --option max_rounds", "KEY=VALUE"),
        ("--eps 0.1 --option eps=0.2", "Give it as --eps"),
        ("--task outlier_scores --option x=1", "no such option"),
        (f"--eps 0.1 --method filter --option max_round=1 {NO_TARGET}", "'max_rounds'"),
        (f"--task pca --eps 0.1 --components 0 {NO_TARGET}", "--components must"),
        ("--task regression --eps 0.1 --target state", "'state' holds text"),
        ("--task regression --eps 0.1 --target Y", "Did you mean 'y'"),
        ("--eps 0.1 --variable X", "only to .npz and .mat"),
    ],
)
def test_a_wrong_option_is_named(robustcvx, table, tmp_path, options, message):
    assert message in robustcvx("estimate", tmp_path / "x.csv", *options.split(), status=2).stderr


def test_weights_and_kept_rows_line_up_with_the_input(robustcvx, X, tmp_path):
    lines = [f'{at};"Köln; {at}";{a:.4f};{b:.2f}\r\n' for at, (a, b, _) in enumerate(X)]
    lines[1], lines[2] = "1;Bonn;;10\r\n", "2;=1+1;+10.0;10\r\n"
    header = "\ufeffid;town;a;b\r\n"
    (tmp_path / "x.csv").write_bytes((header + "".join(lines)).encode())
    outputs = ["--weights", tmp_path / "w.csv", "--cleaned", tmp_path / "c.csv"]
    options = ["--eps", 0.1, "--drop", "town", "--drop-missing", "--json", *outputs]
    answer = strict_json(robustcvx("estimate", tmp_path / "x.csv", *options).stdout)
    weights, gone = np.loadtxt(tmp_path / "w.csv"), [1, *OUTLIERS]
    assert (len(weights), weights.sum()) == (400, pytest.approx(1))
    assert np.flatnonzero(weights < 1e-3).tolist() == gone
    assert sorted(light["row"] for light in answer["least_weight"][:5]) == OUTLIERS
    kept = "".join(line for at, line in enumerate(lines) if at not in gone)
    assert (tmp_path / "c.csv").read_bytes().decode() == header + kept.replace("=", "'=")


def test_cleaned_parquet_rows_keep_their_index(robustcvx, table, tmp_path):
    table.to_parquet(tmp_path / "x.parquet")
    options = ["--eps", 0.1, *NO_TARGET.split(), "--cleaned", tmp_path / "c.parquet"]
    robustcvx("estimate", tmp_path / "x.parquet", *options)
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / "c.parquet"), table.drop(OUTLIERS))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--cleaned x.csv --overwrite", "is the input"),
        ("--weights link.csv --overwrite", "is the input"),
        ("--weights old.csv", "--overwrite"),
        ("--weights absent/w.csv", "no folder"),
        ("--weights . --overwrite", "folder"),
        ("--weights w.csv --cleaned ./w.csv", "same file"),
        ("--weights w.xlsx", "written as text"),
        ("--cleaned c.npy", "written as text"),
    ],
)
def test_outputs_are_checked_before_the_file_is_read(
    robustcvx, tmp_path, monkeypatch, options, message
):
    monkeypatch.chdir(tmp_path)
    for name in ("x.csv", "old.csv"):
        (tmp_path / name).write_text("no table")
    (tmp_path / "link.csv").symlink_to("x.csv")
    assert (
        message in robustcvx("estimate", "x.csv", "--eps", 0.1, *options.split(), status=2).stderr
    )
    assert [path.read_text() for path in tmp_path.iterdir()] == ["no table"] * 3


def test_a_method_without_weights_says_so_and_destroys_nothing(robustcvx, X, tmp_path):
    np.save(tmp_path / "x.npy", X)
    (tmp_path / "w.npy").write_text("old")
    command = ["estimate", tmp_path / "x.npy", "--eps", 0.1, "--weights", tmp_path / "w.npy"]
    result = robustcvx(*command, "--overwrite", "--method", "coordinate_median", status=2)
    assert "no weights" in result.stderr
    assert (tmp_path / "w.npy").read_text() == "old"
    robustcvx(*command, "--overwrite")
    assert np.flatnonzero(np.load(tmp_path / "w.npy") == 0).tolist() == OUTLIERS


def test_a_sparse_matrix_too_large_to_make_dense(robustcvx, tmp_path):
    matrix = sparse.random_array((3200, 3200), density=1e-4, rng=0)
    sparse.save_npz(tmp_path / "x.npz", matrix)
    command = ["estimate", tmp_path / "x.npz", "--eps", 0.1]
    assert "--method near_linear" in robustcvx(*command, status=2).stderr
    options = ["--method", "near_linear", "--sigma", 1, "--json"]
    answer = strict_json(robustcvx(*command, *options).stdout)
    assert answer["value"] == pytest.approx(matrix.mean(axis=0), abs=1e-3)


def test_a_small_text_loads_no_slow_library(table, tmp_path):
    script = (
        "import sys; from robustcvx.cli import app; assert 'pyarrow' not in sys.modules;"
        "app(sys.argv[1:], standalone_mode=False);"
        "assert not {'pandas', 'cvxpy', 'sklearn', 'matplotlib'} & set(sys.modules)"
    )
    options = ["estimate", tmp_path / "x.csv", "--eps", "0.1", *NO_TARGET.split()]
    subprocess.run([sys.executable, "-c", script, *options], check=True, capture_output=True)
