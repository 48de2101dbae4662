"""What a method may do to its worker process: fork it, and start threads and processes."""

import sys

import pytest

from robustcvx.harness import load_experiment, run_sweep

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="forks, and reads /proc")

IDEAS = '''
import os, sys
from pathlib import Path
import numpy as np

def answer(error): return np.array([error, 0.0])
def constant(X, eps, error): return answer(error)

def law(rng): return rng.standard_normal((60, 2)), np.zeros(2)

def forks(X, eps, child):
    """Its error is 10, plus the child's exit status."""
    if pid := os.fork():
        return answer(10 + os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
    if child == "raises":
        raise ValueError("in the child")
    return answer(99) if child == "returns" else sys.exit(child)

def forking_result(X, eps):
    """Forks only once the harness reads its answer, outside the call."""
    class Lazy:
        def __array__(self, dtype=None, copy=None):
            if pid := os.fork():
                os.waitpid(pid, 0)
            return answer(20 if pid else 99)
    return Lazy()
'''
CONFIG = """
trials = 1
methods = [{ name = "sample_mean" }]
data = { inliers = "ideas.py:law", eps = 0.1, attack = "none" }
"""


@pytest.fixture
def outcomes(tmp_path):
    """Runs these methods one after another in one worker."""
    (tmp_path / "ideas.py").write_text(IDEAS)
    (tmp_path / "sweep.toml").write_text(CONFIG)

    def run(methods, *changes, **options):
        changes = [f"methods=[{', '.join(methods)}]", *changes]
        experiment = load_experiment(tmp_path / "sweep.toml", changes)
        records = run_sweep(experiment, tmp_path / "out", **(options or {"jobs": 1})).records()
        return [records[trial.key].outcome for trial in experiment.trials]

    return run


def own(name, **options):
    return f"{{name='ideas.py:{name}'{''.join(f', {k}={v!r}' for k, v in options.items())}}}"


def errors(outcomes):
    return [outcome.metrics.get("error", outcome.reason) for outcome in outcomes]


def test_a_forked_child_ends_as_in_a_script_and_each_outcome_is_its_trials_own(outcomes):
    methods = [own("forks", child=["returns", "raises", 0, 3]), own("constant", error=[1, 2])]
    assert errors(outcomes(methods)) == [10, 11, 10, 13, 1, 2]


def test_a_fork_outside_the_methods_call_sends_no_outcome(outcomes):
    assert errors(outcomes([own("forking_result"), own("constant", error=[1, 2])])) == [20, 1, 2]
