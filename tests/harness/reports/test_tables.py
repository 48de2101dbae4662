"""The numbers in declared tables, against pandas and SciPy, and how they are arranged."""

import io
import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import linregress, sem

import robustcvx as rcx
from robustcvx.harness.reports.layout import lay_out
from robustcvx.harness.reports.specs import TableSpec, read_specs
from robustcvx.harness.reports.spreadsheet import as_csv, table_frame
from robustcvx.harness.reports.summary import statistic_of
from robustcvx.harness.reports.tables import make_table
from robustcvx.harness.storage.records import Outcome

AXES = ["method", "d", "eps", "attack", "distance"]
ONE_SETTING = 'where = { d = 2, eps = 0.1, attack = "shell" }\n'
FIXED = {"sample_mean": 0.5, "coordinate_median": 0.25, "oracle": 0.125}


@pytest.fixture
def table(folder, run_of):
    """A table's CSV, its text, and the trials that it comes from."""

    def make(keys, **options):
        made = folder("[[tables]]\n" + keys, **options)
        run = run_of(made)
        built = make_table(run, read_specs(TableSpec, "tables", run.config["tables"])[0])
        cells = pd.read_csv(io.StringIO(as_csv(table_frame(built)))).fillna({"distance": 0})
        return cells, lay_out(run, built), rcx.load_results(made.path).fillna({"distance": 0})

    return make


def shown(grid):
    """Each row's entries as text, with a star on the best."""
    return {
        " ".join(labels): ["*" * entry.best + entry.value + entry.rest for entry in entries]
        for (_, *labels), entries in zip(grid.entries.index, grid.entries.to_numpy(), strict=True)
    }


@given(st.lists(st.floats(-1e6, 1e6), min_size=2, max_size=12))
def test_summaries_match_numpy(values):
    groups = pd.Series(0, range(len(values)))
    mean, median = (statistic_of(pd.Series(values), groups, k).iloc[0] for k in ("mean", "median"))
    expected = [np.mean(values), np.std(values, ddof=1) / math.sqrt(len(values))]
    assert [mean.value, mean.error] == pytest.approx(expected, abs=1e-6)
    quartiles = np.quantile(values, [0.5, 0.25, 0.75])
    assert [median.value, median.lower, median.upper] == pytest.approx(quartiles, abs=1e-6)


def test_errors_whose_squares_overflow_have_a_standard_error():
    found = statistic_of(pd.Series([1e300, 3e300]), pd.Series([0, 0]), "mean").iloc[0]
    assert [found.value, found.error] == pytest.approx([2e300, 1e300])


@pytest.mark.parametrize(
    ("keys", "parts"),
    [
        ("", 1),
        ('columns = "d"', 6),
        ('rows = "eps"\ncolumns = ["d", "method"]', 3),
        ('rows = "d"\ncolumns = "distance"', 6),
        ('rows = ["attack", "method"]\ncolumns = []', 18),
    ],
)
def test_nothing_but_trials_is_averaged_whatever_the_axes(table, keys, parts):
    cells, text, trials = table(keys)
    expected = trials.groupby(AXES).error.agg(["mean", sem])
    found = cells.set_index(AXES).sort_index()[["value", "standard_error"]]
    assert found.to_numpy() == pytest.approx(expected.to_numpy())
    assert len(text.grids) == parts
    entries = [e for grid in text.grids for e in grid.entries.to_numpy().flat]
    assert sum(bool(entry.spread) for entry in entries) == len(expected)


@pytest.mark.parametrize(("best", "worst"), [("lowest", "max"), ("highest", "min")])
@pytest.mark.parametrize(
    ("hidden", "left"),
    [("attack", ["d", "eps"]), ("distance", ["d", "eps", "attack"]), (["eps", "attack"], ["d"])],
)
def test_the_worst_case_is_taken_after_the_mean(table, hidden, left, best, worst):
    cells, _, trials = table(f"worst_over = {hidden!r}\nbest = {best!r}")
    expected = trials.groupby(AXES).error.mean().groupby(["method", *left]).agg(worst)
    found = cells.query("role != 'floor'").set_index(["method", *left]).sort_index()
    assert list(found.value) == pytest.approx(list(expected))


def test_the_excess_is_paired_by_data_set(table):
    cells, _, trials = table('excess = true\nstatistic = "median"')
    errors = trials.pivot_table("error", [*AXES[1:], "trial"], "method")
    excess = (errors.sample_mean - errors.oracle).groupby(AXES[1:])
    found = cells.query("method == 'sample_mean'").set_index(AXES[1:]).sort_index()
    for column, share in (("value", 0.5), ("lower_quartile", 0.25), ("upper_quartile", 0.75)):
        assert list(found[column]) == pytest.approx(list(excess.quantile(share)))
    assert "oracle" not in set(cells.method)


def test_exponents_match_a_regression_in_log_log_axes(table):
    cells, _, trials = table('exponent = "d"\nmetric = ["error", "seconds"]\nworst_over = "attack"')
    assert len(cells) == 12
    for cell in cells.itertuples():
        means = trials.groupby(AXES)[cell.metric].mean().groupby(["method", "eps", "d"]).max()
        curve = means[cell.method, cell.eps]
        fit = linregress(np.log(curve.index), np.log(curve))
        assert (cell.value, cell.standard_error) == pytest.approx((fit.slope, fit.stderr))


SWEEPS = """
methods = { name = ["sample_mean", "oracle"] }
[[data]]
label = "wider"
d = [2, 4, 8, 16]
n = "d/eps**2"
eps = [0.1, 0.2]
attack = "shell"
[[data]]
label = "longer"
d = 2
n = [100, 200, 400]
eps = 0.1
attack = "shell"
"""


