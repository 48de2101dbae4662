"""A metric against an axis, or against time."""

import math
from dataclasses import replace

import numpy as np
from matplotlib.axes import Axes

from robustcvx.core.arrays import Array
from robustcvx.harness.config.grid import spell
from robustcvx.harness.reports.cases import grouped
from robustcvx.harness.reports.drawing import styles
from robustcvx.harness.reports.drawing.scales import fit_scale, mark_points, plottable
from robustcvx.harness.reports.drawing.styles import Legend, Palette, Style, drawable
from robustcvx.harness.reports.figures import Chart
from robustcvx.harness.reports.numbers import entry
from robustcvx.harness.reports.panels import ROLES, Cell, Panel, median_seconds, method_name
from robustcvx.harness.reports.selection import changing
from robustcvx.harness.reports.summary import Summary

LETTERS_ACROSS = 52  # of tick labels that fit side by side in a panel
MOST_NAMED_SETTINGS = 30
MOST_MARKERS = 25


def draw_curves(axes: Axes, chart: Chart, panel: Panel, palette: Palette) -> Legend:
    """A curve with a band for each line, or its points side by side if the axis isn't numbers."""
    across, axis = chart.across(panel), chart.numeric_axis(panel)
    places = list(dict.fromkeys(cell.place(across) for cell in panel.cells))
    places = sorted(places) if axis else places
    x = np.array([place[0] for place in places] if axis else range(len(places)), float)
    position = dict(zip(places, x, strict=True))
    curves, legend = lines_of(chart, panel), {}
    for index, (name, cells) in enumerate(curves.items()):
        cells = sorted(cells, key=lambda cell: position[cell.place(across)])
        at, style = (
            np.array([position[c.place(across)] for c in cells]),
            palette.style(name, cells[0]),
        )
        if axis:
            _band(axes, at, cells, style)
        elif cells[0].role == "floor":
            axes.plot([at - 0.5, at + 0.5], [_values(cells)] * 2, **style)
        else:
            at = at + 0.8 * ((index + 0.5) / len(curves) - 0.5)
            style = _bars(axes, at, cells, style)
        legend[name + (_slope(cells, axis) if axis and chart.spec.exponents else "")] = style
        legend |= _crosses(axes, at, cells)
    is_loglog = chart.spec.exponents and axis
    xscale, yscale = (
        "log" if is_loglog and scale == "auto" else scale
        for scale in (chart.spec.xscale, chart.spec.yscale)
    )
    if axis:
        mark_points(axes, x, xscale)
        axes.set_xlabel(drawable(_axis_name(panel, axis), 48))
    else:
        _name_settings(axes, across, places)
    alike = _on_one_scale(chart, panel)
    fit_scale(axes, "y", _values(alike), _bands(alike).ravel(), yscale)
    axes.grid(axis="y", color="0.9", linewidth=0.5)
    return legend


def draw_tradeoff(axes: Axes, chart: Chart, panel: Panel, palette: Palette) -> Legend:
    """A point a method, and the steps through those that none beats in both time and metric."""
    legend, sign = {}, -1 if chart.spec.best == "highest" else 1
    times = plottable(median_seconds([cell]).value for cell in panel.cells)
    seconds = dict(zip(panel.cells, times, strict=True))
    for name, cells in lines_of(chart, panel).items():
        at = np.array([seconds[cell] for cell in cells])
        legend[name] = _bars(axes, at, cells, palette.style(name, cells[0]) | {"markersize": 5.5})
        legend |= _crosses(axes, at, cells)
    ranked = [cell for cell in panel.cells if cell.role == "method" and cell.summary.count]
    ranked = sorted((cell for cell in ranked if not cell.summary.setbacks), key=seconds.__getitem__)
    best = sign * np.fmin.accumulate(sign * _values(ranked))
    axes.step([seconds[cell] for cell in ranked], best, "0.8", where="post", lw=1, zorder=1)
    xscale = "log" if chart.spec.xscale == "auto" else chart.spec.xscale
    fit_scale(axes, "x", times, np.empty(0), xscale)
    fit_scale(axes, "y", _values(panel.cells), _bands(panel.cells).ravel(), chart.spec.yscale)
    axes.set_xlabel("Median time (s)")
    axes.grid(color="0.93", linewidth=0.5)
    return legend


