"""Research code as people write it: with state, pools, neighbours and odd answers."""

import os

import numpy as np
import pytest

from robustcvx import InputError, load_results
from robustcvx.harness import load_experiment, run_sweep
from robustcvx.harness.user_code.importing import import_source

OWN = """
import multiprocessing, os, warnings
import joblib, numpy as np, threadpoolctl

shared = np.random.default_rng(0)
def noisy(X, eps): return shared.random(X.shape[1])

def square(x): return x * x
def pooled(X, eps):
    with multiprocessing.Pool(1) as pool:
        return pool.map(square, [1, 2])
def parallel(X, eps): return joblib.Parallel(2)(joblib.delayed(square)(x) for x in [1, 2])

def meddles(X, eps):
    np.seterr(all="raise"), warnings.simplefilter("error"), os.chdir("..")
    threadpoolctl.threadpool_limits(2)
    return X[0]
def notices(X, eps, folder):
    assert os.getcwd() == folder and np.geterr()["under"] == "ignore"
    assert {pool["num_threads"] for pool in threadpoolctl.threadpool_info()} == {1}
    warnings.warn("harmless")
    return X[0]

def masked(X, eps): return np.ma.masked_all(2)
def pair(X, eps): return X[0], X[:, 0]

def cube(rng, n, d): return rng.random((n, d)), np.full(d, 0.5)
def cube_in_full(rng, n, d): return *cube(rng, n, d), np.eye(d) / 12
def unlucky(rng, n, d): return cube(rng, n, d) if n < 100 else 1 / 0
def no_truth(rng, n, d): return rng.random((n, d)), rng.random(n)
def labelled(rng, n, d, low=-1):
    X = rng.standard_normal((2 * n, d))
    y = np.where(X[:, 0] > 0, 1, low)
    return X[:n], y[:n], (X[n:], y[n:])
def flipped(target): return target.lookalikes(), -target.responses()[: target.budget]
def backwards(X, y, eps): return np.array([[-1.0, 0]]), np.zeros(1)
"""
CONFIG = """
methods = "oracle"
data = { n = 200, d = 2, eps = 0.1, attack = "none" }
"""


@pytest.fixture
def load(tmp_path):
    (tmp_path / "habits.py").write_text(OWN)
    (tmp_path / "own.toml").write_text(CONFIG)
    return lambda *changes: load_experiment(tmp_path / "own.toml", changes)


def outcomes(experiment):
    return [trial.run() for trial in experiment.trials]


def test_a_generator_in_the_file_gives_each_trial_its_own_numbers_in_any_order(load):
    trials = load("methods=habits.py:noisy", "trials=3").trials
    errors = [trial.run().metrics["error"] for trial in trials]
    assert len(set(errors)) == 3
    assert [trial.run().metrics["error"] for trial in trials[::-1]] == errors[::-1]


def test_pools_work_and_no_method_changes_the_next_ones_process(load, tmp_path):
    names = "methods=[habits.py:pooled, habits.py:parallel, habits.py:meddles]"
    last = f"methods+={{name='habits.py:notices', folder='{os.getcwd()}'}}"  # noqa: PTH109
    run_sweep(load(names, last, "timeout=30"), tmp_path / "out", jobs=1)
    results = load_results(tmp_path / "out")
    assert list(results.status) == ["ok"] * 4, list(results.reason)


def test_each_folder_gets_its_own_neighbour(load, tmp_path):
    for name, value in ("a", 1e3), ("b", 1e6):
        (tmp_path / name).mkdir()
        (tmp_path / name / "utils.py").write_text(f"VALUE = {value}")
        (tmp_path / name / "idea.py").write_text(
            "import utils\ndef fit(X, eps): return [utils.VALUE, 0]"
        )
    found = outcomes(load("methods=[a/idea.py:fit, b/idea.py:fit]"))
    assert [one.metrics["error"] for one in found] == pytest.approx([1e3, 1e6], rel=0.1)


