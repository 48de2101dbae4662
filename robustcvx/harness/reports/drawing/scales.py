"""Axes' scales, limits and ticks."""

import math
from collections.abc import Iterable
from typing import Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator

from robustcvx.core.arrays import Array
from robustcvx.harness.reports.specs import Scale

MOST_TICKS = 7
LARGEST = 1e100  # an axis that reached much further would overflow


def plottable(values: Iterable[float]) -> Array:
    """With NaN, which leaves a gap, for those that no axis can hold."""
    return np.array([value if abs(value) < LARGEST else math.nan for value in values], float)


def fit_scale(
    axes: Axes, side: Literal["x", "y"], values: Array, reach: Array, scale: Scale
) -> None:
    """From zero, unless small values would be lost. `reach` has the ends of their bands."""
    values, reach = (one[np.isfinite(one)] for one in (values, np.append(values, reach)))
    axis = axes.xaxis if side == "x" else axes.yaxis
    if is_logarithmic(values, scale):
        low = max(reach[reach > 0].min(), values[values > 0].min() / 2, 1 / LARGEST)
        high = max(reach.max(), low)
        margin = max((high / low) ** 0.05, 1.15)
        axes.set(**{f"{side}lim": (low / margin, high * margin), f"{side}scale": "log"})
        log_ticks(axis, low, high)
    else:
        low, high = reach.min(initial=0), reach.max(initial=0)
        margin = 0.05 * (high - low) or 1
        axes.set(**{f"{side}lim": (low - margin * (low < 0), high + margin)})
        axis.set_major_locator(MaxNLocator(6, steps=[1, 2, 2.5, 5, 10]))
    axis.set_major_formatter(FuncFormatter(lambda value, _: number(value)))


def is_logarithmic(values: Array, scale: Scale) -> bool:
    """Whether the finite values get a logarithmic scale."""
    is_spread = len(values) > 0 and 0 < 6 * values.min() < values.max()
    return bool((values > 0).any() and (scale == "log" or (scale == "auto" and is_spread)))


def log_ticks(axis: Axis, low: float, high: float) -> None:
    """A short range has too few powers of ten."""
    if high < 4 * low:
        axis.set_major_locator(MaxNLocator(5))
    elif high < 100 * low:
        axis.set_major_locator(LogLocator(subs=(1, 2, 3, 5, 7) if high < 10 * low else (1, 2, 5)))
    axis.set_minor_locator(NullLocator())


def mark_points(axes: Axes, x: Array, scale: Scale) -> None:
    """Ticks at the sorted points, on a logarithmic axis where that spaces them more evenly."""
    position = x
    if x[0] > 0 and scale != "linear":
        logs = np.log(x)
        is_even = np.diff(logs).max() / np.ptp(logs) <= np.diff(x).max() / np.ptp(x)
        if scale == "log" or (is_even and x[-1] >= 4 * x[0]):
            position = logs
            axes.set_xscale("log")
            axes.minorticks_off()
    ticks = [0]
    for index in range(1, len(x)):
        if position[index] - position[ticks[-1]] >= 0.999 * np.ptp(position) / MOST_TICKS:
            ticks.append(index)
    axes.set_xticks(x[ticks], [number(value) for value in x[ticks]])


def number(value: float) -> str:
    return f"{value:z.6g}".replace("e-0", "e-").replace("e+0", "e").replace("-", "−")
