"""A chart's panels on one page, with their titles and legends."""

import io
import math
import re
from collections.abc import Callable
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from robustcvx.harness.reports.drawing import heatmaps, styles
from robustcvx.harness.reports.drawing.curves import draw_curves, draw_tradeoff
from robustcvx.harness.reports.drawing.maps import draw_map, extent
from robustcvx.harness.reports.drawing.rounds import draw_rounds
from robustcvx.harness.reports.drawing.styles import Legend, Palette, drawable, letters_wide
from robustcvx.harness.reports.figures import Chart
from robustcvx.harness.reports.panels import Panel, in_words, joined, metric_name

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


def render(chart: Chart, palette: Palette | None = None) -> Rendered:
    """The same records give the same bytes."""
    with styles.page(chart.spec.maths):
        figure = compose(chart, palette)
        figure.get_layout_engine().execute(figure)  # type: ignore[union-attr]
        figure.set_layout_engine(None)  # or else each format would be drawn twice
        png, pdf = io.BytesIO(), io.BytesIO()
        figure.savefig(png, format="png", dpi=DPI, pil_kwargs={"compress_level": 3})
        figure.savefig(pdf, format="pdf", metadata={"CreationDate": None})
    return Rendered(png.getvalue(), pdf.getvalue(), figure.get_figwidth())


def compose(chart: Chart, palette: Palette | None = None) -> Figure:
    """The figure, not yet laid out."""
    with styles.page(chart.spec.maths):
        figure = Figure(layout="constrained")
        if chart.spec.kind == "map":
            _maps(figure, chart)
        elif chart.spec.kind == "heatmap":
            _heatmaps(figure, chart)
        elif "method" in chart.spec.lines:
            _plots(figure, chart, palette or Palette.of(chart.run))
        else:
            _plots(figure, chart, Palette())
    return figure


