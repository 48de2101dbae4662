"""What figures draw, read back from matplotlib's objects."""

import os
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from matplotlib import colormaps
from matplotlib.colors import to_rgba_array
from scipy.spatial.distance import pdist
from scipy.stats import sem

import robustcvx as rcx
from robustcvx.datasets import contaminated
from robustcvx.harness import TASKS, ResultFolder, load_experiment, write_report
from robustcvx.harness.reports.drawing.canvas import compose
from robustcvx.harness.reports.drawing.colours import next_colour
from robustcvx.harness.reports.figures import automatic_charts, make_chart
from robustcvx.harness.reports.specs import FigureSpec
from robustcvx.harness.storage.records import Outcome

SHELL = {"attack": "shell", "eps": 0.1}
needs_europe = pytest.mark.skipif(
    not (Path(os.environ["ROBUSTCVX_DATA"]) / "europe").exists(), reason="needs the Europe data"
)


def drawn(run, **keys):
    return compose(make_chart(run, FigureSpec(**keys)))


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
    figures = [compose(chart) for chart in automatic_charts(run)]
    for figure in figures:
        figure.set_layout_engine(None)
        figure.draw_without_rendering()
    assert names(figures[0].legends[0]) == [r"$\oops{$ [U+4E2D]", "_hidden"]


def test_a_heatmap_has_each_cell_in_its_place_on_one_scale(folder, run_of):
    def outcome(method, d, eps, **_):
        return d + 10 * eps + 20 * (method == "oracle")

    keys = {"kind": "heatmap", "x": "d", "y": "eps", "scale": "linear"}
    figure = drawn(
        run_of(folder(outcome=outcome)), where={"attack": "shell", "d": [8, 2, 4]}, **keys
    )
    *panels, bar = figure.axes
    assert [axes.get_title() for axes in panels] == ["sample_mean", "coordinate_median", "oracle†"]
    assert bar.get_ylim() == pytest.approx((3, 30))
    assert [label.get_text() for label in panels[0].get_xticklabels()] == ["2", "4", "8"]
    errors = np.array([[3, 5, 9], [4, 6, 10]])
    colours = np.asarray(panels[0].collections[0].get_array())
    assert colours == pytest.approx(colormaps["viridis_r"]((errors - 3) / 27), abs=0.02)
    written = {text.xy: float(text.get_text()) for text in panels[0].texts}
    assert written == {(i + 0.5, j + 0.5): errors[j, i] for j, i in np.ndindex(2, 3)}


def test_no_line_runs_through_a_size_that_the_grid_does_not_bracket(folder, run_of):
    run = run_of(folder(outcome=lambda method, d, eps, **_: 40 * eps / d))
    where = {"attack": "shell", "method": "sample_mean"}
    figure = drawn(run, needed="d", target=0.8, x="eps", where=where)
    assert figure.axes[0].lines[0].get_ydata() == pytest.approx([5, np.nan], nan_ok=True)
    assert names(figure.legends[0]) == ["sample_mean", "above the grid"]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "keys",
    [{}, {"minus": "oracle"}, {"needed": "eps", "target": 1, "statistic": "success"}],
    ids=["plain", "minus", "needed"],
)
def test_any_errors_make_a_heatmap(folder, run_of, keys):
    """Each metric has its own scale of colours: one is zero, one infinite, and one has no value."""

    def outcome(method, trial, **_):
        if trial:
            return Outcome(status="failed")
        return Outcome(status="ok", metrics={"error": np.inf}, seconds=0)

    grid = """
    trials = 2
    data = { n = 50, d = [2, 4], eps = [0.1, 0.2], attack = "shell" }
    methods = { name = ["sample_mean", "oracle"] }
    """
    keys = keys | {"metric": ["seconds", "error", "rounds"]}
    where = {} if "needed" in keys else {"eps": 0.1}
    spec = FigureSpec(kind="heatmap", x="d", y="method", where=where, **keys)
    figure = compose(make_chart(run_of(folder(grid=grid, outcome=outcome)), spec))
    figure.set_layout_engine(None)
    figure.draw_without_rendering()
    assert len(figure.axes) == 6


def test_the_size_needed_is_drawn_against_another_axis_by_default(folder, run_of):
    [axes] = drawn(run_of(folder()), needed="d", target=1.5, where={"attack": "shell"}).axes
    assert axes.get_xlabel() == "eps"


def test_a_figure_has_its_own_words_and_the_settings_only_if_asked(folder, run_of):
    run, keys = run_of(folder()), {"where": SHELL, "title": "A", "labels": {"d": "B", "error": "C"}}
    figure = drawn(run, **keys)
    [axes] = figure.axes
    texts = [figure.get_suptitle(), axes.get_xlabel(), axes.get_ylabel(), axes.get_title()]
    assert texts == ["A", "B", "C", ""]
    assert "n=50" in drawn(run, settings=True, **keys).get_suptitle()


def test_each_method_has_its_own_colour_in_every_figure(folder, run_of):
    grid = f"""
    data = {{ n = 50, d = [2, 4], eps = [0.1, 0.2], attack = "shell" }}
    methods = [{{ name = "filter", max_rounds = {list(range(1, 31))} }}, {{ name = "oracle" }}]
    """
    run = run_of(folder(grid=grid))

    def colours(**keys):
        [legend] = drawn(run, **keys).legends
        methods = (name.partition(", eps")[0] for name in names(legend))
        return set(zip(methods, (line.get_color() for line in legend.get_lines()), strict=True))

    everyone = colours(x="d")
    assert len(everyone) == len({colour for _, colour in everyone}) == 31
    some = {"method": ["filter (max_rounds=29)", "oracle", "filter (max_rounds=3)"]}
    for keys in ({"kind": "tradeoff"}, {"x": "d", "lines": ["method", "eps"]}):
        found = colours(where=some, **keys)
        assert len(found) == 3
        assert found < everyone


def test_the_colours_never_run_out():
    taken = []
    for _ in range(150):
        taken.append(next_colour(taken))
    assert pdist(to_rgba_array([*taken, "black", "white"]), "chebyshev").min() > 0.05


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


def test_the_documented_questions_are_answered(folder):
    page = (Path(__file__).parents[3] / "docs" / "reports.md").read_text(encoding="utf-8")
    made = folder(grid=re.findall("```toml\n(.*?)```", page, re.DOTALL)[1], changes=["trials=2"])
    assert write_report(made).notices == []
    assert {path.stem for path in made.path.glob("figures/*.pdf")} == {"success", "difference"}


def test_the_documented_example_is_drawn(folder):
    page = (Path(__file__).parents[3] / "docs" / "reports.md").read_text(encoding="utf-8")
    made = folder(grid=re.search("```toml\n(.*?)```", page, re.DOTALL)[1])
    assert [table.name for table in write_report(made).tables] == ["excess", "growth"]
    assert {path.name for path in made.path.glob("figures/e*")} == {"error.pdf", "error.png"}
