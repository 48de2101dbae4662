"""The map of Europe that a method's top two components draw."""

from collections import Counter
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes

from robustcvx.core.arrays import Array
from robustcvx.harness.reports.drawing.styles import drawable
from robustcvx.harness.reports.figures import Chart

LABEL_ROOM = 0.046  # of the map's longer side
# Where a label may go, in its own widths from its country's median, nearest first.
NUDGES = [0j, *(size * 1j ** (turn / 3) for size in (0.3, 0.6, 0.9) for turn in range(12))]


def draw_map(axes: Axes, chart: Chart, picture: dict[str, Any]) -> None:
    """A dot a person. Countries are named at their medians where there's room, larger first."""
    colours = _colours(chart)
    points, countries = np.array(picture["points"]), np.array(picture["countries"])
    dots = [colours[name] for name in countries]
    axes.scatter(points[:, 0], points[:, 1], s=4, c=dots, linewidths=0, alpha=0.75)
    low, high = extent(chart)
    room, taken = LABEL_ROOM * (high - low).max(), list[complex]()
    for name in (name for name in colours if name in countries):
        median = complex(*np.median(points[countries == name], axis=0))
        spots = (median + room * nudge for nudge in NUDGES)
        spot = next((s for s in spots if all(abs(s - other) >= room for other in taken)), None)
        if spot is not None:
            taken.append(spot)
            disc = {"boxstyle": "circle,pad=0.1", "fc": "white", "ec": colours[name], "lw": 0.9}
            centred: dict[str, Any] = {"ha": "center", "va": "center_baseline", "clip_on": True}
            axes.text(spot.real, spot.imag, drawable(name), size=5, bbox=disc, **centred)
    xlim, ylim = zip(low, high, strict=True)
    axes.set(xlim=xlim, ylim=ylim, xticks=[], yticks=[], aspect="equal")
    axes.spines[:].set(visible=True, color="0.8")


def extent(chart: Chart) -> tuple[Array, Array]:
    """The corners of the frame that all the chart's maps share, which is never very narrow."""
    points = np.concatenate([picture["points"] for picture in _pictures(chart)])
    low, high = points.min(axis=0), points.max(axis=0)
    half = 0.54 * np.maximum(high - low, 0.7 * (high - low).max() or 1)
    return (low + high) / 2 - half, (low + high) / 2 + half


def _colours(chart: Chart) -> dict[str, Array]:
    """The largest countries come first, and get the colours that are easiest to tell apart."""
    sizes = Counter(country for picture in _pictures(chart) for country in picture["countries"])
    paired, shaded = (matplotlib.colormaps[name](np.arange(20)) for name in ("tab20", "tab20b"))
    palette = np.concatenate([paired[::2], shaded[1::2], paired[1::2], shaded[::2]])
    return {name: palette[i % len(palette)] for i, (name, _) in enumerate(sizes.most_common())}


def _pictures(chart: Chart) -> list[dict[str, Any]]:
    return [outcome.picture or {} for outcome in chart.first_outcomes(chart.whole)]
