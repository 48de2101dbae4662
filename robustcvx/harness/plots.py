"""The figure: error against each data block's numeric axis, or by setting where it has none."""

import math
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

from robustcvx.datasets.options import CLASS_OPTIONS
from robustcvx.harness.grid import spell
from robustcvx.harness.summary import Panel, Series
from robustcvx.harness.tables import ORACLE_MARK

# Okabe and Ito's colours, then Tol's; markers tell the methods apart in grey.
COLOURS = [
    "#0072B2",
    "#D55E00",
    "#009E73",
    "#CC79A7",
    "#E69F00",
    "#56B4E9",
    "#882255",
    "#999933",
    "#332288",
]
MARKERS = "osD^vPX<>h"
FACETS_ACROSS = 3
TALLEST = 1e100  # an axis that reached much further would overflow
STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # a label such as $x$ is text
    "font.size": 8,
    "axes.titlesize": 8,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "pdf.fonttype": 42,  # publishers refuse the default, Type 3
}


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
    methods = {one.label: one for panel in panels for one in panel.series}
    styles = {label: _style(index, one) for index, (label, one) in enumerate(methods.items())}
    across = 2 if len(facets) == 4 else min(len(facets), FACETS_ACROSS)
    down = math.ceil(len(facets) / across)
    with matplotlib.rc_context(STYLE):
        figure = Figure(figsize=(max(3 * across, 4.5), 2.7 * down + 0.5), layout="constrained")
        for index, facet in enumerate(facets):
            _draw(figure.add_subplot(down, across, index + 1), facet, styles)
        figure.legend(
            [Line2D([], [], **style) for style in styles.values()],
            [label + ORACLE_MARK * one.is_oracle for label, one in methods.items()],
            loc="outside lower center",
            ncols=min(len(methods), across + 2),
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


def _style(index: int, series: Series) -> dict[str, Any]:
    if series.is_oracle:
        return {"color": "black", "marker": "*", "markersize": 4, "linestyle": "--", "linewidth": 1}
    colour, marker = COLOURS[index % len(COLOURS)], MARKERS[index % len(MARKERS)]
    return {"color": colour, "marker": marker, "markersize": 3.5, "linewidth": 1}


def _draw(axes: Axes, facet: Facet, styles: dict[str, dict[str, Any]]) -> None:
    panel, axis = facet.panel, facet.axis
    columns = sorted(facet.columns, key=lambda column: panel.settings[column][axis] if axis else 0)
    settings = [panel.settings[column] for column in columns]
    x = np.array([setting[axis] for setting in settings] if axis else range(len(columns)), float)
    for index, series in enumerate(panel.series):
        cells = [series.cells[column] for column in columns]
        means = [cell.mean if cell.mean < TALLEST else math.nan for cell in cells]
        bars = [cell.standard_error for cell in cells]
        style: dict[str, Any] = styles[series.label] | ({} if axis else {"linestyle": "none"})
        dodge = 0 if axis else 0.7 * ((index + 0.5) / len(panel.series) - 0.5)
        axes.errorbar(x + dodge, means, bars, elinewidth=0.6, **style)
    if axis:
        if x[0] > 0 and x[-1] >= 10 * x[0]:
            axes.set_xscale("log")
            axes.minorticks_off()
        axes.set_xticks(x, [f"{value:g}" for value in x])
        axes.set_xlabel(axis)
    else:
        axes.set_xticks(x, ["\n".join(spell(*item) for item in one.items()) for one in settings])
        if len(x) > 4:
            axes.tick_params(axis="x", labelrotation=90)
        axes.set_xlim(-0.5, len(x) - 0.5)
        for boundary in x[1:] - 0.5:
            axes.axvline(boundary, color="0.85", linewidth=0.5)
    _scale_errors(axes, panel)
    heading = ": ".join(filter(None, [panel.label, facet.subtitle]))
    shared = panel.shared.replace("given ", "given\N{NO-BREAK SPACE}")
    axes.set_title("\n".join([*wrap(heading, 40), *wrap(shared, 40)]))
    axes.set_ylabel(panel.error_name)
    axes.grid(axis="y", color="0.9", linewidth=0.5)


def _scale_errors(axes: Axes, panel: Panel) -> None:
    """One scale for all of a panel's facets: from zero, unless small errors would be lost."""
    cells = [cell for series in panel.series for cell in series.cells if cell.mean < TALLEST]
    heights = [cell.mean for cell in cells] or [0.0]
    top = max((cell.mean + np.nan_to_num(cell.standard_error) for cell in cells), default=0) or 1
    if not 0 < 6 * min(heights) < max(heights):
        axes.set_ylim(0, 1.05 * top)
        return
    axes.set_yscale("log")
    axes.set_ylim(min(heights) / 1.25, 1.25 * top)
    if max(heights) < 1000 * min(heights):
        axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    axes.yaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    axes.yaxis.set_minor_formatter(NullFormatter())
