"""Relaxations, drivers, laws, attacks and metrics from the user's file."""

import csv
from pathlib import Path

import numpy as np
import pytest

import robustcvx as rcx
from robustcvx.datasets import contaminated
from robustcvx.harness import load_experiment, run_sweep, write_report

ROOT = Path(__file__).parents[2]
OWN = """
import time
import cvxpy as cp
import numpy as np
import robustcvx as rcx

def cube(rng, n, d, side=2.0):
    return rng.uniform(0, side, (n, d)), np.full(d, side / 2)

def spike(target, height: float = 50):
    return np.tile(target.inliers.mean + height * np.eye(target.d)[0], (target.budget, 1))

def greedy(search, step=1):
    kept = np.ones(len(search.rows))
    while violation := search.check(kept):
        kept[np.argsort(violation.blended_scores() * kept)[-step:]] = 0

def endless(search):
    while True:
        pass

@rcx.Relaxation
def small(H, *, size=1.0):
    return [H >> 0, cp.trace(H) <= size]

@rcx.Relaxation
def unbounded(H):
    return [H >> 0]

class Slow(rcx.Relaxation):
    def constraints(self, H):
        return [H >> 0, cp.trace(H) <= 1]

    def lift(self, rows):
        time.sleep(0.06 * (len(rows) == 360))  # the inliers, as many as calibration draws
        return rows

def column_error(estimate, data, column=0):
    return abs(estimate.value - data.mean)[column]

def n(estimate, data):
    return 1.0

def vector(estimate, data):
    return estimate.value

def broken(target):
    return 1 / 0

def everything(target):
    return target.inliers.rows

def rows_only(rng, n, d):
    return rng.random((n, d))
"""
CONFIG = """
metrics = { name = "own.py:column_error", column = [0, 1] }
figure = "column_error (column=0)"
timeout = 30

[data]
inliers = "own.py:cube"
n = 400
d = 3
eps = 0.1
attack = { name = "own.py:spike", height = [4, 8] }
worst_over = "attack"
given = { sigma = 0.6 }

[[methods]]
name = "own.py:greedy"
step = [1, 5]

[[methods]]
name = "filter"
relaxation = "own.py:small"
size = [1, 2]

[[methods]]
name = "cutting_plane"
relaxation = { name = "quantum_entropy", alpha = 2 }

[[methods]]
name = "sample_mean"
"""


@pytest.fixture
def config(tmp_path):
    (tmp_path / "own.py").write_text(OWN)
    (tmp_path / "own.toml").write_text(CONFIG)
    return tmp_path / "own.toml"


def run(config, out, *changes):
    report = write_report(run_sweep(load_experiment(config, changes), out, jobs=2))
    with (out / "results.csv").open() as file:
        return report, list(csv.DictReader(file))


@pytest.mark.usefixtures("without_figures")
def test_every_kind_runs_in_workers_and_the_metric_is_the_figure(config, tmp_path):
    report, rows = run(config, tmp_path / "out")
    assert [row["status"] for row in rows] == ["ok"] * 12
    assert {row["size"] for row in rows} == {"1.0", "2.0", ""}
    for row in rows:
        bias = 0.1 * float(row["height"]) * (row["method"] == "sample_mean")
        assert float(row["column_error (column=0)"]) == pytest.approx(bias, abs=0.2)
    (table,) = report.tables
    with (tmp_path / "out" / "tables" / f"{table.name}.csv").open() as file:
        cells = [cell for cell in csv.DictReader(file) if cell["method"] == "sample_mean"]
    assert [cell["value"] for cell in cells] == [rows[-1]["column_error (column=0)"]]


@pytest.mark.usefixtures("without_figures")
def test_an_endless_driver_meets_the_timeout(config, tmp_path):
    changes = ['methods={name="own.py:endless"}', "timeout=0.3", "data.attack=none"]
    _, rows = run(config, tmp_path / "out", *changes)
    assert [row["status"] for row in rows] == ["timeout"]


@pytest.mark.usefixtures("without_figures")
def test_calibration_counts_toward_neither_the_time_nor_the_timeout(config, tmp_path):
    methods = 'methods=[{name="filter", relaxation="own.py:Slow"}]'
    _, (row,) = run(config, tmp_path / "out", methods, "timeout=1", "data.attack=none")
    assert row["status"] == "ok"
    assert float(row["calibration_seconds"]) > 1


