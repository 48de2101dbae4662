"""Result folders with made-up outcomes, so that every number in a report is known."""

import zlib

import numpy as np
import pytest

from robustcvx.harness import ResultFolder, load_experiment
from robustcvx.harness.reports.cases import Run
from robustcvx.harness.storage.records import Outcome

GRID = """
trials = 3

[data]
n = 50
d = [2, 4, 8]
eps = [0.1, 0.2]
attack = ["shell", { name = "cluster", distance = [2, 4] }]

[[methods]]
name = ["sample_mean", "coordinate_median", "oracle"]
"""


def at_random(method, **settings):
    return np.random.default_rng(zlib.crc32(repr((method, settings)).encode())).uniform(1, 2)


@pytest.fixture
def config(tmp_path):
    """Writes a config: the usual grid, or another, and then tables and figures."""

    def write(declared="", grid=GRID):
        (tmp_path / "config.toml").write_text(grid + declared, encoding="utf-8")
        return tmp_path / "config.toml"

    return write


@pytest.fixture
def folder(config, tmp_path):
    """`outcome(method, trial, **settings)` gives an error, an Outcome, or None for no record."""

    def fill(declared="", grid=GRID, outcome=at_random, changes=()):
        experiment = load_experiment(config(declared, grid), changes)
        made = ResultFolder(tmp_path / "out")
        made.path.mkdir(exist_ok=True)
        (made.path / "manifest.json").write_text(experiment.manifest.model_dump_json(), "utf-8")
        (made.path / "records.jsonl").write_text("")
        for trial in experiment.trials:
            plan = trial.record(Outcome(status="skipped"))
            found = outcome(plan.method, trial=plan.trial, **plan.data | plan.options)
            if isinstance(found, float):
                found = Outcome(status="ok", metrics={"error": found}, seconds=found / 100)
            if found:
                made.save(trial.record(found))
        return made

    return fill


@pytest.fixture
def run_of():
    return lambda made: Run.of(made.manifest().config, made.manifest().slots, made.records())
