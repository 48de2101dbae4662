"""Which cases a table or a figure shows, and where each lies on its axes.

A point is one metric of one case. A frame of points is a frame of settings whose index is the case.
"""

from collections.abc import Collection, Iterable
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from robustcvx.core.checks import require_known
from robustcvx.core.errors import InputError, unknown_name
from robustcvx.harness.config.grid import listed, spell
from robustcvx.harness.config.schema import worst_over
from robustcvx.harness.reports.cases import Method, Run, Setting, hashable
from robustcvx.harness.reports.frames import (
    Groups,
    firsts,
    groups_of,
    is_text,
    nested,
    varies,
    varying_axes,
)
from robustcvx.harness.reports.specs import Spec

SIZE = "the size needed"  # the column to which the `needed` axis moves; no axis has this name


def metrics_of(run: Run, spec: Spec) -> list[str]:
    return list(dict.fromkeys(spec.metric)) or [run.config.get("figure", "error")]


def settings_of(run: Run, cases: Iterable[int]) -> list[Setting]:
    """Each of the cases' settings, once."""
    return list(pd.unique(run.cases.setting.to_numpy()[list(cases)]))


def on_axis(run: Run, key: str, value: Any) -> Any:
    """A value as the axis has it: a block may be written as its number."""
    is_number = key == "block" and type(value) is int and 0 <= value < len(run.blocks)
    return run.blocks[value] if is_number else hashable(value)


def select(run: Run, spec: Spec, used: list[str]) -> pd.DataFrame:
    """The points that pass the spec's `where`. `used` has the axes that are to be shown.

    Raises:
        InputError: An axis or a value is unknown, or nothing is left.
    """
    used = [*used, *(spec.worst_over or []), *filter(None, [spec.needed])]
    require_known("axis", used, run.axes)
    require_known("axis in where", spec.where, [key for key in run.axes if key != "metric"])
    if twice := [key for key in used if used.count(key) > 1]:
        raise InputError(f"The axis {twice[0]!r} is used twice.")
    if banned := {"method", "metric"} & set(spec.worst_over or []):
        raise InputError(f"There is no worst case over {banned.pop()!r}.")
    methods = run.cases.method
    for key, wanted in reversed(spec.where.items()):
        ranks = _ranks(run, key, [on_axis(run, key, value) for value in listed(wanted)])
        methods = methods[ranks[methods.index].dropna().sort_values(kind="stable").index]
    if spec.minus:
        names = (name for method in run.cases.method.unique() for name in method.names)
        require_known("method in minus", [spec.minus], dict.fromkeys(names))
    is_subtracted = [(spec.excess and m.is_oracle) or spec.minus in m.names for m in methods]
    methods = methods[~np.array(is_subtracted, bool)]
    if methods.empty:
        raise InputError("No trial is left to show. Loosen `where`.")

    options, distinct = [key for key in used if key in run.options], list(methods.unique())
    labels = methods.map({method: _label(method, options, distinct) for method in distinct})
    points = run.settings.loc[methods.index].assign(method=labels).join(run.options[options])
    for key in options:  # a method that lacks an option is at each of its values
        values = list(points[key].dropna().unique()) or [None]
        points[key] = [values if one is None else [one] for one in points[key]]
        points = points.explode(key)
    points = pd.concat([points.assign(metric=metric) for metric in metrics_of(run, spec)])
    written = _as_written(settings_of(run, methods.index), list(run.settings.columns))
    points = points[[*written, "method", *options, "metric"]].astype(object)
    return _along(points, spec.needed) if spec.needed else points


def hidden_axes(run: Run, spec: Spec, points: pd.DataFrame, shown: list[str]) -> list[str]:
    """The axes that the worst case is over: the spec's, or else those of the points' blocks."""
    if spec.worst_over is not None:
        return spec.worst_over
    blocks = pd.unique(run.cases.block.to_numpy()[points.index])
    names = (name for block in blocks for name in worst_over(run.config["data"][block]))
    pinned = [key for key, values in spec.where.items() if len(listed(values)) == 1]
    return [name for name in dict.fromkeys(names) if name not in [*shown, *pinned, spec.needed]]