def test_editing_the_file_changes_the_keys_but_not_the_data_seeds(config):
    before = load_experiment(config).trials[-1]
    (config.parent / "own.py").write_text(OWN.replace("side=2.0", "side=3.0"))
    after = load_experiment(config).trials[-1]
    assert before.data_seed == after.data_seed
    assert before.key != after.key


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("methods.0.stpe=2", r"methods\.0.*Did you mean 'step'"),
        ("methods.1.sise=2", r"methods\.1.*Did you mean 'size'"),
        ("methods.2.relaxation=spectrall", "Did you mean 'spectral'"),
        ("methods.2.relaxation=own.py:unbounded", r"methods\.2.*is unbounded"),
        ("methods.2.relaxation=own.py:cube", "not a relaxation"),
        ("methods.3.relaxation=spectral", "Unknown sample_mean option 'relaxation'"),
        ("methods.3.name=own.py:small", "is a relaxation"),
        ("data.attack.height=tall", "height = .* Unknown name"),
        ("data.attack=own.py:broken", r"ZeroDivisionError.*own\.py, line \d+"),
        ("data.attack=own.py:everything", r"only its outliers.*got shape \(400, 3\)"),
        ("data.inliers=own.py:rows_only", r"must return \(rows, true mean\)"),
        ("data.sdie=1", "Did you mean 'side'"),
        ("metrics=own.py:vector", "must return one number"),
        ("metrics=own.py:broken", r"metric\(estimate, data"),
        ("metrics=own.py:n", "has a column 'n'"),
        ("figure=eror", "Did you mean 'error'"),
    ],
)
def test_mistakes_are_found_before_the_run(config, change, message):
    with pytest.raises(rcx.InputError, match=message):
        load_experiment(config, [change])


def test_functions_work_from_python_too():
    def ones(rng, n):
        return 1 + rng.standard_normal((n, 2)), [1, 1]

    def careless(target, height):
        target.inliers.mean[:] += height
        return np.tile(target.inliers.mean, (target.budget, 1))

    def nearest(search, share=0.9):
        lengths = np.linalg.norm(search.rows, axis=1)
        return lengths <= np.quantile(lengths, share)

    data = contaminated(ones, n=500, eps=0.1, attack=careless, height=7)
    assert data.mean.tolist() == [1, 1]
    assert (data.X[~data.is_inlier] == 8).all()
    result = rcx.robust_mean(data.X, 0.1, sigma=1.0, method=nearest, share=0.899)
    assert result.value == pytest.approx(data.X[data.is_inlier].mean(axis=0), abs=0.02)
    assert result.certificate.verify(data.X)


@pytest.mark.parametrize(
    ("driver", "message"),
    [
        (lambda search: None, "neither called search.check"),
        (lambda search: np.ones(3), "must have shape"),
        (lambda search: -np.ones(len(search.rows)), "at least 0"),
        (lambda search: search.rows[:, 0] > 1, "search.budget is 0.2"),
        (lambda search, step: None, "needs the option 'step'"),
        (lambda X, eps: X.mean(axis=0), r"called as driver\(search"),
    ],
)
def test_a_faulty_driver_is_told_why(driver, message):
    with pytest.raises(rcx.InputError, match=message):
        rcx.robust_mean(np.random.default_rng(0).standard_normal((50, 2)), 0.1, method=driver)


def test_a_driver_is_stopped_at_its_budget():
    def reckless(search):
        kept = np.ones(len(search.rows))
        while search.check(kept):
            kept[np.argmax(np.abs(search.rows[:, 0]) * kept)] = 0

    X = 2 * np.random.default_rng(0).standard_normal((200, 1))
    result = rcx.robust_mean(X, 0.02, sigma=1.0, method=reckless)
    assert result.status != "certified"
    assert np.count_nonzero(result.weights) == 192


def test_the_tutorial_runs_at_a_small_size(tmp_path):
    config = ROOT / "experiments" / "tutorial" / "bursts.toml"
    small = ["trials=2", "data.d=8", "data.attack.length=1", "data.attack.distance=8"]
    _, rows = run(config, tmp_path, *small)
    banded = [float(row["worst_column"]) for row in rows if row["method"] == "banded filter"]
    assert len(banded) == 2
    assert max(banded) < 0.5  # the outliers move the plain mean by 1.6
    assert "banded filter" in (tmp_path / "table.tex").read_text()


def test_the_second_tutorial_runs_at_a_small_size(tmp_path):
    config = ROOT / "experiments" / "tutorial" / "sensors.toml"
    small = ["trials=1", "data.d=8", "data.attack.evaluations=12", "data.attack.replays=2"]
    _, rows = run(config, tmp_path, *small)
    assert [row["status"] for row in rows] == ["ok"] * 3
    assert all(row["found_attack"] and float(row["error"]) < 1 for row in rows)  # ‖β‖ is 2
    assert "spectral test" in (tmp_path / "table.tex").read_text()


@pytest.mark.parametrize(
    ("title", "name"), [("tutorial", "bursts"), ("tutorial-regression", "sensors")]
)
def test_a_tutorial_shows_the_files_that_it_runs(title, name):
    page, folder = (ROOT / "docs" / f"{title}.md").read_text(), ROOT / "experiments" / "tutorial"
    _, *definitions = (folder / f"{name}.py").read_text().split("\n\n\n")
    _, config = (folder / f"{name}.toml").read_text().split("\n", 1)
    for text in [*definitions, config]:
        assert text in page
