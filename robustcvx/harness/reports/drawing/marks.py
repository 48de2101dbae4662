"""The marks of one curve: its line, its band or bars, and the signs on its points.

Each takes a frame of summaries with the columns `x` and those of `with_heights`.
"""

import math

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.path import Path

from robustcvx.harness.reports.drawing import styles
from robustcvx.harness.reports.drawing.scales import plottable
from robustcvx.harness.reports.drawing.styles import Legend, Style

MOST_MARKERS = 25


def with_heights(cells: pd.DataFrame) -> pd.DataFrame:
    """With `y`, and its band from `low` to `high`. A mere bound has no band."""
    is_bound, value = cells.relation != "", cells.value
    low, high = cells.lower.fillna(value - cells.error), cells.upper.fillna(value + cells.error)
    heights = {"y": value, "low": low.mask(is_bound), "high": high.mask(is_bound)}
    return cells.assign(**{name: plottable(values) for name, values in heights.items()})


def draw_band(axes: Axes, curve: pd.DataFrame, style: Style) -> None:
    if curve.low.notna().any():
        axes.fill_between(curve.x, curve.low, curve.high, color=style["color"], alpha=0.15, lw=0)


def draw_line(axes: Axes, curve: pd.DataFrame, style: Style) -> None:
    """It doesn't run through a mere bound."""
    every = math.ceil(len(curve) / MOST_MARKERS)
    axes.plot(curve.x, curve.y.where(curve.relation == ""), markevery=every, **style)


def draw_bars(axes: Axes, curve: pd.DataFrame, style: Style) -> Style:
    high = curve.high.mask(curve.upper == math.inf, 1e3 * curve.y.abs())  # far off the panel
    gaps = np.full(len(curve), np.nan)  # one broken line is far quicker than `errorbar`
    ends = np.column_stack([curve.low, high, gaps]).ravel()
    axes.plot(curve.x.repeat(3), ends, color=style["color"], linewidth=0.6)
    unjoined: Style = style | {"ls": "none"}
    axes.plot(curve.x, curve.y, **unjoined)
    return unjoined


def draw_crosses(axes: Axes, curve: pd.DataFrame) -> Legend:
    """On each point that leaves out trials."""
    crossed = curve[curve.setbacks.astype(bool) & curve.y.notna()]
    if crossed.empty:
        return {}
    axes.plot(crossed.x, crossed.y, **styles.INCOMPLETE)
    return {styles.INCOMPLETE_NAME: styles.INCOMPLETE}


def draw_arrows(axes: Axes, curve: pd.DataFrame, colour: str) -> Legend:
    """On each size needed that the grid doesn't bracket."""
    legend: Legend = {}
    for relation, (name, arrow) in styles.BEYOND.items():
        if len(chosen := curve[curve.relation == relation]):
            style: Style = styles.ARROW | {"marker": Path(arrow)}
            axes.plot(chosen.x, chosen.y, color=colour, **style)
            centred = Path(arrow - arrow[:2].mean(axis=0))
            legend[name] = style | {"marker": centred, "color": "0.35", "markersize": 7}
    return legend