def split(
    run: Run, points: pd.DataFrame, shown: list[str], hidden: list[str], along: Collection[str] = ()
) -> tuple[Groups, set[str]]:
    """Parts in each of which the shown and hidden axes tell all points apart.

    Each step splits every part by one more axis. An axis that is a function of the others splits
    nothing, unless it is text, such as the attack, and would change `along` a curve or within a
    worst case. Text goes first, then axes that aren't derived, then those with the fewest values.

    Returns:
        Each point's part, and the axes that it took to split them.
    """
    taken = {*shown, *hidden}
    if "attack" in hidden:
        taken |= {key for one in settings_of(run, points.index) for key in one.attack_options}
    parts, used = np.zeros(len(points), np.intp), set[str]()
    free = points[[key for key in varying_axes(points) if key not in {*taken, SIZE}]]
    if free.empty:
        return parts, used
    fixed = [key for key in shown if key not in along] + ["block"] * ("block" in taken)
    by_fixed, by_taken = groups_of(points, fixed), groups_of(points, taken & set(points.columns))
    codes = np.column_stack([pd.factorize(free[key])[0] for key in free])  # -1 for None
    rows, has_text = np.arange(len(points)), free.map(lambda value: isinstance(value, str))
    settings = run.cases.setting.to_numpy()[points.index]

    def varies_among(alike: Groups) -> Any:
        groups = nested([parts, alike])
        return pd.DataFrame(varies(free, groups)).groupby(parts[firsts(groups)]).any().to_numpy()

    while True:
        is_kind = varies_among(by_fixed) & has_text.groupby(parts).any().to_numpy()
        is_free = is_kind | varies_among(by_taken)
        if not is_free.any():
            return parts, used
        is_derived = [[key in one.derived for key in free] for one in settings[firsts(parts)]]
        counts = pd.DataFrame(codes).groupby(parts).nunique()
        starts = pd.DataFrame(np.where(codes < 0, len(rows), rows[:, None])).groupby(parts).min()
        choice = np.lexsort(np.array([starts, counts, is_derived, ~is_free, ~is_kind]))[:, 0]
        is_split = is_free.any(axis=1)
        used.update(free.columns[choice[is_split]])
        values = pd.DataFrame({"code": codes[rows, choice[parts]] * is_split[parts]})
        parts = nested([parts, groups_of(values, ["code"], parts)])


def require_numeric(points: pd.DataFrame, axis: str, purpose: str = "An exponent") -> None:
    if is_text(points[axis]):
        raise InputError(f"{purpose} needs an axis of numbers, and {axis} is not one.")


def changing(at: pd.DataFrame) -> list[str]:
    """The axes that vary, but for those that only tell methods a setting, as `given.k` does."""
    own = {f"given.{key}": key for key in at.columns}
    return [key for key in varying_axes(at) if not (key in own and at[key].equals(at[own[key]]))]


def moved(points: pd.DataFrame, axis: str, column: str) -> pd.DataFrame:
    """The points that have the axis, with its values in this column instead."""
    having = points[points[axis].notna()]
    return having.assign(**{column: having[axis], axis: None})


def _along(points: pd.DataFrame, axis: str) -> pd.DataFrame:
    """The points of the blocks that sweep the axis. A cell then has all its sizes."""
    require_numeric(points, axis, "The key needed")
    points = moved(points, axis, SIZE)
    blocks = points.block[points.drop(columns=SIZE).duplicated()]
    if blocks.empty:
        raise InputError(
            f"The key needed takes two or more values of {axis} in a block, "
            "with no other setting that changes along with it."
        )
    return points[points.block.isin(blocks)]


def _ranks(run: Run, key: str, values: list[Any]) -> "pd.Series[float]":
    """Each case's place among the values, or NaN. One that lacks the option `key` comes last."""
    if key == "method":
        own = pd.DataFrame([method.names for method in run.cases.method], dtype=object)
    else:
        own = (run.options if key in run.options else run.settings)[[key]]
    valid = [one for one in dict.fromkeys(own.to_numpy().flat) if one is not None]
    for value in values:
        if value not in valid and not run.unplaced.any():  # a run may not have got to it yet
            raise unknown_name(f"{key} in where", value, map(str, valid))
    order = values + [None] * (key in run.options)
    return own.map(lambda one: order.index(one) if one in order else np.nan).min(axis=1)


def _as_written(settings: list[Setting], others: list[str]) -> list[str]:
    """The settings' axes, each after the one that it follows in its setting, then the others."""
    axes = ["block"]
    for keys in dict.fromkeys(tuple(setting.axes) for setting in settings):
        for before, key in pairwise(keys):
            if key not in axes:
                axes.insert(axes.index(before) + 1, key)
    return list(dict.fromkeys(axes + others))


def _label(method: Method, axes: list[str], methods: list[Method]) -> str:
    """Without the options that are shown as axes, and the rest too if those tell it apart."""
    if not set(axes) & set(method.details):
        return method.label
    places = [tuple(map(one.options.get, axes)) for one in methods if one.family == method.family]
    left = [key for key in method.details if key in method.options and key not in axes]
    details = ", ".join(spell(key.removeprefix("method."), method.options[key]) for key in left)
    is_needed = details and len(set(places)) < len(places)
    return f"{method.family} ({details})" if is_needed else method.family
