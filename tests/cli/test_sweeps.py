"""Long sweeps, through real processes: resuming, kills, time-outs and a Dask cluster."""

import logging
import os
import signal
import subprocess
import sys
import threading
import time
from collections import Counter
from contextlib import contextmanager
from pathlib import Path

import psutil
import pytest

from robustcvx.cli.progress import ProgressBar
from robustcvx.harness import ResultFolder, load_experiment, load_results, run_sweep

pytestmark = [
    pytest.mark.skipif(sys.platform != "linux", reason="sends Linux's signals"),
    pytest.mark.usefixtures("without_figures"),
]

IDEAS = '''
import ctypes, os, signal, subprocess, time
from pathlib import Path
import numpy as np

HERE = Path(__file__).parent

def log(name, text):
    with (HERE / name).open("a") as file:
        file.write(f"{text}\\n")

def law(rng, n):
    log("draws", n)
    return rng.standard_normal((n, 2)), np.zeros(2)

def noisy(X, eps, rng):
    """Hangs from the fifth call on, if the file `hold` exists."""
    log("calls", X[0, 0])
    if len((HERE / "calls").read_text().split()) >= 5 and (HERE / "hold").exists():
        stubborn(X, eps)
    return X.mean(axis=0) + rng.random() + np.random.rand()

def stubborn(X, eps):
    """Starts a process of its own, ignores polite signals, and never lets go of the GIL."""
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    log("held", f"{os.getpid()} {subprocess.Popen(['sleep', '300']).pid}")
    ctypes.PyDLL(None).sleep(300)

def nap(X, eps): time.sleep(0.2); return X[0]
def segfault(X, eps): ctypes.string_at(0)
def killed(X, eps): os.kill(os.getpid(), signal.SIGKILL)
def greedy(X, eps): return np.ones(2**47)
def large(X, eps): return X[0] + np.ones(10_000_000).std()

def convex(X, eps):
    import cvxpy as cp
    center = cp.Variable(X.shape[1])
    cp.Problem(cp.Minimize(cp.sum_squares(X - center[None]))).solve(solver="SCS")
    return center.value
'''
CONFIG = """
trials = 6
methods = [{ name = ["ideas.py:noisy", "filter"] }]
data = { inliers = "laws.py:law", n = [60, 70], eps = 0.1, attack = "cluster" }
"""


class Project:
    def __init__(self, folder, robustcvx):
        self.folder, self._robustcvx = folder, robustcvx
        (folder / "ideas.py").write_text(IDEAS)
        (folder / "laws.py").write_text(IDEAS)  # so that editing a method leaves the data alone
        (folder / "sweep.toml").write_text(CONFIG)

    def arguments(self, *options, out="out"):
        return ["run", self.folder / "sweep.toml", "--out", self.folder / out, *options]

    def run(self, *options, out="out", status=0):
        return self._robustcvx(*self.arguments(*options, out=out), status=status)

    @contextmanager
    def start(self, *options):
        """The command in a process of its own, which hears Ctrl-C even if the tests ignore it."""
        with subprocess.Popen(
            [sys.executable, "-m", "robustcvx", *self.arguments(*options)],
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        ) as process:
            try:
                yield process
            finally:
                process.kill()

    def logged(self, name):
        path = self.folder / name
        return path.read_text().split() if path.exists() else []

    def outcomes(self, out="out"):
        folder = ResultFolder(self.folder / out)
        records = folder.records()
        return [records[slot.key].outcome for slot in folder.manifest().slots]

    def errors(self, out="out"):
        return [outcome.metrics["error"] for outcome in self.outcomes(out)]


@pytest.fixture
def project(tmp_path, robustcvx):
    return Project(tmp_path, robustcvx)


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory, robustcvx):
    project = Project(tmp_path_factory.mktemp("unbroken"), robustcvx)
    run_sweep(load_experiment(project.folder / "sweep.toml"), project.folder / "out", jobs=1)
    return project.errors()


def eventually(condition):
    for _ in range(3000):
        if found := condition():
            return found
        time.sleep(0.02)
    raise AssertionError("It never came true.")


def is_gone(pid):
    try:
        return psutil.Process(int(pid)).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def only(*names):
    methods = [f"ideas.py:{name}" for name in names]
    return [f"--set=methods={{name={methods}}}", "--set=trials=1", "--set=data.n=60"]


