"""What version 0.1.0 wrote opens whole, and gives the tables that it gave then.

In released/, `folder` is one of its result folders, and `configs` has its bundled configs. `tables`
has its table.md for each config, from the outcomes of `made_up_run` and the stand-in data.
"""

import random
import re
import shutil
from pathlib import Path

import pandas as pd
import pytest

from robustcvx import load_results
from robustcvx.harness import ResultFolder, load_experiment, write_report
from robustcvx.harness.storage.records import Outcome

RELEASED = Path(__file__).parent / "released"
CONFIGS = sorted(RELEASED.glob("configs/*.toml"))


def made_up_run(config, out):
    """Each number depends on all that the trial is given, so a changed setting changes a table."""
    experiment = load_experiment(config, ["trials=1"], runs_here=False)
    folder = ResultFolder(out)
    folder.begin(experiment.manifest)
    metrics = {"error", experiment.config.figure}
    for table in experiment.config.tables:
        named = table.get("metric", [])
        metrics |= {named} if isinstance(named, str) else set(named)
    for trial in experiment.trials:
        plan = trial.record(Outcome(status="skipped"))
        rng = random.Random(repr((plan.method, plan.options, plan.data, plan.trial)))
        values = {name: rng.random() for name in sorted(metrics)}
        folder.save(trial.record(Outcome(status="ok", metrics=values, seconds=rng.random())))
    return folder


def without_titles(markdown):
    """A table with a caption no longer has its settings above it."""
    tables = markdown.split("\n### ")
    return [table[table.index("\n|") :] for table in tables]


def typeset(source):
    """The lines, without the spaces at the ends of cells."""
    return [re.sub(" +", " ", line).strip() for line in source.splitlines()]


@pytest.mark.usefixtures("use_stand_ins", "without_figures")
@pytest.mark.parametrize("config", CONFIGS, ids=lambda path: path.stem)
def test_a_released_config_gives_the_same_tables(config, tmp_path, monkeypatch):
    monkeypatch.setattr("robustcvx.harness.reports.report.as_latex", lambda table: "")  # see below
    report = write_report(made_up_run(config, tmp_path))
    assert report.notices == []
    now, then = tmp_path / "table.md", RELEASED / "tables" / f"{config.stem}.md"
    assert without_titles(now.read_text("utf-8")) == without_titles(then.read_text("utf-8"))


def test_a_released_folder_gives_the_same_files(tmp_path):
    folder = RELEASED / "folder"
    for name in ("manifest.json", "records.jsonl"):
        shutil.copy(folder / name, tmp_path)
    report = write_report(ResultFolder(tmp_path))
    assert report.notices == []
    assert (tmp_path / "figures" / "error.pdf").exists()
    for then in folder.glob("tables/*"):
        now = tmp_path / "tables" / then.name
        if then.suffix == ".csv":  # the last digit of a mean depends on the order of its sum
            pd.testing.assert_frame_equal(pd.read_csv(now), pd.read_csv(then), rtol=1e-12, atol=0)
        else:
            assert typeset(now.read_text("utf-8")) == typeset(then.read_text("utf-8"))
    now, then = (pd.read_csv(one / "results.csv", dtype=str) for one in (tmp_path, folder))
    pd.testing.assert_frame_equal(now[then.columns], then)  # it has gained columns
    assert list(load_results(folder).status) == list(then.status)
