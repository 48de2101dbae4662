"""A declared figure's panels, before anything is drawn."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import pandas as pd
from numpy.typing import NDArray

from robustcvx.core.errors import InputError
from robustcvx.datasets.options import CLASS_OPTIONS
from robustcvx.harness.reports.cases import Run
from robustcvx.harness.reports.frames import (
    common,
    groups_of,
    in_order,
    is_numeric,
    is_text,
    varying_axes,
)
from robustcvx.harness.reports.panels import Panel, joined, summarise, with_floors
from robustcvx.harness.reports.references import with_references
from robustcvx.harness.reports.selection import (
    hidden_axes,
    require_numeric,
    select,
    settings_of,
    split,
)
from robustcvx.harness.reports.specs import FigureSpec

MOST_PANELS = 24
MOST_AUTOMATIC_PANELS = 9
DRAWN_FIELD = {"convergence": "history", "map": "picture"}  # of a first trial's outcome


@dataclass(frozen=True)
class Chart:
    """A figure in numbers.

    Attributes:
        panels: For curves, each shows the spec's `lines` and then the axes that run across.
        left_out: How many more panels there were.
        unmatched: A message for each reference figure that fits no cell.
    """

    run: Run
    spec: FigureSpec
    panels: list[Panel]
    left_out: int = 0
    unmatched: list[str] = field(default_factory=list)

    @cached_property
    def whole(self) -> Panel:
        """The cells of all the panels."""
        return joined(self.panels)

    @cached_property
    def shared(self) -> dict[str, Any]:
        """The settings that no panel varies."""
        return common([panel.shared for panel in self.panels])

    def across(self, panel: Panel) -> list[str]:
        return panel.shown[len(self.spec.lines) :]

    def numeric_axis(self, panel: Panel) -> str | None:
        """The axis that curves run along, or None if the settings stand side by side."""
        axes = self.across(panel)
        if len(axes) != 1 or axes[0] in CLASS_OPTIONS:
            return None
        values = panel.at[axes[0]]
        return axes[0] if is_numeric(values) and values.nunique() > 1 else None

    def first_outcomes(self, panel: Panel) -> NDArray[Any]:
        """For each cell, the Outcome that stores a history and a picture."""
        return self.run.first_trials.outcome[[cases[0] for cases in panel.cells.cases]].to_numpy()


def make_chart(run: Run, spec: FigureSpec) -> Chart:
    """Raises an InputError if the spec doesn't fit the run."""
    if spec.kind == "curves":
        panels, unmatched = with_references(run, spec, _curves(run, spec))
    elif spec.kind == "heatmap":
        panels, unmatched = _heatmaps(run, spec), []
    else:
        panels, unmatched = _by_setting(run, spec), []
    return replace(_capped(run, spec, panels, MOST_PANELS), unmatched=unmatched)


def automatic_charts(run: Run) -> list[Chart]:
    """The curves, and each other kind that the records allow at the last setting of each block."""
    curves = FigureSpec(name="curves")
    charts = [_capped(run, curves, _curves(run, curves), MOST_AUTOMATIC_PANELS)]
    for kind in ("tradeoff", "convergence", "map"):
        spec = FigureSpec(name=kind, kind=kind)
        panels = _by_setting(run, spec, last_only=True) if kind != "map" or _has_map(run) else []
        if kind == "tradeoff":  # which takes two methods
            panels = [panel for panel in panels if len(panel.cells) > 1]
        charts.append(_capped(run, spec, panels, MOST_AUTOMATIC_PANELS))
    return [chart for chart in charts if chart.panels]


def _capped(run: Run, spec: FigureSpec, panels: list[Panel], most: int) -> Chart:
    return Chart(run, spec, panels[:most], max(0, len(panels) - most))


def _apart(spec: FigureSpec, points: pd.DataFrame, shown: list[str]) -> list[pd.DataFrame]:
    """The points of each metric and block, unless the figure has those as axes."""
    keys = [key for key in ("metric", "block") if key not in shown + (spec.worst_over or [])]
    return [group for _, group in points.groupby(groups_of(points, keys))]


