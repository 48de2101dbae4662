"""The figure: error against each data block's numeric axis, or by setting where it has none."""

import math
import re
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from textwrap import wrap
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from robustcvx.core.arrays import Array
from robustcvx.datasets.options import CLASS_OPTIONS
from robustcvx.harness import styles
from robustcvx.harness.grid import spell
from robustcvx.harness.styles import Style
from robustcvx.harness.summary import Panel, Series
from robustcvx.harness.tables import ORACLE_MARK

FACETS_ACROSS = 3
CROWD = 10  # more curves than this get a larger figure
MOST_TICKS = 8
TALLEST = 1e100  # an axis that reached much further would overflow
LEGEND_CHARACTERS_AN_INCH = 15


@dataclass(frozen=True)
class Facet:
    """Some of a panel's columns: a curve along `axis`, or separate settings if that is None."""

    panel: Panel
    columns: list[int]
    axis: str | None = None
    subtitle: str = ""


def save_plot(panels: list[Panel], paths: list[Path]) -> None:
    """Draw the panels, and save the figure in the format that each path's suffix names."""
    facets = [facet for panel in panels for facet in _facets(panel)]
    legend = _legend(panels)
    across = 2 if len(facets) == 4 else min(len(facets), FACETS_ACROSS)
    room = 1.7 if len(legend) > CROWD else 1
    width = max(3.3 * across, 4.5 * room)
    entry = max(map(len, legend)) + 4  # with the sample of its line
    legend_rows = math.ceil(len(legend) / max(1, LEGEND_CHARACTERS_AN_INCH * width // entry))
    down = math.ceil(len(facets) / across)
    height = 3.1 * room * down + 0.17 * legend_rows
    with matplotlib.rc_context(styles.PAGE):
        figure = Figure(figsize=(width, height), layout="constrained")
        for index, facet in enumerate(facets):
            _draw(figure.add_subplot(down, across, index + 1), facet, legend)
        figure.legend(
            [Line2D([], [], **style) for style in legend.values()],
            list(legend),
            loc="outside lower center",
            ncols=math.ceil(len(legend) / legend_rows),
            handlelength=3,
            frameon=False,
        )
        for path in paths:
            figure.savefig(path, dpi=200, bbox_inches="tight")


def _facets(panel: Panel) -> list[Facet]:
    axis = _longest_numeric_axis(panel)
    curves = defaultdict(list)
    for column, setting in enumerate(panel.settings):
        if axis in setting:
            rest = ", ".join(spell(key, value) for key, value in setting.items() if key != axis)
            curves[rest].append(column)
    facets = [Facet(panel, columns, axis, rest) for rest, columns in curves.items() if columns[1:]]
    drawn = {column for facet in facets for column in facet.columns}
    others = [column for column in range(len(panel.settings)) if column not in drawn]
    return facets + [Facet(panel, others)] * bool(others)


def _longest_numeric_axis(panel: Panel) -> str | None:
    values = defaultdict(set)
    for setting in panel.settings:
        for key, value in setting.items():
            if type(value) in (int, float) and key not in CLASS_OPTIONS:
                values[key].add(value)
    return max(values, key=lambda key: len(values[key]), default=None)


def _legend(panels: list[Panel]) -> dict[str, Style]:
    """The style of everything that is drawn, by its name in the legend."""
    series = [one for panel in panels for one in panel.series]
    methods = dict.fromkeys(one.label for one in series if not one.is_oracle)
    legend = {label: styles.method_style(index) for index, label in enumerate(methods)}
    legend |= {_name(one): styles.ORACLE for one in series if one.is_oracle}
    if any(panel.floors for panel in panels):
        legend["information-theoretic floor"] = styles.FLOOR
    if any(cell.errors and cell.setbacks for one in series for cell in one.cells):
        legend["leaves out unfinished trials"] = styles.INCOMPLETE
    return legend


def _name(series: Series) -> str:
    return series.label + ORACLE_MARK * series.is_oracle


def _draw(axes: Axes, facet: Facet, legend: dict[str, Style]) -> None:
    panel, axis = facet.panel, facet.axis
    columns = sorted(facet.columns, key=lambda column: panel.settings[column][axis] if axis else 0)
    settings = [panel.settings[column] for column in columns]
    x = np.array([setting[axis] for setting in settings] if axis else range(len(columns)), float)
    for index, series in enumerate(panel.series):
        cells = [series.cells[column] for column in columns]
        means = np.array([cell.mean if cell.mean < TALLEST else math.nan for cell in cells])
        bars = [cell.standard_error for cell in cells]
        style: Style = legend[_name(series)] | ({} if axis else {"ls": "none"})
        dodged = x + (0 if axis else 0.8 * ((index + 0.5) / len(panel.series) - 0.5))
        axes.errorbar(dodged, means, bars, elinewidth=0.6, **style)
        incomplete = [bool(cell.setbacks) for cell in cells]
        axes.plot(dodged[incomplete], means[incomplete], **styles.INCOMPLETE)
    floors = [panel.floors[one].value if one in panel.floors else math.nan for one in columns]
    if axis:
        axes.plot(x, floors, **styles.FLOOR)
        _label_numbers(axes, x, axis)
    else:
        axes.plot([x - 0.5, x + 0.5], [floors, floors], **styles.FLOOR)
        _label_settings(axes, x, settings)
    _scale_errors(axes, panel)
    heading = ": ".join(filter(None, [panel.label, facet.subtitle]))
    shared = re.sub("(?<!,) ", "\N{NO-BREAK SPACE}", panel.shared)  # break between settings
    axes.set_title("\n".join([*wrap(heading, 44), *wrap(shared, 44)]))
    axes.set_ylabel("\n".join(wrap(panel.error_name, 36)))
    axes.grid(axis="y", color="0.9", linewidth=0.5)
    axes.set_axisbelow(True)


def _label_numbers(axes: Axes, x: Array, name: str) -> None:
    """A logarithmic axis where that spaces the points more evenly, with ticks at the points."""
    position = x
    if x[0] > 0 and x[-1] >= 10 * x[0]:
        logs = np.log(x)
        if np.diff(logs).max() / np.ptp(logs) <= np.diff(x).max() / np.ptp(x):
            position = logs
            axes.set_xscale("log")
            axes.minorticks_off()
    ticks = [0]
    for index in range(1, len(x)):
        if position[index] - position[ticks[-1]] >= np.ptp(position) / (MOST_TICKS + 1):
            ticks.append(index)
    axes.set_xticks(x[ticks], [f"{value:g}" for value in x[ticks]])
    axes.set_xlabel(name)


def _label_settings(axes: Axes, x: Array, settings: list[dict[str, Any]]) -> None:
    axes.set_xticks(x, ["\n".join(spell(*item) for item in one.items()) for one in settings])
    if len(x) > 4:
        axes.tick_params(axis="x", labelrotation=90)
    axes.set_xlim(-0.5, len(x) - 0.5)
    for boundary in x[1:] - 0.5:
        axes.axvline(boundary, color="0.85", linewidth=0.5)


def _scale_errors(axes: Axes, panel: Panel) -> None:
    """One scale for all of a panel's facets: from zero, unless small errors would be lost."""
    cells = [cell for series in panel.series for cell in series.cells if cell.mean < TALLEST]
    floors = [floor.value for floor in panel.floors.values()]
    heights = [cell.mean for cell in cells] + floors or [0.0]
    top = max([cell.mean + np.nan_to_num(cell.standard_error) for cell in cells] + heights) or 1
    if not 0 < 6 * min(heights) < max(heights):
        axes.set_ylim(1.2 * min(0, *heights), 1.05 * max(top, 0))  # a user's metric may be below 0
        return
    axes.set_yscale("log")
    axes.set_ylim(min(heights) / 1.25, 1.25 * top)
    if max(heights) < 1000 * min(heights):
        axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    axes.yaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    axes.yaxis.set_minor_formatter(NullFormatter())