def lines_of(chart: Chart, panel: Panel) -> dict[str, list[Cell]]:
    """The cells of each curve by its name, ours first."""

    def name(cell: Cell) -> str:
        if cell.role == "floor":
            cell = replace(cell, at=cell.at | {"method": "information-theoretic floor‡"})
        keys = [key for key in chart.spec.lines if cell.at.get(key) is not None]
        words = [method_name(cell) if key == "method" else spell(key, cell.at[key]) for key in keys]
        return ", ".join(words).replace("block=", "").replace("metric=", "") or "–"

    cells = sorted(panel.cells, key=lambda cell: ROLES.index(cell.role))
    return {name(curve[0]): curve for curve in grouped(cells, name)}


def _values(cells: list[Cell]) -> Array:
    return plottable(cell.summary.value for cell in cells)


def _bands(cells: list[Cell]) -> Array:
    return plottable(end for cell in cells for end in cell.summary.band).reshape(-1, 2).T


def _band(axes: Axes, x: Array, cells: list[Cell], style: Style) -> None:
    axes.plot(x, _values(cells), markevery=math.ceil(len(x) / MOST_MARKERS), **style)
    low, high = _bands(cells)
    if np.isfinite(low).any():
        axes.fill_between(x, low, high, color=style["color"], alpha=0.15, linewidth=0)


def _bars(axes: Axes, x: Array, cells: list[Cell], style: Style) -> Style:
    gaps = np.full(len(x), np.nan)  # one broken line is far quicker than a bar each
    ends = np.column_stack([*_bands(cells), gaps]).ravel()
    axes.plot(np.repeat(x, 3), ends, color=style["color"], linewidth=0.6)
    unjoined: Style = style | {"ls": "none"}
    axes.plot(x, _values(cells), **unjoined)
    return unjoined


def _crosses(axes: Axes, x: Array, cells: list[Cell]) -> Legend:
    """On each point that leaves out trials."""
    spoilt = np.array([bool(cell.summary.setbacks) for cell in cells])
    if not spoilt.any():
        return {}
    values = _values(cells)
    axes.plot(x[spoilt], values[spoilt], **styles.INCOMPLETE)
    return {styles.INCOMPLETE_NAME: styles.INCOMPLETE} if np.isfinite(values[spoilt]).any() else {}


def _slope(cells: list[Cell], axis: str) -> str:
    fit = Summary.exponent([(cell.at[axis], cell.summary) for cell in cells])
    if not (cells[0].cases and fit.count):
        return ""
    slope = " ".join(entry(fit, 2)[:2]).strip()
    return ": " + slope.replace("-", "−").replace(" ", "\N{NO-BREAK SPACE}")


def _axis_name(panel: Panel, axis: str) -> str:
    """With the settings that change along it, such as a derived n."""
    ours = [cell for cell in panel.cells if cell.cases]
    formulas = ours[0].cases[0].setting.derived
    curve = max(grouped(ours, lambda cell: cell.place(panel.shown[:-1])), key=len)
    riders = [key for key in changing([cell.at for cell in curve]) if key != axis]
    named = [f"{key} = {formulas[key]}" if key in formulas else key for key in riders]
    return f"{axis}, with {' and '.join(named)}" if named else axis


def _name_settings(axes: Axes, keys: list[str], places: list[tuple[object, ...]]) -> None:
    def name(place: tuple[object, ...]) -> str:
        named = [spell(key, one) for key, one in zip(keys, place, strict=True) if one is not None]
        return (", " if is_crowded else "\n").join(
            drawable(one.removeprefix("block=")) for one in named
        )

    words = [spell(*item) for place in places for item in zip(keys, place, strict=True)]
    widest = max((len(word.removeprefix("block=")) for word in words), default=0)
    is_crowded = len(places) > 4 or widest * len(places) > LETTERS_ACROSS
    ticks = range(0, len(places), math.ceil(len(places) / MOST_NAMED_SETTINGS))
    slant: Style = {"rotation": 35, "ha": "right", "rotation_mode": "anchor"} if is_crowded else {}
    axes.set_xticks(ticks, [name(places[tick]) for tick in ticks], **slant)
    axes.set_xlim(-0.5, len(places) - 0.5)
    if len(places) <= MOST_NAMED_SETTINGS:
        for boundary in range(1, len(places)):
            axes.axvline(boundary - 0.5, color="0.85", linewidth=0.5)


def _on_one_scale(chart: Chart, panel: Panel) -> list[Cell]:
    """The cells of all the panels that have this one's block and metric."""
    keys = ["block", "metric"]
    place = panel.cells[0].place(keys)
    return [c for one in chart.panels if one.cells[0].place(keys) == place for c in one.cells]