def _curves(run: Run, spec: FigureSpec) -> list[Panel]:
    named = [*spec.lines, *filter(None, [spec.x])]
    points = select(run, spec, named)
    groups = _apart(spec, points, named)
    if spec.x:
        groups = [group for group in groups if spec.x in varying_axes(group)] or groups
        if spec.exponents:
            require_numeric(points, spec.x)
    wholes = (whole for group in groups for whole in _of_block(run, spec, group))
    return [panel for whole in wholes for panel in with_floors(run, spec, whole).parts()]


def _heatmaps(run: Run, spec: FigureSpec) -> list[Panel]:
    """Each shows y and x. Blocks that sweep only one of them are left out, if others sweep both."""
    shown = list(filter(None, [spec.y, spec.x]))
    points = select(run, spec, shown).dropna(subset=shown)
    if "metric" in shown:
        raise InputError("Metrics share no scale of colours, so metric can't be a heatmap's axis.")
    if points.empty:
        raise InputError(f"No trial has both {spec.x} and {spec.y}.")
    groups = _apart(spec, points, shown)
    swept = [group for group in groups if set(shown) <= set(varying_axes(group))]
    return [one for group in swept or groups for one in summarise(run, spec, group, shown).parts()]


def _of_block(run: Run, spec: FigureSpec, points: pd.DataFrame) -> Iterator[Panel]:
    """Curves where there is an axis to run along, and the other settings side by side."""
    hidden = hidden_axes(run, spec, points, [*spec.lines, spec.x or ""])
    taken = [*spec.lines, *hidden, spec.needed]
    x = spec.x or _longest_numeric_axis(run, points, taken, "attack" in hidden)
    if x and is_text(points[x]):
        settings = settings_of(run, points.index) if x == "attack" else []
        options = dict.fromkeys(key for one in settings for key in one.attack_options)
        across = [key for key in options if key in varying_axes(points) and key not in taken]
        yield summarise(run, spec, points, [*spec.lines, x, *across])
        return
    if x:
        parts, _ = split(run, points, [*spec.lines, x], hidden, [x])
        is_curve = points[x].notna() & (points[x].groupby(parts).transform("nunique") > 1)
        if is_curve.any():
            yield summarise(run, spec, points[is_curve], [*spec.lines, x], parts[is_curve])
        points = points[~is_curve].iloc[parts[~is_curve].argsort(kind="stable")]
    if not points.empty:
        _, free = split(run, points, spec.lines, hidden)
        yield summarise(run, spec, points, spec.lines + [k for k in in_order(points) if k in free])


def _longest_numeric_axis(
    run: Run, points: pd.DataFrame, taken: list[str], hides_attack: bool
) -> str | None:
    values: dict[str, set[Any]] = {}
    for setting in settings_of(run, points.index):
        barred = {*taken, *CLASS_OPTIONS, *setting.derived, *setting.attack_options * hides_attack}
        for key, value in setting.axes.items():
            if is_numeric([value]) and key not in barred:
                values.setdefault(key, set()).add(value)
    longest = max(values, key=lambda key: (len(values[key]), key != "n"), default=None)
    return longest if longest and len(values[longest]) > 1 else None


def _by_setting(run: Run, spec: FigureSpec, last_only: bool = False) -> list[Panel]:
    """A panel for each data setting, with the methods that have something to draw."""
    if spec.kind == "map" and not _has_map(run):
        raise InputError('A map needs task = "pca" and inliers = "europe".')
    points = select(run, spec, ["method"])
    if spec.kind in DRAWN_FIELD:
        spec = spec.model_copy(update={"worst_over": []})
        drawn = run.first_trials[DRAWN_FIELD[spec.kind]][points.index]
        points = points[drawn.notna() & drawn.astype(bool)]
    panels = []
    for _, group in points.groupby(groups_of(points, ["metric", "block"])):
        if last_only and not hidden_axes(run, spec, group, []):  # saves summing up the others
            settings = run.cases.point[group.index]
            group = group[settings == settings.iloc[-1]]
        panels += summarise(run, spec, group, ["method"]).parts()[-1 if last_only else 0 :]
    return panels


def _has_map(run: Run) -> bool:
    return run.task.picture is not None and "europe" in set(run.settings.inliers)
