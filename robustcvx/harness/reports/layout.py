"""Pivoting a table's cells into rows and columns, and naming those."""

from dataclasses import replace
from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd

from robustcvx.harness.reports.cases import Run
from robustcvx.harness.reports.columns import OUTCOME_METRICS
from robustcvx.harness.reports.frames import (
    Groups,
    common,
    constant,
    firsts,
    groups_of,
    nested,
    varying_within,
)
from robustcvx.harness.reports.grids import Grid, TextTable
from robustcvx.harness.reports.notes import table_note
from robustcvx.harness.reports.numbers import ABSENT, Entry, enough_decimals, entry
from robustcvx.harness.reports.panels import (
    PUBLISHED,
    ROLES,
    Panel,
    differs,
    in_words,
    median_seconds,
    unplaced,
)
from robustcvx.harness.reports.selection import changing
from robustcvx.harness.reports.specs import TableSpec
from robustcvx.harness.reports.summary import BLANK
from robustcvx.harness.reports.tables import EXPONENT, Table


def lay_out(run: Run, table: Table) -> TextTable:
    """The table's text, with the best of each comparison marked."""
    shared = common([panel.shared for panel in table.panels])
    grids = [_grid(run, table.spec, panel, shared) for panel in table.panels]
    shared.pop(EXPONENT, None)
    return TextTable(table.spec, in_words(run, table.spec, shared), table_note(run, table), grids)


def _grid(run: Run, spec: TableSpec, panel: Panel, stated: dict[str, Any]) -> Grid:
    title = {k: v for k, v in panel.shared.items() if k not in stated and k not in panel.shown}
    entries = _entries(run, spec, panel)
    if spec.references:
        entries, panel = entries[~panel.cells.is_beside], panel[~panel.cells.is_beside]
    across = [key for key in panel.shown if key not in spec.rows]
    rows, columns = _lines(panel, spec.rows), _lines(panel, across)
    column_keys = _named_axes(run, across, panel, columns, panel.shown)
    row_keys = _named_axes(run, spec.rows, panel, rows, panel.shown + column_keys)

    entries.index = pd.MultiIndex.from_arrays([rows, columns])
    absent: Any = Entry()
    pivoted = entries[~entries.index.duplicated()].unstack(fill_value=absent)
    named = [
        at | {"method": name} for at, name in zip(panel.settings, panel.cells.label, strict=True)
    ]
    headings = [_headings(spec, column_keys, named[cell]) for cell in firsts(columns)]
    if spec.time:
        times = 1000 * median_seconds(run, panel.cells, rows)
        pivoted[len(headings)] = times.map(
            lambda time: entry(SimpleNamespace(**BLANK, value=time, setbacks={}), 1)
        )
        headings.append(("time (ms)",))
    labels = [[_label(spec, key, named[cell][key]) for key in row_keys] for cell in firsts(rows)]
    roles = panel.cells.role.to_numpy()[firsts(rows)]
    pivoted.index = pd.MultiIndex.from_arrays(
        [_sections(row_keys, labels, roles), *zip(*labels, strict=True)],
        names=[None, *map(spec.name_of, row_keys)],
    )
    pivoted.columns = pd.Index(headings, tupleize_cols=False)
    return Grid(in_words(run, spec, title), pivoted)


def _entries(run: Run, spec: TableSpec, panel: Panel) -> "pd.Series[Any]":
    """Each cell's text. A metric's cells are rounded alike."""
    cells, metrics = panel.cells, panel.at.metric
    is_published, is_fixed = cells.role.isin(PUBLISHED), spec.decimals is not None
    decimals = {
        metric: 2 if spec.exponent else enough_decimals(values, spec)
        for metric, values in cells.value[~is_published].groupby(metrics)
    }
    entries = [
        Entry(f"{cell.value:.12g}")  # the digits that its source gave, as far as a number can tell
        if cell.role in PUBLISHED
        else entry(cell, decimals[metric] if spec.decimals is None else spec.decimals, is_fixed)
        for cell, metric in zip(cells.itertuples(), metrics, strict=True)
    ]
    for row in np.flatnonzero(_is_best(run, spec, panel, [one.value for one in entries])):
        entries[row] = replace(entries[row], best=True)
    for row in np.flatnonzero(cells.is_beside):
        own = panel.settings.index(panel.settings[row])
        beside = f"{entries[own].beside} [{cells.role.iloc[row]} {entries[row].value}]"
        entries[own] = replace(entries[own], beside=beside.strip())
    return pd.Series(entries, cells.index)


