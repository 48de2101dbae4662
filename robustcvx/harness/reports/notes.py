"""The sentences that say how to read a table or a figure."""

import pandas as pd

from robustcvx.harness.reports.cases import Run
from robustcvx.harness.reports.figures import Chart
from robustcvx.harness.reports.panels import (
    ORACLE_MARK,
    PUBLISHED,
    Panel,
    cases_of,
    joined,
    metric_name,
    unplaced,
)
from robustcvx.harness.reports.selection import metrics_of, settings_of
from robustcvx.harness.reports.specs import Spec
from robustcvx.harness.reports.tables import Table

KINDS = {"stored": "Stored: the saved results of", "rerun": "Rerun: from running the code of"}


def table_note(run: Run, table: Table) -> str:
    """What the numbers are, and what the marks mean."""
    spec, whole, count = table.spec, joined(table.panels), run.config["trials"]
    names = _quantities(run, spec, whole)
    if spec.exponent:
        over = f"the {_centre(spec)} of {count} trials" if count > 1 else "one trial"
        lead = f"{names}: log-log slope ± standard error, through {over} at each point."
        lead = " ".join([lead, *_derived(run, whole.cells)])
    else:
        best = "lowest" if spec.needed or spec.sign > 0 else "highest"
        bold = "bold if the interval excludes zero" if spec.minus else f"the {best} is bold"
        ranking = f"; {bold}" * (spec.best != "none")
        lead = f"{names}: {_statistic(run, spec)}{ranking}."
    times = ["Time is the median."] * spec.time
    return " ".join([lead, *times, *_on_targets(spec, whole.cells), *_remarks(run, whole.cells)])


def _statistic(run: Run, spec: Spec) -> str:
    count = run.config["trials"]
    if count == 1 and spec.target is None:
        return "one trial"
    spread = "± standard error" if spec.statistic == "mean" else "[quartiles]"
    if spec.level:
        of_chance = "Newcombe" if spec.minus else "Wilson"
        kind = {"mean": "t", "median": "sign-test", "success": of_chance}[spec.statistic]
        spread = f"[{100 * spec.level:g}% {kind} interval]"
    trials = f"{count} {'paired ' * bool(spec.minus)}trial{'s' * (count > 1)}"
    return "interpolated from the " * bool(spec.needed) + f"{_centre(spec)} {spread} of {trials}"


def _centre(spec: Spec) -> str:
    return "share" if spec.statistic == "success" else spec.statistic


def _on_targets(spec: Spec, cells: pd.DataFrame) -> list[str]:
    failures = "A trial that failed or timed out misses the target."
    meanings = {
        "≤": "≤ marks a target that is met already at the start of the grid.",
        ">": "> marks a target that is still missed at the end of the grid.",
    }
    marks = [meaning for mark, meaning in meanings.items() if mark in set(cells.relation)]
    return [failures] * (spec.statistic == "success") + marks


def _quantities(run: Run, spec: Spec, whole: Panel) -> str:
    return "; ".join(metric_name(run, spec, one, whole.hidden) for one in metrics_of(run, spec))


def _derived(run: Run, cells: pd.DataFrame) -> list[str]:
    settings = settings_of(run, cases_of(cells))
    formulas = {f"{key} = {one}": None for s in settings for key, one in s.derived.items()}
    return [f"Derived sizes move along: {', '.join(formulas)}."] * bool(formulas)


def _remarks(run: Run, cells: pd.DataFrame) -> list[str]:
    """On the oracle, the floor, reference figures and trials that can't be shown."""
    found = []
    if (cells.role == "oracle").any():
        found.append(f"{ORACLE_MARK} Knows which rows are inliers.")
    if scopes := list(cells.source[cells.role == "floor"].unique()):
        found.append(f"‡ No method's worst case is lower, for {' or '.join(scopes)}.")
    published = cells[cells.role.isin(PUBLISHED)]
    for (role, source), group in published.groupby(["role", "source"], sort=False):
        is_ambiguous = published.source[published.role == role].nunique() > 1
        whose = f" ({', '.join(group.method.unique())})" * is_ambiguous
        found.append(f"{KINDS[str(role)]} {source}{whose}".removesuffix(".") + ".")
    if absent := unplaced(run, cells):
        found.append(f"Unfinished: {absent} more trials are at settings that have no result yet.")
    return found


def figure_note(chart: Chart) -> str:
    """What is drawn, and what the marks mean."""
    run, spec, cells = chart.run, chart.spec, chart.whole.cells
    shown = f"{_quantities(run, spec, chart.whole)}: {_statistic(run, spec)}"
    differences = ["Blue is better. Bold, or a dot, marks an interval that excludes zero."] * bool(
        spec.minus
    )
    lead = {
        "curves": " ".join([f"{shown}.", *_derived(run, cells)]),
        "heatmap": " ".join([f"{shown}.", *differences, *_derived(run, cells)]),
        "tradeoff": f"{shown}, at the median time. "
        "No method is both faster and better than one on the grey line.",
        "convergence": "The relaxation's value in each round of the first trial. "
        "To be certified, it must end below the threshold.",
        "map": "The inliers of the first trial on each method's top two components, by country. "
        "Each map is turned to match the clean one, and all have one scale.",
    }[spec.kind]
    fits = ["The legends give each log-log slope ± its standard error."] * spec.exponents
    more = [f"{chart.left_out} more panels are left out; choose some with `where`."]
    marks = [*_on_targets(spec, cells), *_gaps(cells), *_remarks(run, cells)]
    return " ".join([lead, *fits, *marks, *more * bool(chart.left_out)])


def _gaps(cells: pd.DataFrame) -> list[str]:
    """On the points that a figure lacks, because none of their trials ended well."""
    gaps = cells[cells.setbacks.astype(bool) & (cells["count"] == 0)]
    causes = dict.fromkeys(map("{} ({})".format, gaps.method, map(", ".join, gaps.setbacks)))
    return [f"Some points have no result: {', '.join(causes)}."] * bool(causes)
