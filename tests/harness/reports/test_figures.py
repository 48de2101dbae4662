"""What figures draw, read back from matplotlib's objects."""

import os
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy.stats import sem

import robustcvx as rcx
from robustcvx.datasets import contaminated
from robustcvx.harness import TASKS, ResultFolder, load_experiment, write_report
from robustcvx.harness.reports.drawing.canvas import compose, render
from robustcvx.harness.reports.figures import automatic_charts, make_chart
from robustcvx.harness.reports.specs import FigureSpec
from robustcvx.harness.storage.records import Outcome

SHELL = {"attack": "shell", "eps": 0.1}
needs_europe = pytest.mark.skipif(
    not (Path(os.environ["ROBUSTCVX_DATA"]) / "europe").exists(), reason="needs the Europe data"
)


def drawn(run, **keys):
    return compose(run, make_chart(run, FigureSpec(**keys)))


def names(legend):
    return [text.get_text().replace("\xa0", " ") for text in legend.get_texts()]


def test_a_curve_has_the_means_and_a_band_of_one_standard_error(folder, run_of):
    made = folder()
    figure = drawn(run_of(made), x="d", where={"eps": 0.1})
    assert [axes.get_title().split(",")[0] for axes in figure.axes] == ["shell", *["cluster"] * 2]
    trials = rcx.load_results(made.path).query("eps == 0.1 and distance == 4")
    errors = trials.query("method == 'sample_mean'").groupby("d").error
    axes = figure.axes[2]
    assert axes.lines[0].get_xydata() == pytest.approx(errors.mean().reset_index().to_numpy())
    band = axes.collections[0].get_paths()[0].vertices
    tops = [band[band[:, 0] == d, 1].max() for d in (2, 4, 8)]
    assert tops == pytest.approx(list(errors.mean() + errors.agg(sem)))


def test_the_legend_has_the_fitted_exponents(folder, run_of):
    powers = {"sample_mean": 0.5, "coordinate_median": -1.0, "oracle": 0.0}
    run = run_of(folder(outcome=lambda method, d, **_: 3 * d ** powers[method]))
    [axes] = drawn(run, where=SHELL, exponents=True).axes
    expected = [
        "sample_mean: 0.50 ± 0.00",
        "coordinate_median: −1.00 ± 0.00",
        "oracle†: 0.00 ± 0.00",
    ]
    assert names(axes.get_legend()) == expected
    assert axes.get_xscale() == axes.get_yscale() == "log"


def test_tradeoff_and_convergence_draw_what_the_records_hold(folder, run_of):
    def outcome(method, **_):
        seconds, error = {"sample_mean": (1, 5), "coordinate_median": (4, 3)}.get(method, (2, 1))
        rounds = {"history": [(9, 0), (4, 0.1), (1, 0.2)], "threshold": 2} if seconds == 4 else {}
        return Outcome(status="ok", seconds=seconds, metrics={"error": error}, **rounds)

    run = run_of(folder(outcome=outcome))
    assert [chart.spec.kind for chart in automatic_charts(run)] == [
        "curves",
        "tradeoff",
        "convergence",
    ]
    [axes] = drawn(run, kind="tradeoff", where=SHELL | {"d": 2}).axes
    assert axes.lines[-1].get_xydata().tolist() == [[1, 5], [4, 3]]  # the oracle is no rival
    figure = drawn(run, kind="convergence", where=SHELL | {"d": 2})
    assert [list(line.get_ydata()) for line in figure.axes[0].lines] == [[9, 4, 1], [2, 2]]
    assert names(figure.legends[0]) == ["coordinate_median", "threshold"]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("errors", [(0.0, 0.0), (1e-300, 1e300), (None, None), (-1.0, np.inf)])
def test_any_labels_and_errors_can_be_drawn(folder, run_of, errors):
    grid = r"""
    trials = 2
    data = { n = 50, d = [2, 3], eps = 0, attack = "none" }
    methods = [{ name = "filter", label = '$\oops{$ 中' }, { name = "pruning", label = "_hidden" }]
    """

    def outcome(method, **_):
        error = errors[method == "filter"]
        return Outcome(status="failed") if error is None else error

    run = run_of(folder(grid=grid, outcome=outcome))
    assert all(render(run, chart).pdf.startswith(b"%PDF") for chart in automatic_charts(run))
    assert names(drawn(run).legends[0]) == [r"$\oops{$ [U+4E2D]", "_hidden"]


@needs_europe
def test_the_map_has_north_up_however_the_components_are_turned():
    data = contaminated("europe", eps=0.1, attack="europe_box")
    mirror = np.array([[0.6, 0.8], [0.8, -0.6]])
    estimate = rcx.Estimate(data.law.axes)
    one = TASKS["pca"].picture(estimate, data)
    other = TASKS["pca"].picture(replace(estimate, value=-3 * mirror @ data.law.axes), data)
    points, countries = np.array(one["points"]), np.array(one["countries"])
    assert points == pytest.approx(np.array(other["points"]), abs=2e-3)
    east, north = ({c: np.median(along[countries == c]) for c in countries} for along in points.T)
    assert east["PT"] < east["IT"] < east["GR"]
    assert north["IT"] < north["CH"] < north["DE"] < north["SE"]


@needs_europe
def test_the_report_draws_the_map_without_the_data(config, tmp_path, monkeypatch):
    grid = """
    task = "pca"
    data = { inliers = "europe", eps = 0.1, attack = "europe_box", given = { n_components = 2 } }
    methods = { name = "sample_pca" }
    figures = [{ kind = "map", name = "europe" }]
    """
    experiment, made = load_experiment(config(grid=grid)), ResultFolder(tmp_path / "out")
    with made.claimed():
        made.begin(experiment.manifest)
        made.save(experiment.trials[0].record(experiment.trials[0].run()))
    monkeypatch.setenv("ROBUSTCVX_DATA", str(tmp_path))
    assert write_report(made).notices == []
    assert (made.path / "figures" / "europe.png").exists()


def test_the_documented_example_is_drawn(folder):
    page = (Path(__file__).parents[3] / "docs" / "reports.md").read_text(encoding="utf-8")
    made = folder(grid=re.search("```toml\n(.*?)```", page, re.DOTALL)[1])
    assert [table.name for table in write_report(made).tables] == ["excess", "growth"]
    assert {path.name for path in made.path.glob("figures/e*")} == {"error.pdf", "error.png"}
