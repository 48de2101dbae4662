"""Worst cases, floors and the bundled configs, run in this process."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from robustcvx.harness import load_experiment
from robustcvx.harness.plots import save_plot
from robustcvx.harness.summary import Result, summarize
from robustcvx.harness.tables import lay_out

CONFIGS = Path(__file__).parents[2] / "configs"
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


@pytest.mark.parametrize("path", sorted(CONFIGS.glob("*.toml")), ids=lambda path: path.stem)
def test_every_bundled_config_runs_at_a_tiny_size(path, tmp_path):
    is_sparse = 'task = "sparse' in path.read_text()
    sizes = ["data.d=6", "data.k=2", "data.given.k=2"] if is_sparse else ["data.d=3"]
    shares = [0.9, 0.92] if '"majority"' in path.read_text() else [0.1, 0.2]
    panels, records = run(path, "trials=1", "data.n=100", *sizes, f"data.eps={shares}")
    assert {record.outcome.reason for record in records} == {None}
    assert all(panel.series[-1].is_oracle for panel in panels)
    save_plot(panels, [tmp_path / "plot.pdf"])


def test_the_filters_error_is_flat_in_d_while_the_medians_grows_as_its_root():
    [panel], _ = run(CONFIGS / "dimension.toml", "trials=1", "data.n=10_000", "data.d=[4, 64]")
    growth = {one.label: one.cells[1].mean / one.cells[0].mean for one in panel.series}
    assert max(growth[name] for name in ("auto", "filter", "near_linear")) < 1.5
    assert 3 < growth["coordinate_median"] < 5
    assert 3 < growth["geometric_median"] < 5