def _is_best(run: Run, spec: TableSpec, panel: Panel, texts: list[str]) -> Any:
    """Whether each cell rounds to the best of those that have its data and metric."""
    cells = panel.cells.assign(text=texts)
    is_method = cells.role == "method"
    is_open = panel.hidden and unplaced(run, cells)  # the worst case may be yet to come
    if spec.best == "none" or spec.exponent or is_open:
        return False
    if spec.minus:  # the least difference may still be a loss
        return is_method & differs(cells)
    of_data = [key for key in panel.shown if key == EXPONENT or key in run.settings]
    contests = groups_of(panel.at, ["metric", *of_data])
    # A mean that leaves out unfinished trials can't win.
    is_ranked = is_method & ~cells.setbacks.astype(bool) & (cells.relation != ">")
    scores = (cells.value * (1 if spec.needed else spec.sign)).where(is_ranked)
    is_least = scores == scores.groupby(contests).transform("min")
    best = cells.text.where(is_least).groupby(contests).transform("first")
    return (
        scores.notna() & (cells.text == best) & (is_method.groupby(contests).transform("sum") > 1)
    )


def _lines(panel: Panel, axes: list[str]) -> Groups:
    """Each cell's row or column: nested as the axes are, with our methods before the rest."""
    at, levels = panel.at.assign(method=panel.cells.label), [np.zeros(len(panel.at), np.intp)]
    for key in axes:
        roles = [np.array([ROLES.index(role) for role in panel.cells.role])] * (key == "method")
        levels += [*roles, groups_of(at, [key], levels[-1])]
    return nested(levels)


def _named_axes(
    run: Run, axes: list[str], panel: Panel, lines: Groups, taken: list[str]
) -> list[str]:
    """The axes, and the settings that change from line to line but never within one."""
    at = panel.ours.at
    lines = lines[: len(at)]  # our cells come first
    fixed = constant(at, lines)
    keys = set(changing(fixed)) - varying_within(at, lines) - set(taken)
    dependents = [key for key in run.settings.columns if key in keys]
    blocks = []
    if "block" in dependents + axes and all(map(run.is_labelled, fixed.block)):
        # A label stands for the settings that are fixed in its block.
        swept = varying_within(fixed, groups_of(fixed, ["block"]))
        blocks = ["block"] * ("block" in dependents)
        dependents = [key for key in dependents if key in swept]
    kinds = [key for key in dependents if key in ("inliers", "attack")]
    sizes = [key for key in dependents if key not in ("block", *kinds)]
    inner = [key for key in axes[1:] if key in ("method", "metric")]
    return blocks + kinds + [key for key in axes if key not in inner] + sizes + inner


def _sections(keys: list[str], labels: list[list[str]], roles: Any) -> Any:
    """A rule stands between groups of rows, or if there are none, below the ranked methods."""
    outer = np.array([one[0] for one in labels], object)
    if len(set(outer)) < len(outer):
        rules = outer[1:] != outer[:-1]
    else:
        rules = (keys[0] == "method") & (roles[:-1] == "method") & (roles[1:] != "method")
    return np.cumsum([False, *rules])


def _label(spec: TableSpec, key: str, value: Any) -> str:
    """A value alone, as it stands under its axis's name."""
    if key == "metric":
        name = OUTCOME_METRICS.get(value, "").lower().replace("mb", "MB")
        return spec.labels.get(value, name or str(value))
    return f"{value:.12g}" if isinstance(value, float) else str(ABSENT if value is None else value)


def _headings(spec: TableSpec, keys: list[str], at: dict[str, Any]) -> tuple[str, ...]:
    """A column's values, each with its axis's name if it needs that; or else its metric."""

    def heading(key: str) -> str:
        if key == EXPONENT:
            return f"exponent in {spec.name_of(at[key])}"
        is_name = key in ("method", "metric", "block")
        return _label(spec, key, at[key]) if is_name else spec.spell(key, at[key])

    texts = [text for key in keys if at[key] is not None and (text := heading(key))]
    return tuple(texts or [spec.label or heading("metric")])
