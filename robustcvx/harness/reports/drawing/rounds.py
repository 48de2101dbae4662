"""A driver's convergence: the relaxation's value by round, and the threshold."""

import math

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from robustcvx.harness.reports.drawing.curves import lines_of
from robustcvx.harness.reports.drawing.marks import MOST_MARKERS
from robustcvx.harness.reports.drawing.scales import fit_scale, plottable
from robustcvx.harness.reports.drawing.styles import Legend, Palette, Style, drawable
from robustcvx.harness.reports.figures import Chart
from robustcvx.harness.reports.panels import Panel

THRESHOLD: Style = {"color": "0.35", "ls": (0, (6, 3)), "linewidth": 0.7, "zorder": 1}


def draw_rounds(axes: Axes, chart: Chart, panel: Panel, palette: Palette) -> Legend:
    """Thresholds take their methods' colours, unless all are the same."""
    legend, heights, thresholds, longest = {}, [], [], 2
    cells = panel.cells.assign(x=0, outcome=chart.first_outcomes(panel))
    for name, curve in lines_of(chart.spec, panel, cells).items():
        outcome, style = curve.outcome.iloc[0], palette.style(curve.iloc[0])
        values = plottable(value for value, _ in outcome.history)
        rounds, longest = np.arange(1, len(values) + 1), max(longest, len(values))
        axes.plot(rounds, values, markevery=math.ceil(len(values) / MOST_MARKERS), **style)
        legend[name] = style
        heights += [*values]
        if outcome.threshold is not None and math.isfinite(outcome.threshold):
            thresholds.append((outcome.threshold, style["color"]))
    levels = [level for level, _ in thresholds]
    is_shared = bool(levels) and math.isclose(min(levels), max(levels), rel_tol=1e-3)
    for level, colour in thresholds[:1] if is_shared else thresholds:
        axes.axhline(level, **(THRESHOLD if is_shared else THRESHOLD | {"color": colour}))
        legend["threshold"] = THRESHOLD
    fit_scale(axes, "y", plottable(heights + levels), np.empty(0), chart.spec.yscale)
    if axes.get_yscale() == "linear":
        axes.autoscale(axis="y")  # what matters is the distance to the threshold, not to zero
    axes.xaxis.set_major_locator(MaxNLocator(7, integer=True))
    axes.set_xlim(0.5, longest + 0.5)
    axes.set_xlabel(drawable(chart.spec.labels.get("rounds", "Round"), 48))
    axes.set_ylabel(drawable(chart.spec.label or "Relaxation's value", 30))
    return legend
