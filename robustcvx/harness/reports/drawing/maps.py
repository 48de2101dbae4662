"""The map of Europe that a method's top two components draw."""

from collections import Counter
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes

from robustcvx.core.arrays import Array
from robustcvx.harness.reports.drawing.styles import drawable
from robustcvx.harness.reports.figures import Chart, first_trial
from robustcvx.harness.reports.panels import Cell

LABEL_ROOM = 0.062  # of the map's width


def draw_map(axes: Axes, chart: Chart, cell: Cell) -> None:
    """A dot a person. Countries are named at their medians where there's room, larger first."""
    picture = _picture(cell)
    points, countries = np.array(picture["points"]), np.array(picture["countries"])
    everyone = [_picture(one) for panel in chart.panels for one in panel.cells]
    sizes = Counter(country for one in everyone for country in one["countries"])
    swatches = [matplotlib.colormaps[name](np.arange(20)) for name in ("tab20", "tab20b")]
    palette = np.concatenate(
        [swatches[0][::2], swatches[1][1::2], swatches[0][1::2], swatches[1][::2]]
    )
    colours = {name: palette[i % len(palette)] for i, (name, _) in enumerate(sizes.most_common())}
    x, y = points.T
    axes.scatter(x, y, s=3, c=[colours[name] for name in countries], linewidths=0, alpha=0.75)
    all_points = np.concatenate([one["points"] for one in everyone])
    low, high = np.quantile(all_points, [0.0002, 0.9998], axis=0)
    middle, half = (low + high) / 2, 0.54 * (high - low).max() or 1
    named: list[Array] = []
    for name in (name for name in colours if name in countries):
        centre = np.median(points[countries == name], axis=0)
        if all(np.hypot(*(centre - other)) > 2 * half * LABEL_ROOM for other in named):
            named.append(centre)
            disc = {"boxstyle": "circle,pad=0.15", "fc": "white", "ec": colours[name], "lw": 0.9}
            axes.text(
                centre[0],
                centre[1],
                drawable(name),
                size=5,
                ha="center",
                va="center_baseline",
                bbox=disc,
                clip_on=True,
            )
    xlim, ylim = zip(middle - half, middle + half, strict=True)
    axes.set(xlim=xlim, ylim=ylim, xticks=[], yticks=[], aspect="equal")
    axes.spines[:].set(visible=True, color="0.8")


def _picture(cell: Cell) -> dict[str, Any]:
    return first_trial(cell).picture or {}
