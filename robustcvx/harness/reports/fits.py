"""One summary for each curve of summaries: its exponent, or the size at which it meets a target.

Both leave out points with setbacks, as a mean of only the trials that ended well is biased.
"""

from collections import Counter

import numpy as np
import pandas as pd

from robustcvx.harness.reports.specs import Spec
from robustcvx.harness.reports.summary import BLANK


def exponents(points: pd.DataFrame) -> pd.DataFrame:
    """The least-squares slope in log-log axes, with its standard error from the residuals.

    `points` has summaries, with the columns `curve` and `x`.
    """
    is_usable = ~points.setbacks.astype(bool) & (points.relation == "") & (points.x > 0)
    is_usable &= points.value.between(0, np.inf, inclusive="neither")
    logs = points[["x", "value"]].where(is_usable, axis=0).apply(np.log)
    centred = logs - logs.groupby(points.curve).transform("mean")
    x, y = centred.x, centred.value
    width, count = (x * x).groupby(points.curve).sum(), is_usable.groupby(points.curve).sum()
    slope = (x * y).groupby(points.curve).sum() / width
    residual = ((y - points.curve.map(slope) * x) ** 2).groupby(points.curve).sum()
    error = (residual / width / (count - 2)).where(count > 2) ** 0.5
    return _summaries(points, count.where(count > 1, 0), value=slope, error=error)


def sizes_needed(spec: Spec, points: pd.DataFrame) -> pd.DataFrame:
    """The least x from which each curve meets the target at every larger x of the grid.

    Its interval runs between the crossings of the two ends of the points' intervals. `points` has
    summaries, with the columns `curve` and `x`.
    """
    usable = points[~points.setbacks.astype(bool) & points.value.notna()].sort_values("x")
    grid = usable.groupby("curve").agg(
        least=("x", "min"), most=("x", "max"), points=("x", "size"), intervals=("lower", "count")
    )
    found = pd.DataFrame({key: _crossing(spec, usable, key) for key in ("value", "lower", "upper")})
    # Beyond the grid, all that is known is that an end lies outside it.
    lower = found.min(axis=1).clip(grid.least.clip(upper=0), grid.most)
    upper = found.max(axis=1).clip(lower=grid.least)
    has_interval = grid.intervals == grid.points
    return _summaries(
        points,
        grid.points,
        value=found.value.clip(grid.least, grid.most),
        lower=lower.where(has_interval),
        upper=upper.where(has_interval),
        relation=found.value.map({-np.inf: "≤", np.inf: ">"}).astype(object),
    )


def _crossing(spec: Spec, points: pd.DataFrame, column: str) -> "pd.Series[float]":
    """By curve: -inf if every point meets the target, and inf if the last one misses it."""
    is_chance = spec.statistic == "success"
    goal = spec.chance if is_chance else spec.target or 0.0
    following = points.groupby("curve")[["x", column]].shift(-1)
    steps = points.assign(next_x=following.x, before=points[column], after=following[column])
    last = steps[spec.sign * steps.before > spec.sign * goal].groupby("curve").last(skipna=False)
    heights = last[["before", "after"]].assign(goal=goal)
    if not is_chance:  # then a power law is interpolated exactly
        is_positive = (heights > 0).all(axis=1)
        heights.loc[is_positive] = np.log(heights[is_positive])
    share = ((heights.goal - heights.before) / (heights.after - heights.before)).fillna(1)
    geometric = last.x * (last.next_x / last.x) ** share
    crossing = geometric.where(last.x > 0, last.x + share * (last.next_x - last.x))
    return crossing.fillna(np.inf).reindex(np.unique(points.curve), fill_value=-np.inf)


def _summaries(points: pd.DataFrame, count: "pd.Series[int]", **found: "pd.Series") -> pd.DataFrame:
    """A curve that has no fit gets its points' setbacks."""
    causes = points.groupby("curve").setbacks.agg(list)
    fits = pd.DataFrame(BLANK | found, causes.index)
    fits["relation"] = fits.relation.where(fits.relation.notna(), "")
    fits["count"] = count.reindex(causes.index, fill_value=0)
    setbacks = [
        +Counter({f"of {len(own)} points left out": len(own) - used})
        if used
        else sum(own, Counter())
        for own, used in zip(causes, fits["count"], strict=True)
    ]
    return fits.assign(setbacks=pd.Series(setbacks, fits.index))