def test_a_derived_size_is_in_the_headings_and_is_not_fitted(table):
    _, text, _ = table('columns = "d"\nwhere = { block = "wider", d = [4, 2] }', grid=SWEEPS)
    assert [grid.title for grid in text.grids] == ["eps=0.1", "eps=0.2"]
    assert text.grids[1].headings == [("d=4", "n=100"), ("d=2", "n=50")]

    def outcome(method, n, d, **_):
        return Outcome(status="timeout") if (method, d) == ("oracle", 16) else d**2 / n**0.5

    _, text, _ = table('exponent = ["d", "n"]\nwhere = { eps = 0.1 }', grid=SWEEPS, outcome=outcome)
    assert shown(text.grids[0]) == {
        "sample_mean": ["1.50 ± 0.00", "-0.50 ± 0.00"],
        "oracle†": ["1.50 ± 0.00 (1 of 4 points left out)", "-0.50 ± 0.00"],
    }


def test_a_method_option_can_be_an_axis(table):
    grid = """
    data = { n = 50, d = 2, eps = 0.1, attack = "shell" }
    methods = [{ name = "filter", sigma = [1, 2], max_rounds = [3, 4] }, { name = "sample_mean" }]
    """

    def outcome(method, sigma=9, max_rounds=0, **_):
        return sigma + max_rounds / 10

    _, text, _ = table('columns = "sigma"', grid=grid, outcome=outcome)
    assert shown(text.grids[0]) == {
        "filter (max_rounds=3)": ["*1.30", "2.30"],
        "filter (max_rounds=4)": ["1.40", "2.40"],
        "sample_mean": ["9.00", "9.00"],
    }


@pytest.mark.parametrize(
    ("setback", "expected"),
    [
        (lambda trial: 0.25, "*0.250 ± 0.000"),
        (lambda trial: 0.25 if trial else Outcome(status="failed"), "0.250 ± 0.000 (1 failed)"),
        (lambda trial: None if trial else 0.25, "0.250 (2 missing)"),
        (lambda trial: Outcome(status="timeout"), "timeout"),
        (lambda trial: None if trial else Outcome(status="skipped"), "1 skipped, 2 missing"),
        (lambda trial: None, "missing"),
    ],
)
def test_the_best_is_neither_the_oracle_nor_unfinished(table, setback, expected):
    def outcome(method, trial, **_):
        return setback(trial) if method == "coordinate_median" else FIXED[method]

    assert shown(table(ONE_SETTING, outcome=outcome)[1].grids[0]) == {
        "sample_mean": ["*" * ("*" not in expected) + "0.500 ± 0.000"],
        "coordinate_median": [expected],
        "oracle†": ["0.125 ± 0.000"],
    }


def test_a_failure_at_a_milder_setting_or_of_the_oracle_is_not_hidden(table):
    def outcome(method, trial, attack, **_):
        has_failed = (attack, trial) == ("shell", 0) and method != "sample_mean"
        return Outcome(status="failed") if has_failed else FIXED[method] + (attack != "shell")

    keys = 'worst_over = "attack"\nexcess = true\nwhere = { d = 2, eps = 0.1 }'
    assert shown(table(keys, outcome=outcome)[1].grids[0]) == {
        "sample_mean": ["0.375 ± 0.000 (1 unpaired)"],
        "coordinate_median": ["0.125 ± 0.000 (1 failed)"],
    }


def test_settings_that_a_stopped_run_never_reached_are_reported(table):
    keys = 'worst_over = "attack"'
    _, text, _ = table(keys, outcome=lambda m, attack, **_: FIXED[m] if attack == "shell" else None)
    assert "108 more trials" in text.note
    assert not any(entry.best for entry in text.grids[0].entries.to_numpy().flat)


def test_reference_figures_are_marked_and_never_ranked(table):
    keys = """
    where = { eps = 0.1, attack = "shell" }
    references = [
        { label = "theirs", kind = "rerun", source = "Ann", at.d = [8, 2], values = [0.01, 2] },
        { method = "sample_mean", kind = "stored", source = "Bo", at = { d = 4 }, values = 0.02 },
    ]
    """
    cells, text, _ = table(keys, outcome=lambda method, **_: FIXED[method], changes=["trials=1"])
    assert shown(text.grids[0]) == {
        "sample_mean": ["0.500", "0.500 [stored 0.02]", "0.500"],
        "coordinate_median": ["*0.250"] * 3,
        "oracle†": ["0.125"] * 3,
        "theirs (rerun)": ["2", "–", "0.01"],
    }
    assert "code of Ann. Stored: the saved results of Bo." in text.note
    assert list(cells.query("role == 'rerun'").source) == ["Ann", "Ann"]


@pytest.mark.parametrize(
    ("changes", "floor"),
    [
        ([], 0.140),
        (["data.contamination=huber"], 0.140),
        (["data.covariance=[[[4, 0], [0, 1]]]"], 0.279),
        (["data.attack=tail_removal"], 0.126),
        (["data.attack=['shell', 'tail_swap']"], 0.253),
        (["data.inliers=pareto", "data.given={sigma=1, assume='bounded'}"], 0.354),
        (["data.worst_over=[]", "data.attack=indistinguishable"], 0.140),
        (["data.worst_over=distance"], None),
        (["data.inliers=pareto"], None),
    ],
)
def test_the_floor_is_shown_only_where_it_applies(table, changes, floor):
    changes = ["trials=1", "data.eps=0.1", "data.d=2", "data.worst_over=attack", *changes]
    floors = table("", changes=changes)[0].query("role == 'floor'")
    assert list(floors.value.round(3)) == ([floor] if floor else [])