def test_a_module_from_another_folder_is_part_of_the_key(load, tmp_path):
    (tmp_path / "lib").mkdir()
    (tmp_path / "far.py").write_text(
        f"import sys\nsys.path.append({str(tmp_path / 'lib')!r})\n"
        "import distant\ndef fit(X, eps): return distant.VALUE"
    )
    keys = set()
    for value in ("0, 0", "0, 10"):
        (tmp_path / "lib" / "distant.py").write_text(f"VALUE = {value}")
        keys.add(load("methods=far.py:fit").trials[0].key)
    assert len(keys) == 2


def test_a_machine_needs_only_the_source_of_a_file(tmp_path):
    assert import_source(tmp_path / "absent" / "idea.py", b"VALUE = 3").module.VALUE == 3


def test_odd_answers_fail_with_their_cause(load):
    masked, pair = outcomes(load("methods=[habits.py:masked, habits.py:pair]"))
    assert "NaN" in masked.reason
    assert "type tuple" in pair.reason


def test_a_failed_draw_is_not_blamed_on_the_method(load):
    (outcome,) = outcomes(load("data.inliers=habits.py:unlucky"))
    assert outcome.reason.startswith("While drawing the data: ZeroDivisionError")


def test_a_covariance_is_judged_against_the_laws_own(load):
    (trial,) = load("task=covariance", "data.inliers=habits.py:cube_in_full").trials
    gap = 12 * np.cov(trial.recipe.draw(trial.data_seed).X.T) - np.eye(2)
    assert trial.run().metrics["error"] == pytest.approx(np.linalg.norm(gap), abs=0.01)


@pytest.mark.parametrize("task", ["halfspace", "classification"])
def test_a_classifier_is_judged_on_the_laws_test_set(load, task):
    data = ["data.inliers=habits.py:labelled", "data.attack=habits.py:flipped"]
    oracle, backwards = outcomes(load(f"task={task}", *data, "methods+=habits.py:backwards"))
    assert oracle.metrics["error"] < 0.05
    assert backwards.metrics["error"] == 1


@pytest.mark.parametrize(
    ("task", "law", "message"),
    [
        ("covariance", "cube", "true covariance"),
        ("pca", "cube", "with axes"),
        ("sparse_pca", "cube", "with a spike"),
        ("mixture", "cube", "with centers"),
        ("regression", "cube", "true coefficients"),
        ("regression", "no_truth", "no truth"),
        ("halfspace", "cube", "test rows"),
    ],
)
def test_a_law_without_the_tasks_truth_is_told_what_to_return(load, task, law, message):
    with pytest.raises(InputError, match=message):
        load(f"task={task}", f"data.inliers=habits.py:{law}")


def test_labels_of_zero_and_one_are_refused(load):
    with pytest.raises(InputError, match=r"-1 or \+1"):
        load("task=halfspace", "data.inliers=habits.py:labelled", "data.low=0")


def trials_of(folder, code, config):
    (folder / "mine.py").write_text(code)
    data = 'data = { n = 50, d = 2, eps = 0.1, attack = "cluster" }\ntrials = 1\n'
    (folder / "mine.toml").write_text(data + config)
    return load_experiment(folder / "mine.toml").trials


@pytest.mark.parametrize("text", ["'caf\\udce9.csv'", "'x' * 5_000_000"])
def test_any_exceptions_text_makes_a_short_reason_that_can_be_stored(text, tmp_path):
    code = f"def fails(X, eps): raise OSError({text})"
    (trial,) = trials_of(tmp_path, code, 'methods = [{ name = "mine.py:fails" }]')
    record = trial.record(trial.run())
    assert record.outcome.status == "failed"
    assert record.outcome.reason.endswith("(mine.py, line 1)")
    assert len(record.model_dump_json()) < 2000


def test_each_relaxation_of_a_method_is_warmed_up(tmp_path):
    code = (
        "def logs(X, eps, relaxation):\n"
        f"    print(relaxation, file=open({str(tmp_path / 'calls')!r}, 'a'), flush=True)\n"
        "    return X[0]"
    )
    methods = 'methods = [{ name = "mine.py:logs", relaxation = ["spectral", "moments"] }]'
    for trial in trials_of(tmp_path, code, f"warm_up = true\n{methods}"):
        trial.run()
    assert [line[:3] for line in (tmp_path / "calls").read_text().splitlines()] == [
        *["Spe"] * 2,
        *["Mom"] * 2,
    ]
