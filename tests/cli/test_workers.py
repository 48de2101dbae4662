"""What a method may do to its worker process: fork it, and start threads and processes."""

import os
import sys
import time
from contextlib import suppress

import psutil
import pytest

from robustcvx.harness import load_experiment, run_sweep
from robustcvx.harness.running import worker

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="forks, and reads /proc")

IDEAS = '''
import os, subprocess, sys, time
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

def clarabel_threads(X, eps):
    """Its error is the number of threads that the solve adds."""
    import cvxpy as cp
    before = len(os.listdir("/proc/self/task"))
    H, A = cp.Variable((25, 25), PSD=True), np.random.rand(25, 25)
    problem = cp.Problem(cp.Maximize(cp.trace(A @ H)), [cp.trace(H) <= 1])
    problem.solve(solver="CLARABEL", direct_solve_method="faer")
    return answer(len(os.listdir("/proc/self/task")) - before)

def highs_threads(X, eps):
    """Its error is the number of threads that HiGHS has, the caller's among them."""
    import cvxpy as cp
    before = len(os.listdir("/proc/self/task"))
    x = cp.Variable(3)
    cp.Problem(cp.Minimize(cp.sum(x)), [x >= 1]).solve(solver="HIGHS")
    return answer(len(os.listdir("/proc/self/task")) - before + 1)

def accelerate_threads(X, eps):
    """Its error is the limit that its process had from the start, before NumPy was loaded."""
    entries = Path("/proc/self/environ").read_text().split("\\0")
    return answer(int(dict(one.partition("=")[::2] for one in entries)["VECLIB_MAXIMUM_THREADS"]))

def detaches(X, eps):
    """Its child is outside its process group, as every child is on Windows."""
    child = subprocess.Popen(["sleep", "60"], start_new_session=True)
    Path(__file__).with_name("child").write_text(str(child.pid))
    child.wait()

def kills_dask_worker(X, eps):
    import multiprocessing
    Path(__file__).with_name("child").write_text(str(os.getpid()))
    os.kill(multiprocessing.parent_process().pid, 9)
    time.sleep(60)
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


@pytest.mark.parametrize("threads", [1, 3])
def test_each_solvers_pool_has_the_configs_threads(outcomes, threads):
    methods = [own("clarabel_threads"), own("highs_threads")]
    assert errors(outcomes(methods, f"threads={threads}")) == [threads, threads]


def test_a_spawned_worker_has_its_thread_limit_from_the_start(outcomes, monkeypatch):
    monkeypatch.setattr(worker, "START_METHOD", "spawn")  # as on macOS and Windows
    before = dict(os.environ)
    assert errors(outcomes([own("accelerate_threads")], "threads=3")) == [3]
    assert os.environ == before


def has_ended(pid_file):
    with suppress(psutil.NoSuchProcess):
        process = psutil.Process(int(pid_file.read_text()))
        for _ in range(150):
            if process.status() == psutil.STATUS_ZOMBIE:
                return True
            time.sleep(0.02)
        return False
    return True


def test_a_timeout_kills_a_child_outside_the_process_group(outcomes, tmp_path):
    assert outcomes([own("detaches")], "timeout=1")[0].status == "timeout"
    assert has_ended(tmp_path / "child")


def test_on_dask_a_fork_or_a_lost_worker_spoils_no_other_trial(outcomes, tmp_path):
    distributed = pytest.importorskip("distributed")
    import dask

    # All three are sent to the one worker at once, and Dask gives up on them at its first death.
    settings = {"allowed-failures": 0, "worker-saturation": float("inf")}
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with (
        dask.config.set({f"distributed.scheduler.{key}": one for key, one in settings.items()}),
        distributed.LocalCluster(n_workers=1, threads_per_worker=1, **local) as cluster,
    ):
        methods = [
            own("forks", child="returns"),
            own("kills_dask_worker"),
            own("constant", error=1),
        ]
        forked, killer, waiting = outcomes(methods, scheduler=cluster.scheduler_address)
    assert errors([forked, waiting]) == [10, 1]
    assert killer.status == "failed"
    assert "even when it ran alone" in killer.reason
    assert has_ended(tmp_path / "child")
