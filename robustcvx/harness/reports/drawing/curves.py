"""A metric against an axis, or against time."""

import math
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from robustcvx.harness.reports.drawing import styles
from robustcvx.harness.reports.drawing.marks import (
    draw_arrows,
    draw_band,
    draw_bars,
    draw_crosses,
    draw_line,
    with_heights,
)
from robustcvx.harness.reports.drawing.scales import fit_scale, mark_points, plottable
from robustcvx.harness.reports.drawing.styles import Legend, Palette, drawable, letters_wide
from robustcvx.harness.reports.figures import Chart
from robustcvx.harness.reports.fits import exponents
from robustcvx.harness.reports.frames import firsts, groups_of, in_order
from robustcvx.harness.reports.numbers import entry
from robustcvx.harness.reports.panels import ROLES, Panel, median_seconds
from robustcvx.harness.reports.selection import changing
from robustcvx.harness.reports.specs import FigureSpec, Scale

LETTERS_ACROSS = 52  # of tick labels that fit side by side in a panel
MOST_NAMED_SETTINGS = 30


def draw_curves(axes: Axes, chart: Chart, panel: Panel, palette: Palette) -> Legend:
    """A curve with a band for each line, or its points side by side if the axis isn't numbers."""
    spec, across, axis = chart.spec, chart.across(panel), chart.numeric_axis(panel)
    x = panel.at[axis].to_numpy(float) if axis else groups_of(panel.at, across)
    cells = with_heights(panel.cells).assign(x=x, variant=_variants(chart, panel))
    curves, legend = lines_of(spec, panel, cells), {}
    for index, (name, curve) in enumerate(curves.items()):
        first = curve.iloc[0]
        if "method" in spec.lines:  # colour stands for the method alone
            style = palette.style(first, variant=first.variant)
        else:
            style = palette.style(first, name.removesuffix(f" ({first.role})"))
        if axis:
            draw_line(axes, curve, style)
            # A band can't show an interval that is open.
            (draw_bars if spec.needed else draw_band)(axes, curve, style)
        elif first.role == "floor":
            axes.plot([curve.x - 0.5, curve.x + 0.5], [curve.y] * 2, **style)
        else:
            curve = curve.assign(x=curve.x + 0.8 * ((index + 0.5) / len(curves) - 0.5))
            style = draw_bars(axes, curve, style)
        legend[name + (_slope(curve) if axis and spec.exponents else "")] = style
        legend |= draw_crosses(axes, curve) | draw_arrows(axes, curve, style["color"])
    xscale, yscale = (
        "log" if spec.exponents and axis and scale == "auto" else scale
        for scale in (spec.xscale, spec.metric_scale(spec.yscale))
    )
    if axis:
        mark_points(axes, np.unique(x), xscale)
        axes.set_xlabel(drawable(_axis_name(chart, panel, axis), 48))
    else:
        _name_settings(axes, spec, panel.at[across].iloc[firsts(x)])
    # All the panels of a block and a metric have one scale.
    keys = ("block", "metric")
    alike = [p for p in chart.panels if all(p.settings[0][k] == panel.settings[0][k] for k in keys)]
    _fit_metric(axes, spec, with_heights(pd.concat([one.cells for one in alike])), yscale)
    axes.grid(axis="y", color="0.9", linewidth=0.5)
    return legend


def draw_tradeoff(axes: Axes, chart: Chart, panel: Panel, palette: Palette) -> Legend:
    """A point a method, and the steps through those that none beats in both time and metric."""
    legend, sign = {}, chart.spec.sign
    times = plottable(median_seconds(chart.run, panel.cells, np.arange(len(panel.cells))))
    cells = with_heights(panel.cells).assign(x=times)
    for name, point in lines_of(chart.spec, panel, cells).items():
        legend[name] = draw_bars(axes, point, palette.style(point.iloc[0]) | {"markersize": 5.5})
        legend |= draw_crosses(axes, point)
    ranked = cells[(cells.role == "method") & (cells["count"] > 0) & ~cells.setbacks.astype(bool)]
    ranked = ranked.sort_values("x", kind="stable")
    best = sign * np.fmin.accumulate(sign * ranked.y.to_numpy())
    axes.step(ranked.x, best, "0.8", where="post", lw=1, zorder=1)
    xscale = "log" if chart.spec.xscale == "auto" else chart.spec.xscale
    fit_scale(axes, "x", times, np.empty(0), xscale)
    _fit_metric(axes, chart.spec, cells, chart.spec.metric_scale(chart.spec.yscale))
    axes.set_xlabel(drawable(chart.spec.labels.get("seconds", "Median time (s)"), 48))
    axes.grid(color="0.93", linewidth=0.5)
    return legend