@pytest.mark.parametrize("sent", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_run_leaves_no_process_and_repeats_only_what_was_in_flight(
    project, unbroken, sent
):
    (project.folder / "hold").touch()
    with project.start("--jobs=2") as process:
        eventually(lambda: len(project.logged("held")) == 4)  # two workers, and a child of each
        assert "Another run is writing" in project.run(status=2).stderr
        family = [child.pid for child in psutil.Process(process.pid).children(recursive=True)]
        os.killpg(process.pid, sent)
        messages = process.communicate(timeout=60)[1]
    eventually(lambda: all(map(is_gone, family)))
    assert "Traceback" not in messages
    assert process.returncode == (130 if sent == signal.SIGINT else -sent)

    (project.folder / "hold").unlink()
    with (project.folder / "out" / "records.jsonl").open("a") as file:
        file.write('{"format":1,"key":"cut sho')
    assert "Resuming" in project.run("--jobs=2").stderr
    assert project.errors() == unbroken
    assert sorted(Counter(project.logged("calls")).values()) == [1] * 10 + [2] * 2
    assert not (project.folder / "out" / "earlier").exists()


def test_only_what_is_new_runs_and_the_old_run_is_kept(project, unbroken):
    project.run("--set=data.n=70")
    table = (project.folder / "out" / "table.md").read_text()
    (project.folder / "out" / "notes.txt").write_text("mine")
    (project.folder / "draws").unlink()
    with (project.folder / "ideas.py").open("a") as file:
        file.write("\n# A comment reruns nothing.\n")
    project.run("--set=data.n=[70, 60]")
    assert project.errors() == unbroken[12:] + unbroken[:12]
    assert len(project.logged("calls")) == 12
    assert "70" not in project.logged("draws")
    assert project.errors("out/earlier/001") == unbroken[12:]
    assert (project.folder / "out" / "earlier" / "001" / "table.md").read_text() == table
    assert (project.folder / "out" / "notes.txt").read_text() == "mine"


def test_an_edited_method_runs_again_and_the_others_do_not(project, unbroken):
    project.run()
    (project.folder / "ideas.py").write_text(IDEAS.replace("+ rng.random()", "+ 100"))
    assert "12 of 24 trials are done" in project.run().stderr
    assert min(project.errors()[::2]) > 100
    assert project.errors()[1::2] == unbroken[1::2]
    assert project.errors("out/earlier/001") == unbroken


def test_a_timeout_is_tried_again_only_under_a_longer_one_or_on_request(project):
    options = [*only("nap"), "--set=timeout=0.1"]
    assert "--retry" in project.run(*options, status=1).stdout
    assert "1 of 1 trials are done" in project.run(*options, status=1).stderr
    assert "Still to run:       1" in project.run(*options, "--retry", "--dry-run").stdout
    assert "Resuming" not in project.run(*options, "--retry", status=1).stderr
    project.run(*only("nap"), "--set=timeout=604800")  # a week, and ten to draw the data
    assert project.outcomes()[0].status == "ok"
    project.run(*options, status=1)


def test_a_result_that_a_new_timeout_would_change_is_not_shown(project):
    project.run(*only("nap", "noisy"))
    changes = [option.removeprefix("--set=") for option in only("nap", "noisy")]
    stricter = load_experiment(project.folder / "sweep.toml", [*changes, "timeout=0.19"])
    ResultFolder(project.folder / "out").begin(stricter.manifest)  # and then it is killed
    assert list(load_results(project.folder / "out").method) == ["ideas.py:noisy"]


def test_a_kill_while_archiving_leaves_one_whole_archive(project, monkeypatch):
    project.run(*only("noisy"))
    replace = Path.replace
    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", lambda a, b: 1 / 0 if a.name == "tables" else replace(a, b))
        with pytest.raises(ZeroDivisionError):
            project.run(*only("large"))
    project.run(*only("large"))
    (archive,) = (project.folder / "out" / "earlier").iterdir()
    assert {"results.csv", "tables"} < {path.name for path in archive.iterdir()}


def test_deleting_the_records_runs_everything_again(project):
    project.run(*only("noisy"))
    (project.folder / "out" / "records.jsonl").unlink()
    project.run(*only("noisy"))
    assert len(project.logged("calls")) == 2


def test_crashes_are_named_at_once_and_a_timeout_leaves_no_process(project):
    names = ("segfault", "killed", "greedy", "stubborn", "noisy")
    shown = project.run(*only(*names), "--set=timeout=1", "--jobs=1").stderr
    outcomes = project.outcomes()
    assert [one.status for one in outcomes] == ["failed", "failed", "failed", "timeout", "ok"]
    for outcome, cause in zip(
        outcomes, ["SIGSEGV", "out of memory", "out of memory"], strict=False
    ):
        assert cause in outcome.reason
        assert outcome.reason in shown
    assert len(project.logged("held")) == 2
    eventually(lambda: all(map(is_gone, project.logged("held"))))


def test_memory_and_the_users_own_solves_are_recorded(project):
    project.run(*only("large", "convex"), "--jobs=1")
    large, convex = project.outcomes()
    assert large.peak_megabytes == pytest.approx(160, abs=10)  # the ones, and their deviations
    assert convex.peak_megabytes < 40
    assert large.compile_seconds is large.solve_seconds is None
    assert 0 < convex.solve_seconds < convex.solve_seconds + convex.compile_seconds < convex.seconds
    assert int(ResultFolder(project.folder / "out").manifest().hardware["cores"]) >= 1


def test_warm_up_calls_a_method_once_more_and_changes_no_number(project, unbroken):
    project.run("--set=warm_up=true", "--jobs=1")
    assert len(project.logged("calls")) == 13
    assert project.errors() == unbroken


def test_a_search_times_out_by_the_call_and_resumes(project):
    search = '--set=data.attack={ name = "search", evaluations = 4, replays = 1 }'
    methods = '--set=methods=["ideas.py:nap"]'
    changes = (search, methods, "--set=trials=1", "--set=data.n=60", "--set=timeout=0.9")
    project.run(*changes)
    (row,) = load_results(project.folder / "out").itertuples()
    assert (row.status, row.found_attack[:16]) == ("ok", "attack = { name ")
    draws = project.logged("draws").count("60")
    project.run(*changes)
    assert project.logged("draws").count("60") == draws


def test_dask_gives_the_same_results_and_ctrl_c_kills_its_trials(project, unbroken, monkeypatch):
    distributed = pytest.importorskip("distributed")
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "protocol": "tcp"}
    with distributed.LocalCluster(1, threads_per_worker=2, processes=False, **local) as cluster:
        scheduler = f"--scheduler={cluster.scheduler_address}"
        project.run(scheduler)
        assert project.errors() == unbroken

        project.run(scheduler, *only("stubborn", "segfault", "noisy"), "--set=timeout=1", out="b")
        assert [one.status for one in project.outcomes("b")] == ["timeout", "failed", "ok"]

        def interrupt(*_):
            eventually(lambda: len(project.logged("held")) == 4)
            raise KeyboardInterrupt

        monkeypatch.setattr(ProgressBar, "ended", interrupt)
        project.run(scheduler, *only("stubborn", "noisy"), out="c", status=130)
        eventually(lambda: all(map(is_gone, project.logged("held"))))


def test_a_lost_scheduler_stops_the_run_in_plain_words(project, caplog):
    pytest.importorskip("distributed")
    local = ["--host=127.0.0.1", "--port=0", "--dashboard-address=127.0.0.1:0", "--no-dashboard"]
    command = [sys.executable, "-m", "distributed.cli.dask_scheduler", *local]
    logging.getLogger("distributed.client").addHandler(caplog.handler)  # it doesn't propagate
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as scheduler:

        def kill_once_in_use():
            next(line for line in scheduler.stderr if "client connection" in line)
            time.sleep(0.5)
            scheduler.kill()

        try:
            address = next(line for line in scheduler.stderr if "Scheduler at" in line).split()[-1]
            threading.Thread(target=kill_once_in_use).start()
            assert "scheduler" in project.run(f"--scheduler={address}", status=2).stderr
        finally:
            scheduler.kill()
            logging.getLogger("distributed.client").removeHandler(caplog.handler)
    assert "Traceback" not in caplog.text