def _plots(figure: Figure, chart: Chart, palette: Palette) -> None:
    spec, panels = chart.spec, chart.panels
    metrics = {panel.shared.get("metric") for panel in panels}
    across = _across(len(panels) // len(metrics) if len(panels) > len(metrics) else len(panels))
    down, panel_width = math.ceil(len(panels) / across), PANEL_INCHES[0] + 0.8 * (across == 1)
    below = 0
    legend: Legend = {}
    for index, panel in enumerate(panels):
        axes = figure.add_subplot(down, across, index + 1)
        own = DRAW[spec.kind](axes, chart, panel, palette)
        if spec.kind != "convergence":
            axes.set_ylabel(drawable(_metric_name(chart, panel), 30))
        axes.set_title(_panel_title(chart, panel, panel_width))
        if spec.exponents:  # they differ from panel to panel
            place = {"loc": "upper center", "bbox_to_anchor": (0.45, -0.22), "fontsize": 6.5}
            below = max(below, _legend(axes, own, panel_width, columnspacing=1, **place))
        else:
            legend |= {name: own[name] for name in own if name not in legend}
    width = across * panel_width
    lines = below * down + _legend(figure, legend, width, loc="outside lower center")
    lines += _heading(figure, chart, width)
    height = PANEL_INCHES[1] + 0.7 * _is_slanted(figure)
    figure.set_size_inches(width, down * height + LINE_INCHES * lines)


def _heatmaps(figure: Figure, chart: Chart) -> None:
    """Each metric has rows of its own, and one scale of colours."""
    by_metric = [list(run) for _, run in groupby(chart.panels, lambda one: one.shared["metric"])]
    across, (panel_width, height) = _across(max(map(len, by_metric))), heatmaps.INCHES
    rows = [math.ceil(len(panels) / across) for panels in by_metric]
    legend: Legend = {}
    for index, panels in enumerate(by_metric):
        first = across * sum(rows[:index]) + 1
        own = [figure.add_subplot(sum(rows), across, first + at) for at in range(len(panels))]
        scale = heatmaps.colour_scale(chart.spec, joined(panels).cells)
        heatmaps.add_colour_bar(figure, own, scale, _metric_name(chart, panels[0]))
        texts = heatmaps.cell_texts(chart.spec, panels)
        for axes, panel, lines_of_text in zip(own, panels, texts, strict=True):
            legend |= heatmaps.draw_heatmap(axes, chart.spec, panel, scale, lines_of_text)
            axes.set_title(_panel_title(chart, panel, panel_width + 0.5))
    names = (label.get_text() for axes in figure.axes for label in axes.get_yticklabels())
    width = across * (panel_width + max(map(len, names)) / CHARACTERS_AN_INCH) + 0.8
    lines = _legend(figure, legend, width, loc="outside lower center")
    lines += _heading(figure, chart, width)
    height += 0.5 * _is_slanted(figure)
    figure.set_size_inches(width, sum(rows) * height + LINE_INCHES * lines)


def _maps(figure: Figure, chart: Chart) -> None:
    cells = chart.whole.cells
    low, high = extent(chart)
    width, height = MAP_INCHES * (high - low) / (high - low).max()
    across = _across(len(cells))
    down = math.ceil(len(cells) / across)
    for index, outcome in enumerate(chart.first_outcomes(chart.whole)):
        axes = figure.add_subplot(down, across, index + 1)
        draw_map(axes, chart, outcome.picture or {})
        at, stated = chart.whole.settings[index], (*chart.shared, "method")
        settings = {key: one for key, one in at.items() if one is not None and key not in stated}
        angle = f"{cells.label[index]}: {outcome.metrics['error']:.1f}° off"
        titles = [drawable(angle, 32), _title(in_words(chart.run, chart.spec, settings), width)]
        axes.set_title("\n".join(filter(None, titles)))
    lines = down * (1 + (len(chart.panels) > 1))
    lines += _heading(figure, chart, across * width)
    figure.set_size_inches(across * width, down * height + LINE_INCHES * lines)


def _is_slanted(figure: Figure) -> bool:
    return any(label.get_rotation() for axes in figure.axes for label in axes.get_xticklabels()[:1])


def _across(count: int) -> int:
    return 2 if count == 4 else min(count, 3)


def _metric_name(chart: Chart, panel: Panel) -> str:
    name = metric_name(chart.run, chart.spec, panel.settings[0]["metric"], panel.hidden)
    return chart.spec.label or name * ("metric" not in panel.shown)


def _panel_title(chart: Chart, panel: Panel, inches: float) -> str:
    """What sets it apart from the other panels. A heat map is always named for its method."""
    shared = chart.shared
    settings = {key: value for key, value in panel.shared.items() if key not in shared}
    if chart.spec.kind == "heatmap" and "method" not in panel.shown:
        settings.pop("method", None)
        settings = {"method": panel.cells.label.iloc[0]} | settings
    return _title(in_words(chart.run, chart.spec, settings), inches)


def _title(settings: str, inches: float) -> str:
    unbroken = re.sub("(?<![,:]) ", "\N{NO-BREAK SPACE}", settings)  # break between settings
    return drawable(unbroken, int(CHARACTERS_AN_INCH * inches) - 9)


def _heading(figure: Figure, chart: Chart, inches: float) -> int:
    """Write the title, and if asked what all the panels share, and count the lines."""
    spec = chart.spec
    title = drawable(spec.title, int(0.85 * CHARACTERS_AN_INCH * inches))
    settings = _title(in_words(chart.run, spec, chart.shared), inches) * spec.settings
    if text := "\n".join(filter(None, [title, settings])):
        figure.suptitle(text, fontsize=7.5 if settings else 9)
    return len(text.splitlines())


def _legend(owner: Axes | Figure, legend: Legend, inches: float, **place: Any) -> int:
    """Add the legend in as many columns as fit, and count its lines."""
    if not legend:
        return 0
    room = int(CHARACTERS_AN_INCH * inches)
    last = ("threshold", styles.INCOMPLETE_NAME, *(name for name, _ in styles.BEYOND.values()))
    entries = sorted(legend.items(), key=lambda item: item[0] in last)
    if len(entries) > MOST_IN_LEGEND:
        entries[MOST_IN_LEGEND:] = [(f"and {len(entries) - MOST_IN_LEGEND} more", {"ls": "none"})]
    names = [drawable(name, room - 8) for name, _ in entries]
    widths = np.array([min(letters_wide(name), room - 8) + 7 for name, _ in entries])
    counts = range(1, min(len(names), room // 8) + 1)
    fitting = [n for n in counts if sum(map(max, np.array_split(widths, n))) <= 1.1 * room]
    rows, columns = min((math.ceil(len(names) / n), n) for n in [1, *fitting])
    handles = [Line2D([], [], **style) for _, style in entries]
    drawn = owner.legend(handles, ["-"] * len(names), ncols=columns, **place)
    for text, name in zip(drawn.get_texts(), names, strict=True):
        text.set_text(name)  # given at first, a name that starts with _ may be dropped
    return rows + sum(name.count("\n") for name in names)
