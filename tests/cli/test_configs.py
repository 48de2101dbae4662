from pathlib import Path

import pytest
from typer.testing import CliRunner

from robustcvx.cli import app
from robustcvx.harness import load_experiment
from robustcvx.harness.config import bundled

CONFIGS = Path(__file__).parents[2] / "configs"
TINY = """
methods = ["sample_mean", "oracle"]
trials = 5
data = { n = [1e3, 2e5], d = [5, 10, 50], eps = 0.1, attack = "shell" }
quick = { data.n = 20, data.d = 2, trials = 1 }
"""


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def command(*arguments):
    return CliRunner().invoke(app, arguments, env={"COLUMNS": "200"})


def test_a_dry_run_counts_and_writes_nothing(tmp_path):
    Path("tiny.toml").write_text(TINY)
    shown = " ".join(command("run", "tiny.toml", "--dry-run").stdout.split())
    for part in ("Data settings: 6", "Methods: 2", "Trials: 60", "200,000 rows of 50: 80.0 MB"):
        assert part in shown
    assert [path.name for path in tmp_path.iterdir()] == ["tiny.toml"]


def test_the_quick_size_has_its_own_folder(without_figures):
    Path("tiny.toml").write_text(TINY)
    assert command("run", "tiny", "--quick", "--jobs", "1").exit_code == 0
    assert len(Path("results/tiny-quick/results.csv").read_text().splitlines()) == 3


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        (["data.n=1e11", "data.d=50"], "100,000,000,000 rows of 50 columns takes about 120.0 TB"),
        (["data.d=1e12"], "of memory at hand"),
        (["data.n=1e300"], "of memory at hand"),
        ([f"data.{key}={list(range(1, 1001))}" for key in ("n", "d", "mean")], "5,000,000,000"),
    ],
)
def test_what_cannot_fit_is_refused_with_its_cost(changes, message):
    Path("tiny.toml").write_text(TINY)
    settings = [f"--set={change}" for change in ["methods=oracle", *changes]]
    result = command("run", "tiny.toml", "--dry-run", *settings)
    assert result.exit_code == 2
    assert message in result.stderr


def test_a_bundled_config_loads_by_name_unless_a_file_has_that_name():
    Path("quickstart").mkdir()
    assert bundled.find_config("quickstart") == (CONFIGS / "quickstart.toml").resolve()
    Path("quickstart.toml").write_text(TINY)
    assert len(load_experiment("quickstart").trials) == 60
    assert "Did you mean 'max_bias'" in command("run", "max-bias").stderr


def test_list_gives_each_bundled_configs_first_line():
    shown = " ".join(command("list").stdout.split())
    for path in CONFIGS.glob("*.toml"):
        first = path.read_text(encoding="utf-8").splitlines()[0]
        assert " ".join([path.stem, *first.removeprefix("#").split()]) in shown


def test_copy_brings_the_code_along_and_never_overwrites(tmp_path, monkeypatch):
    (source := tmp_path / "package" / "configs").mkdir(parents=True)
    (source / "mine.toml").write_text(TINY.replace("oracle", "idea.py:first"))
    (source / "idea.py").write_text("def first(X, eps): return X[0]")
    monkeypatch.setattr(bundled, "_PACKAGE", source.parent)
    assert command("copy", "mine", "new/place").exit_code == 0
    assert len(load_experiment("new/place/mine.toml").trials) == 60
    assert "mine.toml exists already" in command("copy", "mine", "new/place").stderr
    assert command("copy", "mine", "new/place/second.toml").exit_code == 0
    Path("idea.py").write_text("my own work")
    assert "idea.py exists already" in command("copy", "mine").stderr
    assert (Path("idea.py").read_text(), Path("mine.toml").exists()) == ("my own work", False)
