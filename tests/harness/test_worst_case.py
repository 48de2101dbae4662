"""Worst cases and floors, run in this process."""


import numpy as np
import pandas as pd
import pytest
from robustcvx.harness.summary import Result, summarize
from robustcvx.harness.tables import lay_out

from robustcvx.harness import load_experiment

CONFIG = """
trials = 3
methods = { name = ["sample_mean", "coordinate_median"] }

[data]
n = 100
d = 2
eps = [0.1, 0.2]
attack = ["shell", { name = "cluster", distance = [1, 4], spread = [0, 1] }]
worst_over = "attack"
"""


def run(path, *changes):
    experiment = load_experiment(path, changes)
    records = {trial.key: trial.record(trial.run()) for trial in experiment.trials}
    results = [Result(slot, records[slot.key]) for slot in experiment.manifest.slots]
    return summarize(experiment.manifest, results), list(records.values())


@pytest.fixture
def config(tmp_path):
    (tmp_path / "config.toml").write_text(CONFIG)
    return tmp_path / "config.toml"


@pytest.mark.parametrize(
    ("hidden", "shown"),
    [("attack", ["eps"]), ("distance", ["eps", "attack", "spread"]), (["eps", "attack"], [])],
)
def test_the_worst_case_is_the_largest_of_the_means_over_trials(config, hidden, shown):
    [panel], records = run(config, f"data.worst_over={hidden}")
    rows = [{"method": r.method, **r.data, **r.outcome.metrics} for r in records]
    axes = ["method", "eps", "attack", "distance", "spread"]
    means = pd.DataFrame(rows).fillna(-1).groupby(axes, sort=False).error.mean()
    expected = means.groupby(["method", *shown], sort=False).max()
    for series in panel.series:
        errors = [cell.mean for cell in series.cells]
        assert errors == pytest.approx(np.atleast_1d(expected[series.label]))


@pytest.mark.parametrize(
    ("changes", "floor"),
    [
        ([], "0.140"),
        (["data.contamination=huber"], "0.140"),
        (["data.covariance=[[[4, 0], [0, 1]]]"], "0.279"),
        (["data.attack=tail_removal"], "0.126"),
        (["data.attack=['shell', 'tail_swap']"], "0.253"),
        (["data.inliers=pareto", "data.given={sigma=1, assume='bounded'}"], "0.354"),
        (["data.worst_over=[]", "data.attack=indistinguishable"], "0.140"),
        (["data.worst_over=distance"], None),
        (["data.inliers=pareto"], None),
    ],
)
def test_the_floor_is_shown_only_where_it_applies(config, changes, floor):
    [panel], _ = run(config, "trials=1", "data.eps=0.1", *changes)
    table = lay_out(panel)
    figures = dict(zip(table.labels, table.columns[0].figures, strict=True))
    assert (figures["floor‡"].value if "floor‡" in figures else None) == floor
