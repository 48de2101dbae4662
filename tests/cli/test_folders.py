"""A result folder under an upgrade, an edit, or a file system without locks."""

import errno
import os
from pathlib import Path

import pytest

from robustcvx import InputError, load_results
from robustcvx.cli.progress import ProgressBar
from robustcvx.harness import ResultFolder
from robustcvx.harness.storage.environment import versions

CONFIG = """
methods = [{ name = "ideas.py:idea" }]
data = { inliers = "gaussian", n = 50, d = 2, eps = 0.1, attack = "none" }
"""
IDEAS = """
import importlib
def idea(X, eps): return X.mean(axis=0) + importlib.import_module("offsets").OFFSET
"""


@pytest.fixture
def run(tmp_path, monkeypatch, robustcvx, without_figures):
    monkeypatch.chdir(tmp_path)
    for name, text in {"s.toml": CONFIG, "ideas.py": IDEAS, "offsets.py": "OFFSET = 0"}.items():
        (tmp_path / name).write_text(text)
    return lambda *options, **status: robustcvx("run", "s.toml", "--out=out", *options, **status)


def test_an_upgrade_is_named_and_the_old_run_is_still_reported(run, robustcvx, monkeypatch):
    first = run().stdout
    old = versions()["numpy"]
    monkeypatch.setitem(versions(), "numpy", "99.0")
    change = f"The software has changed: numpy from {old} to 99.0."
    archive = Path("out/earlier/001")
    assert robustcvx("report", "out").stdout == first
    assert change in run("--dry-run").stderr
    assert not archive.exists()

    began = ProgressBar.began

    def interrupted(*arguments):
        began(*arguments)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(ProgressBar, "began", interrupted)
        assert f"{change} The earlier run is now in {archive}." in run(status=130).stderr
    shown = robustcvx("report", "out")
    assert f"the earlier run, in {archive}" in shown.stderr
    assert shown.stdout.split("In out")[0] == first.split("In out")[0]

    assert "earlier run" not in run().stderr
    assert list(load_results("out").error) == list(load_results(archive).error)


def test_an_edit_is_named_and_a_file_loaded_by_importlib_is_run_again(run, tmp_path):
    run()
    (tmp_path / "offsets.py").write_text("OFFSET = 100")
    assert "Your code or a data file has changed." in run().stderr
    assert load_results("out").error[0] > 100
    assert "changed" not in run("--dry-run", "--set=title=New").stderr
    shown = run("--dry-run", "--set=trials=2", "--set=data.n=60", "--set=title=New").stderr
    assert "The config has changed in: trials, data." in shown


@pytest.mark.parametrize("code", [errno.ENOSYS, errno.ENOLCK])
def test_without_locks_one_run_writes_and_a_stale_marker_is_named(tmp_path, monkeypatch, code):
    def refuse(*arguments):
        raise OSError(code, os.strerror(code))

    monkeypatch.setattr(pytest.importorskip("fcntl"), "flock", refuse)
    folder, marker = ResultFolder(tmp_path), tmp_path / ".lock-marker"
    with folder.claimed(), pytest.raises(InputError, match="Another run"), folder.claimed():
        pass
    assert not marker.exists()

    marker.write_text("1\nanother-node\n")  # of a job that was killed there
    with pytest.raises(InputError) as refusal, folder.claimed():
        pass
    assert f"delete {marker}" in str(refusal.value)
    marker.unlink()
    with folder.claimed():
        assert marker.exists()
