import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from robustcvx.datasets import ATTACKS, INLIER_LAWS, MODELS, contaminated
from robustcvx.estimators.mean import MEAN_METHODS

ROOT = Path(__file__).parents[2]
IDEAS = """
import os, time
import numpy as np
from threadpoolctl import threadpool_info
from robustcvx import Estimate

def spoil(X, eps):
    X[:] = 1e6
    return X[0]

def median(X, eps, shift=0): return Estimate(np.median(X, axis=0) + shift)
def random_row(X, eps, rng): return X[rng.integers(len(X))] + np.random.rand()
def misshapen(X, eps): return X
def nan(X, eps): return X[0] * np.nan
def forgetful(X, eps): pass
def divide(X, eps): return 1 / 0
def crash(X, eps): os._exit(7)
def hang(X, eps): print("hanging", flush=True); time.sleep(60)

def one_thread(X, eps):
    assert {pool["num_threads"] for pool in threadpool_info()} == {1}
    return X[0]
"""
CONFIG = """
trials = 2
methods = [
    { name = "ideas.py:spoil" },
    { name = "sample_mean", label = "=1+1" },
    { name = "ideas.py:median", shift = [0, 1] },
    { name = ["ideas.py:random_row", "ideas.py:one_thread", "coordinate_median", "oracle"] },
]

[data]
n = 200
d = [2, 3]
eps = 0.1
attack = { name = "cluster", distance = 5 }
"""


@pytest.fixture(scope="module")
def config(tmp_path_factory):
    folder = tmp_path_factory.mktemp("experiment")
    (folder / "ideas.py").write_text(IDEAS)
    (folder / "config.toml").write_text(CONFIG)
    return folder / "config.toml"


@pytest.fixture(scope="module")
def first_run(robustcvx, config):
    robustcvx("run", config, "--out", config.parent / "out", "--jobs", 2)
    return config.parent / "out"


@pytest.fixture
def out(first_run, tmp_path):
    return shutil.copytree(first_run, tmp_path / "out")


def results(folder):
    return pd.read_csv(folder / "results.csv")


def test_errors_match_numpy_on_the_recorded_seeds(out):
    references = {
        "'=1+1": lambda data: data.X.mean(axis=0),  # runs after the method that overwrites X
        "ideas.py:median (shift=0)": lambda data: np.median(data.X, axis=0),
        "ideas.py:median (shift=1)": lambda data: np.median(data.X, axis=0) + 1,
        "oracle": lambda data: data.X[data.is_inlier].mean(axis=0),
    }
    table = results(out)
    assert list(table.status) == ["ok"] * 32
    assert list(table.groupby(["d", "trial"]).data_seed.nunique()) == [1] * 4
    for row in table.set_index("method").loc[list(references)].itertuples():
        data = contaminated(
            n=200, d=row.d, eps=0.1, attack="cluster", distance=5, rng=row.data_seed
        )
        assert row.error == pytest.approx(np.linalg.norm(references[row.Index](data) - data.mean))


def test_the_table_holds_the_mean_and_standard_error(out):
    errors = results(out).query("method == 'oracle' and d == 3").error
    line = next(line for line in (out / "table.md").read_text().splitlines() if "| oracle" in line)
    shown = [float(number) for number in line.split("|")[3].split("±")]
    assert shown == pytest.approx([errors.mean(), errors.sem()], abs=0.005)


def test_someone_elses_results_are_not_overwritten(robustcvx, config, tmp_path):
    (tmp_path / "results.csv").write_text("mine")
    assert "--out" in robustcvx("run", config, "--out", tmp_path, status=2).stderr
    assert (
        "is a file" in robustcvx("run", config, "--out", tmp_path / "results.csv", status=2).stderr
    )
    assert (tmp_path / "results.csv").read_text() == "mine"


