"""A metric over two axes, as colours."""

import math
from itertools import islice

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LogNorm, Normalize
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter

from robustcvx.harness.reports.drawing import styles
from robustcvx.harness.reports.drawing.colours import LUMA
from robustcvx.harness.reports.drawing.scales import is_logarithmic, log_ticks, number, plottable
from robustcvx.harness.reports.drawing.styles import Legend, Style, drawable, letters_wide
from robustcvx.harness.reports.frames import Groups, is_numeric
from robustcvx.harness.reports.numbers import enough_decimals, entry
from robustcvx.harness.reports.panels import Panel, differs
from robustcvx.harness.reports.specs import FigureSpec

INCHES = (2.3, 2.1)
MOST_TICKS = 12
LETTERS_ACROSS = 30  # of tick labels that fit side by side in a panel
# What a panel has room for, in the cells' small type.
DIGITS_ACROSS, LINES_DOWN = 38, 14


def colour_scale(spec: FigureSpec, cells: pd.DataFrame) -> ScalarMappable:
    """Lighter is better. A difference is blue where it is better, and red where it is worse."""
    values = plottable(cells.value)
    values = values[np.isfinite(values)]
    is_lower_better = spec.sign > 0 or spec.needed
    if spec.minus:
        reach = np.abs(values).max(initial=0) or 1
        norm = Normalize(-reach, reach)
    elif is_logarithmic(values, spec.metric_scale(spec.scale)):
        norm = LogNorm(values[values > 0].min(), values.max(), clip=True)
    elif spec.is_chance or not len(values):
        norm = Normalize(0, 1)
    else:
        norm = Normalize(values.min(), values.max())
    name = ("RdBu" if spec.minus else "viridis") + "_r" * bool(is_lower_better)
    return ScalarMappable(norm, matplotlib.colormaps[name].with_extremes(bad="white"))


def add_colour_bar(figure: Figure, beside: list[Axes], scale: ScalarMappable, name: str) -> None:
    """Before the panels are drawn: it widens a scale that has only one value."""
    rows = len({axes.get_position().y0 for axes in beside})
    bar = figure.colorbar(scale, ax=beside, aspect=20 * rows, pad=0.02)
    if isinstance(scale.norm, LogNorm):
        log_ticks(bar.ax.yaxis, *bar.ax.get_ylim())
    bar.ax.yaxis.set_major_formatter(FuncFormatter(lambda value, _: number(value)))
    bar.set_label(drawable(name, 30 * rows))


def draw_heatmap(
    axes: Axes, spec: FigureSpec, panel: Panel, scale: ScalarMappable, texts: list[list[str]]
) -> Legend:
    """A cell for each pair of values, evenly spaced, with its lines of text."""
    y, x = panel.shown
    (across, columns), (up, rows) = _positions(panel, x), _positions(panel, y)
    grid = pd.Series(plottable(panel.cells.value), [up, across]).unstack()
    colours = scale.to_rgba(np.ma.masked_invalid(grid))
    axes.pcolormesh(colours, edgecolors="face", linewidth=0.1)
    for side, key, names in ((axes.xaxis, x, columns), (axes.yaxis, y, rows)):
        step = math.ceil(len(names) / MOST_TICKS)
        labels = names[::step]
        is_crowded = key == x and len(labels) * max(map(letters_wide, labels)) > LETTERS_ACROSS
        slant = styles.SLANTED if is_crowded else {}
        side.set_ticks(np.arange(len(names))[::step] + 0.5, list(map(drawable, labels)), **slant)
        side.set_label_text(drawable(spec.name_of(key), 30))
    axes.yaxis.set_inverted(isinstance(panel.settings[0][y], str))  # names read from the top
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    is_dark = colours[..., :3] @ LUMA < 0.5
    are_bold = differs(panel.cells) & bool(spec.minus)
    for i, j, lines, is_bold in zip(across, up, texts, are_bold, strict=True):
        ink: Style = {
            "ha": "center",
            "va": "center",
            "color": "white" if is_dark[j, i] else "black",
        }
        for index, line in enumerate(lines):
            axes.annotate(
                line,
                (i + 0.5, j + 0.5),
                (0, 3.5 * (len(lines) - 1) - 7 * index),
                textcoords="offset points",
                fontsize=5 if index else 6,
                fontweight="bold" if is_bold and not index else "normal",
                **ink,
            ).set_in_layout(False)
    crossed = panel.cells.setbacks.to_numpy(bool)
    cross: Style = styles.INCOMPLETE | {"markersize": 4}
    axes.plot(across[crossed] + 0.85, up[crossed] + 0.8, **cross)
    return {styles.INCOMPLETE_NAME: styles.INCOMPLETE} if crossed.any() else {}


def _positions(panel: Panel, key: str) -> tuple[Groups, list[str]]:
    """Each cell's place on the axis, and the places' names. Only numbers are sorted."""
    values = panel.cells.label if key == "method" else panel.at[key]
    are_numbers = is_numeric(values)
    places, names = pd.factorize(values, sort=are_numbers)
    return places, [number(name) if are_numbers else str(name) for name in names]


def cell_texts(spec: FigureSpec, panels: list[Panel]) -> list[list[list[str]]]:
    """By panel and cell, as room allows in all: value and interval, the value, or only a mark."""
    cells = pd.concat([panel.cells for panel in panels])
    rows, columns = np.max([panel.at[panel.shown].nunique() for panel in panels], axis=0)
    digits, lines = DIGITS_ACROSS / columns, LINES_DOWN / rows
    decimals = enough_decimals(cells.value, spec)
    entries = [entry(cell, decimals) for cell in cells.itertuples()]
    values = [one.value.replace("-", "−") for one in entries]
    spreads = [one.spread.replace("-", "−") for one in entries]
    if lines < 1 or max(map(len, values)) + 0.5 > digits:
        values = list(cells.relation.mask(differs(cells) & bool(spec.minus), "•"))
    if not spec.level or lines < 2 or max(map(len, spreads)) > 1.3 * digits:
        spreads = [""] * len(cells)
    texts = (list(filter(None, two)) for two in zip(values, spreads, strict=True))
    return [list(islice(texts, len(panel.cells))) for panel in panels]
