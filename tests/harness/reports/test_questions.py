"""The chance of success, the size needed and paired differences, against known answers."""

from collections import Counter

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import robustcvx as rcx
from robustcvx.harness import write_report
from robustcvx.harness.reports.fits import sizes_needed
from robustcvx.harness.reports.intervals import newcombe
from robustcvx.harness.reports.specs import Spec
from robustcvx.harness.storage.records import Outcome

SWEEP = """
trials = 10
data = { n = [100, 400, 1600], d = [2, 4, 8], eps = 0.1, attack = "shell" }
methods = { name = ["sample_mean", "coordinate_median", "oracle"] }
"""
ONE = ["data.n=100", "data.d=2"]


def cells(made, **keys):
    return rcx.load_results(made.path, keys).set_index("method")


def test_a_failure_or_a_timeout_is_no_success_and_a_skipped_trial_is_not_counted(folder):
    def outcome(method, trial, **_):
        if trial < 2 and method != "oracle":
            statuses = ["failed", "timeout"] if method == "sample_mean" else ["skipped"] * 2
            return Outcome(status=statuses[trial])
        return float(trial)

    made = folder(grid=SWEEP, outcome=outcome, changes=ONE)
    found = cells(made, statistic="success", target=6)
    assert list(found.value) == [5 / 10, 5 / 8, 7 / 10]
    assert list(found.setbacks) == ["", "2 skipped", ""]
    ends = found.loc["sample_mean", ["lower", "upper"]]
    half = 1.96 / (2 * np.sqrt(10 + 1.96**2))  # Wilson's interval around a half
    assert list(ends) == pytest.approx([0.5 - half, 0.5 + half], abs=1e-4)
    assert cells(made, statistic="success", target=6, best="highest").value["oracle"] == 0.4


@pytest.mark.usefixtures("without_figures")
def test_the_best_chance_is_the_highest_and_the_worst_case_the_lowest(folder):
    def outcome(method, trial, d, **_):
        return float(trial + d * (method == "sample_mean"))

    table = '[[tables]]\nstatistic = "success"\ntarget = 8.5\nworst_over = "d"\n'
    [text] = write_report(folder(table, SWEEP, outcome, ["data.n=100"])).tables
    entries = [(one.value, one.best) for one in text.grids[0].entries.iloc[:, 0]]
    assert entries == [("0.10", False), ("0.90", True), ("0.90", False)]


@pytest.mark.usefixtures("without_figures")
def test_a_power_law_gives_the_size_needed_exactly_or_says_that_the_grid_misses_it(folder):
    def outcome(method, n, d, **_):
        return {"sample_mean": 1.0, "oracle": 0.01}.get(method, (d / n) ** 0.5)

    table = '[[tables]]\nname = "rows"\nneeded = "n"\ntarget = 0.1\n'
    made = folder(table, SWEEP, outcome, ["trials=2"])
    [text] = write_report(made).tables
    entries = [(one.value, one.best) for one in text.grids[0].entries.iloc[:, 0]]
    assert entries == [("> 1600", False), ("200", True), ("≤ 100", False)]
    found = rcx.load_results(made.path, "rows").set_index("method")
    assert list(found.value["coordinate_median"]) == pytest.approx([200, 400, 800])
    assert found.value[["sample_mean", "oracle"]].isna().all()
    assert set(found.beyond_grid["sample_mean"]) == {"> 1600"}
    assert list(found.reset_index()) == list(pd.read_csv(made.path / "tables" / "rows.csv"))
    growth = cells(made, needed="n", target=0.1, exponent="d").value
    assert list(growth) == pytest.approx([np.nan, 1, np.nan], nan_ok=True)


def test_the_size_needed_is_the_last_crossing_of_the_worst_case(folder):
    errors = {2: [0.05, 0.2, 0.05], 4: [0.05, 0.05, 0.01], 8: [0.01, 0.01, 0.01]}
    made = folder(grid=SWEEP, outcome=lambda _, n, d, **k: errors[d][[100, 400, 1600].index(n)])
    assert list(cells(made, needed="n", target=0.1, worst_over="d").value) == pytest.approx(
        [800] * 3
    )


