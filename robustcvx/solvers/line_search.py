"""A line search that sees slopes but no values, and knows nothing of the units."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from robustcvx.core.arrays import Array

Gradient: TypeAlias = Callable[[Array], Array]
_TRIALS = 120


@dataclass(frozen=True, eq=False)
class Step:
    """A point on the line, `length` directions away, where the loss is about `decrease` lower."""

    x: Array
    gradient: Array
    length: float = 0.0
    decrease: float = 0.0


def line_search(
    gradient: Gradient, here: Step, direction: Array, length: float = 1.0, flat: float = 0.7
) -> Step:
    """A step to where the slope is within `flat` of zero as a share of its first, or past a kink.

    A convex loss rises by at most each interval's length times the slope at its far end, so slopes
    alone prove that a step over a kink went down. The step has length 0 if there is no way down,
    and an infinite decrease if the loss falls without end.
    """
    step = _search(gradient, here, direction, length, flat, is_convex=False)
    if step.decrease == math.inf:  # or it leapt a pole, as 1/x has, and the minimum is before that
        return _search(gradient, here, direction, length, flat, is_convex=True)
    return step


def _search(
    gradient: Gradient, here: Step, direction: Array, length: float, flat: float, *, is_convex: bool
) -> Step:
    """If the loss `is_convex`, a slope steeper than the first lies outside its domain."""
    first = float(here.gradient @ direction)
    low, low_slope, rise = Step(here.x, here.gradient), first, 0.0
    high, high_slope, shrink = math.inf, math.inf, 0.5
    if not -math.inf < first < 0:
        return low
    for _ in range(_TRIALS):
        with np.errstate(all="ignore"):
            x = here.x + length * direction
            found = gradient(x)
            slope = float(found @ direction)
        if not math.isfinite(slope) or (is_convex and slope < first * (1 + 1e-9)):
            slope = math.inf
        width = length - low.length
        step = Step(x, found, length, low.decrease - width * (low_slope + slope) / 2)
        if abs(slope) <= -flat * first or (slope > 0 and rise + width * slope <= 0):
            return step
        if slope < 0:
            low, low_slope, rise = step, slope, rise + width * slope
        elif np.array_equal(x, low.x) or width < 1e-9 * length:
            break
        else:
            high, high_slope = length, slope
        if high == math.inf:
            length *= _growth(low_slope / first)
        elif (
            low.length == 0
        ):  # shrink ever faster, in case the units are far smaller than was guessed
            length, shrink = high * min(max(first / (first - slope), 1e-4), shrink), shrink / 2
        elif high > 10 * low.length:
            length = math.sqrt(high) * math.sqrt(low.length)
        else:
            share = min(max(low_slope / (low_slope - high_slope), 0.2), 0.8)
            length = low.length + share * (high - low.length)
    is_endless = high == math.inf or (is_convex and high_slope == math.inf)
    return Step(here.x, here.gradient, 0.0, math.inf) if is_endless else low


def _growth(remaining: float) -> float:
    """The factor for a step that leaves this share of the slope. Small, to stay in a basin."""
    bend = abs(1 - remaining)
    if bend < 1e-3:
        return 100.0
    return 2.0 if remaining > 1 else min(1 / bend, 10.0)