def lines_of(spec: FigureSpec, panel: Panel, cells: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """Each curve by its name, ours first. `cells` has the panel's, with `x`."""

    def name(at: dict[str, Any], label: str, role: str) -> str:
        label = "information-theoretic floor‡" if role == "floor" else label
        keys = [key for key in spec.lines if at[key] is not None]
        words = [label if key == "method" else spec.spell(key, at[key]) for key in keys]
        return ", ".join(words).replace("block=", "").replace("metric=", "") or "–"

    cells = cells.assign(curve=list(map(name, panel.settings, cells.label, cells.role)))
    cells = cells.sort_values("role", key=lambda roles: roles.map(ROLES.index), kind="stable")
    return {str(key): one.sort_values("x") for key, one in cells.groupby("curve", sort=False)}


def _variants(chart: Chart, panel: Panel) -> Any:
    """For each cell, a number for its values on the other axes of `lines`, alike in all panels."""
    others = [key for key in chart.spec.lines if key != "method"]
    both = pd.concat([chart.whole.at, panel.at])
    return groups_of(both, others)[len(chart.whole.at) :] if others else None


def _fit_metric(axes: Axes, spec: FigureSpec, cells: pd.DataFrame, scale: Scale) -> None:
    fit_scale(axes, "y", cells.y.to_numpy(), cells[["low", "high"]].to_numpy(), scale)
    if spec.minus:
        axes.axhline(0, color="0.35", linewidth=0.7, zorder=1)
    elif spec.is_chance and scale == "linear":
        axes.set_ylim(-0.03, 1.03)
    elif any(cells.relation):  # room for the arrows
        to_data = (axes.transScale + axes.transLimits).inverted()
        axes.set_ylim(*to_data.transform([(0, -0.04), (0, 1.04)])[:, 1])


def _slope(curve: pd.DataFrame) -> str:
    fit = exponents(curve).iloc[0]
    if not (curve.cases.iloc[0] and fit["count"]):
        return ""
    text = entry(fit, 2)
    slope = f"{text.value} {text.spread}".strip()
    return ": " + slope.replace("-", "−").replace(" ", "\N{NO-BREAK SPACE}")


def _axis_name(chart: Chart, panel: Panel, axis: str) -> str:
    """If asked, with the settings that change along it, such as a derived n."""
    if not chart.spec.settings:
        return chart.spec.name_of(axis)
    formulas = chart.run.cases.setting[panel.cells.cases.iloc[0][0]].derived
    curves = groups_of(panel.ours.at, chart.spec.lines)
    longest = panel.ours.at[curves == np.bincount(curves).argmax()]
    dependents = [key for key in changing(longest[in_order(longest)]) if key != axis]
    named = [f"{key} = {formulas[key]}" if key in formulas else key for key in dependents]
    return chart.spec.name_of(axis) + f", with {' and '.join(named)}" * bool(named)


def _name_settings(axes: Axes, spec: FigureSpec, places: pd.DataFrame) -> None:
    """A tick for each row of `places`."""
    names = [
        [
            spec.spell(key, one).removeprefix("block=")
            for key, one in zip(places.columns, row, strict=True)
            if one is not None
        ]
        for row in places.to_numpy()
    ]
    widest = max((letters_wide(word) for words in names for word in words), default=0)
    is_crowded = len(places) > 4 or widest * len(places) > LETTERS_ACROSS
    ticks = range(0, len(places), math.ceil(len(places) / MOST_NAMED_SETTINGS))
    labels = [(", " if is_crowded else "\n").join(map(drawable, names[tick])) for tick in ticks]
    slant = styles.SLANTED if is_crowded else {}
    axes.set_xticks(ticks, labels, **slant)
    axes.set_xlim(-0.5, len(places) - 0.5)
    axes.set_xlabel(drawable(spec.labels.get(spec.x or "", ""), 48))
    if len(places) <= MOST_NAMED_SETTINGS:
        for boundary in range(1, len(places)):
            axes.axvline(boundary - 0.5, color="0.85", linewidth=0.5)