def test_the_size_needed_for_a_chance_and_its_interval(folder):
    def outcome(method, trial, n, **_):
        return float(trial >= {100: 0, 400: 4, 1600: 10}[n])

    made = folder(grid=SWEEP, outcome=outcome, changes=["data.d=2"])
    keys = {"needed": "n", "statistic": "success", "target": 0.5}
    found = cells(made, chance=0.7, **keys).loc["oracle"]
    assert found.value == pytest.approx(800)
    assert 400 < found.lower < 800 < found.upper < 1600
    assert cells(made, chance=1, **keys).loc["oracle", ["value", "upper"]].tolist() == [
        1600,
        np.inf,
    ]


@settings(max_examples=15)
@given(st.lists(st.tuples(st.floats(-2, 2), st.floats(0, 2)), min_size=2, max_size=5))
def test_the_size_needed_lies_in_its_interval_and_falls_as_the_target_loosens(points):
    value, half = np.array(points).T
    curve = pd.DataFrame({"value": value, "lower": value - half, "upper": value + half})
    curve = curve.assign(curve=0, x=2.0**curve.index, setbacks=[Counter()] * len(curve))
    strict, loose = (sizes_needed(Spec(needed="n", target=t), curve).iloc[0] for t in (0.5, 1))
    assert strict.lower <= strict.value <= strict.upper
    assert loose.value <= strict.value * (1 + 1e-12)


def test_paired_differences_agree_with_the_paired_t_test_and_the_sign_test(folder):
    made = folder(grid=SWEEP, changes=ONE)
    errors = rcx.load_results(made.path).pivot_table("error", "trial", "method")
    test = stats.ttest_rel(errors.sample_mean, errors.coordinate_median)
    found = cells(made, minus="coordinate_median", confidence=0.9)
    assert list(found.index) == ["sample_mean", "oracle"]
    ends = found.loc["sample_mean", ["lower", "upper"]]
    assert list(ends) == pytest.approx(list(test.confidence_interval(0.9)))
    ordered = np.sort(errors.sample_mean - errors.coordinate_median)
    median = cells(made, minus="coordinate_median", statistic="median").loc["sample_mean"]
    assert [median.lower, median.upper] == [ordered[1], ordered[8]]  # the tables' ranks for 10


def test_a_trial_that_the_other_method_lacks_is_unpaired(folder):
    def outcome(method, trial, **_):
        if method == "oracle":
            return 10.0 * trial if trial else Outcome(status="failed")
        return 10.0 * trial + 1

    found = cells(folder(grid=SWEEP, outcome=outcome, changes=ONE), minus="oracle").iloc[0]
    assert [found.value, found["count"], found.setbacks] == [pytest.approx(1), 9, "1 unpaired"]


def test_a_difference_of_worst_cases_takes_each_method_at_its_own(folder):
    made = folder(grid=SWEEP, changes=["data.n=100"])
    worst = cells(made, worst_over="d").value
    found = cells(made, worst_over="d", minus="oracle").value
    assert list(found) == pytest.approx(list(worst.drop("oracle") - worst["oracle"]))


def test_chances_that_agree_in_every_trial_may_still_differ(folder):
    made = folder(grid=SWEEP, outcome=lambda method, **_: 0.0, changes=ONE)
    found = cells(made, minus="oracle", statistic="success", target=1).iloc[0]
    reach = 1.96**2 / (10 + 1.96**2)  # how far Wilson's interval reaches below 10 of 10
    assert [found.lower, found.value, found.upper] == pytest.approx([-reach, 0, reach], abs=1e-4)


@pytest.mark.parametrize(
    "shares", [(0.4, 0.2, 0.1, 0.3), (0.8, 0.1, 0.02, 0.08), (0.1, 0.4, 0.4, 0.1)]
)
def test_the_interval_for_a_difference_of_chances_has_its_level(shares):
    kinds, covered = [(1, 1), (1, 0), (0, 1), (0, 0)], []
    for counts in np.random.default_rng(0).multinomial(30, shares, size=200):
        pairs = [kind for kind, count in zip(kinds, counts, strict=True) for _ in range(count)]
        low, high = newcombe(*zip(*pairs, strict=True), 0.9)
        covered.append(low <= shares[1] - shares[2] <= high)
    assert 0.85 <= np.mean(covered) <= 0.97


def test_a_wrong_table_is_refused_in_python_too(folder):
    made = folder(grid=SWEEP, changes=ONE)
    for table, message in (("rows", "Unknown table"), ({"metric": "eror"}, "mean 'error'")):
        with pytest.raises(rcx.InputError, match=message):
            rcx.load_results(made.path, table)