@pytest.mark.usefixtures("without_figures")
def test_each_failure_leaves_a_row_and_the_run_goes_on(robustcvx, config, tmp_path):
    expected = {
        "misshapen": ("failed", "shape (200, 2), not (2,)"),
        "nan": ("failed", "NaN"),
        "forgetful": ("failed", "returned None"),
        "divide": ("failed", "ZeroDivisionError: division by zero (ideas.py, line 16)"),
        "crash": ("failed", "exit code 7"),
        "hang": ("timeout", "1 s"),
        "median": ("ok", ""),
    }
    names = json.dumps([f"ideas.py:{name}" for name in expected])
    changes = [f"methods={{name={names}}}", "trials=1", "data.d=2", "timeout=1"]
    robustcvx("run", config, "--out", tmp_path, "--jobs", 1, *(f"--set={c}" for c in changes))
    table = results(tmp_path).fillna({"reason": ""})
    for row, (status, reason) in zip(table.itertuples(), expected.values(), strict=True):
        assert (row.status, np.isnan(row.error)) == (status, status != "ok")
        assert reason in row.reason


def test_report_rebuilds_everything_from_the_records(robustcvx, out):
    before = {file: file.read_bytes() for file in out.rglob("[a-z]*.*")}
    for file in before:
        if ".json" not in file.name:
            file.unlink()
    assert "oracle†" in robustcvx("report", out).stdout
    assert {file: file.read_bytes() for file in before} == before


@pytest.mark.usefixtures("without_figures")
def test_report_uses_what_a_killed_run_left(robustcvx, out):
    lines = (out / "records.jsonl").read_text().splitlines(keepends=True)
    (out / "records.jsonl").write_text("".join(lines[:11]) + lines[11][:40])
    assert "21 trials have no record" in robustcvx("report", out).stdout
    assert len(results(out)) == 11


def test_report_refuses_what_it_cannot_read(robustcvx, out, tmp_path):
    assert "not a result folder" in robustcvx("report", tmp_path, status=2).stderr
    (out / "records.jsonl").write_text('{"format": 99}\n')
    assert "line 1: It has format 99" in robustcvx("report", out, status=2).stderr


@pytest.mark.usefixtures("without_figures")
def test_the_quickstart_ranks_the_robust_methods_above_the_sample_mean(robustcvx, tmp_path):
    changes = ["trials=1", "data.n=1000", "data.d=20", "data.0.attack=shell", "data.digit=0"]
    config = ROOT / "configs" / "quickstart.toml"
    robustcvx("run", config, "--out", tmp_path, *(f"--set={change}" for change in changes))
    errors = results(tmp_path).pivot_table(index="inliers", columns="method", values="error")
    assert list(errors.index) == ["digits", "gaussian"]
    for method in ("filter", "cutting_plane", "primal_dual", "auto", "oracle"):
        assert (errors[method] < errors.sample_mean).all(), method


@pytest.mark.usefixtures("without_figures")
def test_the_documented_example_runs(robustcvx, tmp_path):
    page = (ROOT / "docs" / "configs.md").read_text(encoding="utf-8")
    for name, language in (("example.toml", "toml"), ("my_idea.py", "python")):
        (tmp_path / name).write_text(re.search(f"```{language}\n(.*?)```", page, re.DOTALL)[1])
    robustcvx(
        "run", tmp_path / "example.toml", "--out", tmp_path, "--set=trials=1", "--set=data.n=300"
    )
    assert list(results(tmp_path).status) == ["ok"] * 16


def test_a_mistake_ends_the_real_process_with_a_message(config, tmp_path):
    command = [sys.executable, "-m", "robustcvx", "run", config, "--set", "trails=1"]
    process = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path)
    assert process.returncode == 2
    assert "Did you mean 'trials'" in process.stderr
    assert "Traceback" not in process.stderr
    assert not list(tmp_path.iterdir())


def test_the_command_starts_without_the_slow_libraries():
    code = "import sys, robustcvx.cli; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"cvxpy", "matplotlib", "pandas", "pydantic", "sklearn"} & set(loaded)


def test_list_shows_every_name_and_option(robustcvx):
    shown = robustcvx("list").stdout
    assert {*MEAN_METHODS, *INLIER_LAWS, *ATTACKS, *MODELS, "oracle"} <= set(shown.split())
    assert "distance=3.0" in shown
