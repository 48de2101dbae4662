"""The engine's options and the user's functions, from `estimate` and in configs."""

import json

import numpy as np
import pytest

import robustcvx as rcx
from robustcvx.harness import load_experiment

OWN = """
import cvxpy as cp
import numpy as np
import robustcvx as rcx

def greedy(search, step=5):
    kept = np.ones(len(search.rows))
    while violation := search.check(kept):
        kept[np.argsort(violation.blended_scores() * kept)[-step:]] = 0

def idle(search):
    return np.ones(len(search.rows))

def broken(search):
    return 1 / 0

def estimator(X, eps):
    return X.mean(axis=0)

def first_is_trusted(keep):
    return [keep[0] == 1]

def most(keep):
    return cp.Maximize(cp.sum(keep))

@rcx.Relaxation
def one_column(H, *, column=0):
    return [H >> 0, cp.trace(H) <= 1, cp.trace(H) == H[column, column]]
"""
CONFIG = """
task = "{task}"

[data]
n = 400
d = 3
eps = 0.1
{data}

[[methods]]
{method}
"""
MEAN = 'attack = { name = "cluster", distance = 9 }\ngiven = { covariance = [[1, 1, 1]] }'
REGRESSION = 'inliers = "linear"\nattack = { name = "vertical", residual = 9 }'


@pytest.fixture(autouse=True)
def X(tmp_path, monkeypatch):
    """In x.npy. Rows 0 to 19 are shifted along column 1."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "own.py").write_text(OWN)
    rows = np.random.default_rng(0).standard_normal((300, 3))
    rows[:20, 1] += 9
    np.save("x.npy", rows)
    return rows


def estimate(robustcvx, method, *options, status=0):
    flags = [part for option in options for part in ("--option", option)]
    arguments = ["x.npy", "--eps", 0.1, "--method", method, "--json", "--weights", "w.npy"]
    return robustcvx("estimate", *arguments, "--overwrite", *flags, status=status)


@pytest.mark.parametrize(("column", "bias"), [(0, 0.6), (1, 0)])
def test_estimate_takes_a_driver_and_a_set_with_their_options(robustcvx, column, bias):
    relaxation = f'relaxation={{name="own.py:one_column", column={column}}}'
    shown = estimate(robustcvx, "own.py:greedy", "step=2", relaxation, "covariance=[1.2, 1, 1]")
    assert json.loads(shown.stdout)["value"][1] == pytest.approx(bias, abs=0.15)


def test_estimate_takes_constraints_and_an_objective(robustcvx):
    options = ["constraints=own.py:first_is_trusted", "objective=own.py:most"]
    estimate(robustcvx, "cutting_plane", *options)
    kept = np.load("w.npy") / np.load("w.npy").max()
    assert kept[0] == pytest.approx(1, abs=1e-4) and kept[1:20].sum() < 2


def test_estimate_starts_from_the_default(robustcvx, X):
    shown = estimate(robustcvx, "filter", "start=auto", "max_rounds=1")
    assert json.loads(shown.stdout)["value"] == pytest.approx(rcx.robust_mean(X, 0.1).value)


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["own.py:broken"], "ZeroDivisionError: division by zero (own.py, line 15)"),
        (["cutting_plane", "constraints=own.py:broken"], "(own.py, line 15)"),
        (["own.py:estimator"], "called as driver(search, option=value, ...), and can read"),
        (["own.py:estimator"], "search.rng"),
    ],
)
def test_estimate_names_a_mistake_in_the_users_file(robustcvx, arguments, complaint):
    assert complaint in estimate(robustcvx, *arguments, status=2).stderr


@pytest.mark.parametrize(
    ("task", "method", "is_robust"),
    [
        ("mean", 'name = "own.py:greedy"\nrelaxation = { name = "top_k", k = 2 }', True),
        ("mean", 'name = "filter"\nmax_rounds = 1', False),
        ("mean", 'name = "filter"\nmax_rounds = 1\nstart = "auto"', True),
        ("mean", 'name = "cutting_plane"\nobjective = "own.py:most"', True),
        ("mean", 'name = "cutting_plane"\nconstraints = "own.py:first_is_trusted"', True),
        ("regression", 'name = "own.py:greedy"\nrelaxation = { name = "top_k", k = 2 }', True),
        ("regression", 'name = "own.py:idle"', False),
        ("regression", 'name = "reduction"\nmean_method = "own.py:greedy"', True),
        ("regression", 'name = "reduction"\nmean_method = "own.py:idle"', False),
    ],
)
def test_a_config_takes_the_engines_options(tmp_path, task, method, is_robust):
    data = MEAN if task == "mean" else REGRESSION
    (tmp_path / "own.toml").write_text(CONFIG.format(task=task, data=data, method=method))
    (trial,) = load_experiment(tmp_path / "own.toml").trials
    assert (trial.run().metrics["error"] < 0.45) == is_robust  # doing nothing errs by 0.9
