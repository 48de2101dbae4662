"""A chart's panels on one page, with their titles and legends."""

import io
import math
import re
from collections.abc import Callable
from typing import Any, NamedTuple

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from robustcvx.harness.reports.cases import Run
from robustcvx.harness.reports.drawing import styles
from robustcvx.harness.reports.drawing.curves import draw_curves, draw_tradeoff, lines_of
from robustcvx.harness.reports.drawing.maps import draw_map, extent
from robustcvx.harness.reports.drawing.rounds import draw_rounds
from robustcvx.harness.reports.drawing.styles import Legend, Palette, drawable
from robustcvx.harness.reports.figures import Chart, first_trial
from robustcvx.harness.reports.panels import Panel, in_words, method_name, metric_name
from robustcvx.harness.reports.selection import common

DPI = 200
PANEL_INCHES = (3.2, 2.5)
MAP_INCHES = 3.0
LINE_INCHES = 0.16
CHARACTERS_AN_INCH = 15
MOST_IN_LEGEND = 60
DRAW: dict[str, Callable[[Axes, Chart, Panel, Palette], Legend]] = {
    "curves": draw_curves,
    "tradeoff": draw_tradeoff,
    "convergence": draw_rounds,
}


class Rendered(NamedTuple):
    png: bytes
    pdf: bytes
    inches: float


def render(run: Run, chart: Chart) -> Rendered:
    """The same records give the same bytes."""
    with matplotlib.rc_context(styles.PAGE):
        figure = compose(run, chart)
        figure.get_layout_engine().execute(figure)  # type: ignore[union-attr]
        figure.set_layout_engine(None)  # or else each format would be drawn twice
        png, pdf = io.BytesIO(), io.BytesIO()
        figure.savefig(png, format="png", dpi=DPI, pil_kwargs={"compress_level": 3})
        figure.savefig(pdf, format="pdf", metadata={"CreationDate": None})
    return Rendered(png.getvalue(), pdf.getvalue(), figure.get_figwidth())


def compose(run: Run, chart: Chart) -> Figure:
    """The figure, not yet laid out."""
    figure = Figure(layout="constrained")
    if chart.spec.kind == "map":
        _maps(figure, run, chart)
    else:
        _plots(figure, run, chart)
    return figure


def _plots(figure: Figure, run: Run, chart: Chart) -> None:
    spec, panels = chart.spec, chart.panels
    metrics = {panel.shared.get("metric") for panel in panels}
    across = _across(len(panels) // len(metrics) if len(panels) > len(metrics) else len(panels))
    down, panel_width = math.ceil(len(panels) / across), PANEL_INCHES[0] + 0.8 * (across == 1)
    palette, shared, below = _palette(run, chart), common([p.shared for p in panels]), 0
    legend: Legend = {}
    for index, panel in enumerate(panels):
        axes = figure.add_subplot(down, across, index + 1)
        own = DRAW[spec.kind](axes, chart, panel, palette)
        if spec.kind != "convergence":
            name = metric_name(run, spec, panel.cells[0].at["metric"], panel.hidden)
            axes.set_ylabel(drawable(name if "metric" not in panel.shown else "", 30))
        settings = {key: value for key, value in panel.shared.items() if key not in shared}
        axes.set_title(_title(in_words(run, settings), panel_width))
        if spec.exponents:  # they differ from panel to panel
            place = {"loc": "upper center", "bbox_to_anchor": (0.45, -0.22), "fontsize": 6.5}
            below = max(below, _legend(axes, own, panel_width, columnspacing=1, **place))
        else:
            legend |= {name: own[name] for name in own if name not in legend}
    width = across * panel_width
    lines = below * down + _legend(figure, legend, width, loc="outside lower center")
    lines += _heading(figure, in_words(run, shared), width)
    is_slanted = any(
        label.get_rotation() for axes in figure.axes for label in axes.get_xticklabels()[:1]
    )
    figure.set_size_inches(width, down * (PANEL_INCHES[1] + 0.7 * is_slanted) + LINE_INCHES * lines)


def _maps(figure: Figure, run: Run, chart: Chart) -> None:
    shared = common([panel.shared for panel in chart.panels])
    cells = [cell for panel in chart.panels for cell in panel.cells]
    low, high = extent(chart)
    width, height = MAP_INCHES * (high - low) / (high - low).max()
    across = _across(len(cells))
    down = math.ceil(len(cells) / across)
    for index, cell in enumerate(cells):
        axes = figure.add_subplot(down, across, index + 1)
        draw_map(axes, chart, cell)
        settings = {key: cell.at[key] for key in cell.at if key not in (*shared, "method")}
        angle = f"{method_name(cell)}: {first_trial(cell).metrics['error']:.1f}° off"
        titles = [drawable(angle, 32), _title(in_words(run, settings), width)]
        axes.set_title("\n".join(filter(None, titles)))
    lines = down * (1 + (len(chart.panels) > 1))
    lines += _heading(figure, in_words(run, shared), across * width)
    figure.set_size_inches(across * width, down * height + LINE_INCHES * lines)


def _across(count: int) -> int:
    return 2 if count == 4 else min(count, 3)


def _palette(run: Run, chart: Chart) -> Palette:
    """A method looks the same in every figure, if the run has colours enough for that."""
    methods = dict.fromkeys(case.method.label for case in run.cases if not case.method.is_oracle)
    ours = (c for p in chart.panels for c in lines_of(chart, p).items() if c[1][0].role == "method")
    is_kept = len(methods) <= len(styles.COLOURS) and all(name in methods for name, _ in ours)
    return Palette(list(methods) if is_kept else [])


def _title(settings: str, inches: float) -> str:
    unbroken = re.sub("(?<![,:]) ", "\N{NO-BREAK SPACE}", settings)  # break between settings
    return drawable(unbroken, int(CHARACTERS_AN_INCH * inches) - 9)


def _heading(figure: Figure, settings: str, inches: float) -> int:
    """Write what all the panels share above them, and count its lines."""
    text = _title(settings, inches)
    if text:
        figure.suptitle(text, fontsize=7.5)
    return len(text.splitlines())


def _legend(owner: Axes | Figure, legend: Legend, inches: float, **place: Any) -> int:
    """Add the legend in as many columns as fit, and count its lines."""
    if not legend:
        return 0
    room = int(CHARACTERS_AN_INCH * inches)
    last = ("threshold", styles.INCOMPLETE_NAME)
    entries = sorted(legend.items(), key=lambda item: item[0] in last)
    if len(entries) > MOST_IN_LEGEND:
        entries[MOST_IN_LEGEND:] = [(f"and {len(entries) - MOST_IN_LEGEND} more", {"ls": "none"})]
    names = [drawable(name, room - 8) for name, _ in entries]
    widths = np.array([max(map(len, name.split("\n"))) + 7 for name in names])
    counts = range(1, min(len(names), room // 8) + 1)
    fitting = [n for n in counts if sum(map(max, np.array_split(widths, n))) <= 1.1 * room]
    rows, columns = min((math.ceil(len(names) / n), n) for n in [1, *fitting])
    handles = [Line2D([], [], **style) for _, style in entries]
    drawn = owner.legend(handles, ["-"] * len(names), ncols=columns, **place)
    for text, name in zip(drawn.get_texts(), names, strict=True):
        text.set_text(name)  # given at first, a name that starts with _ may be dropped
    return rows + sum(name.count("\n") for name in names)
