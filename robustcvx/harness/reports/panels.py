"""Points summed up into cells, and cells gathered into the parts of a table or a figure."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from robustcvx.datasets import DEFAULT_MODEL
from robustcvx.harness.reports.cases import Run
from robustcvx.harness.reports.columns import OUTCOME_METRICS
from robustcvx.harness.reports.fits import sizes_needed
from robustcvx.harness.reports.frames import (
    Groups,
    common,
    constant,
    firsts,
    groups_of,
)
from robustcvx.harness.reports.selection import SIZE, hidden_axes, split
from robustcvx.harness.reports.specs import Spec
from robustcvx.harness.reports.summary import BLANK, summed_up

ORACLE_MARK = "†"
FLOOR_LABEL = "floor‡"
OURS, PUBLISHED = ["method", "oracle"], ["stored", "rerun"]
ROLES = [*OURS, "floor", *PUBLISHED]  # in the order that they are listed


@dataclass(frozen=True)
class Panel:
    """Cells that the `shown` axes tell apart. Each is the worst case over the `hidden` axes.

    A cell is one number of a table, or one point of a figure. It is a row of both frames.

    Attributes:
        at: Its value on each axis that has only one in it.
        cells: The columns of a summary, and these:
            part: Which part of the table, or which panel of the figure, it is in.
            method, label: The method's name, alone and as a row or a curve shows it.
            role: One of ROLES. Only a "method" is ranked.
            cases: What it sums up: several if it is a worst case or a fit.
            source: What a floor holds for, or whose a reference figure is.
            is_beside: Whether it is a reference figure that goes in one of our cells.
    """

    at: pd.DataFrame
    cells: pd.DataFrame
    shown: list[str]
    hidden: list[str]

    def __getitem__(self, rows: Any) -> Self:
        """The cells at these positions, or where this mask is true."""
        rows = np.asarray(rows)
        return replace(self, at=self.at.iloc[rows], cells=self.cells.iloc[rows])

    def by(self, groups: Any) -> list[Self]:
        """A panel a group, in the order of their numbers."""
        return [self[rows] for rows in self.cells.groupby(np.asarray(groups)).indices.values()]

    def parts(self) -> list[Self]:
        return self.by(self.cells.part) if self.cells.part.any() else [self]

    @property
    def others(self) -> list[str]:
        """The shown axes but the method."""
        return [key for key in self.shown if key != "method"]

    @cached_property
    def ours(self) -> Self:
        """Without floors and reference figures."""
        are_ours = self.cells.role.isin(OURS)
        return self if are_ours.all() else self[are_ours]

    @cached_property
    def settings(self) -> list[dict[str, Any]]:
        """The rows of `at`."""
        axes = list(self.at.columns)
        return [dict(zip(axes, row, strict=True)) for row in self.at.to_numpy()]

    @cached_property
    def shared(self) -> dict[str, Any]:
        """The settings that don't vary."""
        return {key: one for key, one in common(self.ours.settings).items() if one is not None}

    def with_figures(self, rows: Sequence[int], method: Any, **columns: Any) -> "Panel":
        """With more cells, which have no trials, at the settings of those in these positions."""
        added = self[rows]
        blank: dict[str, Any] = BLANK | {
            "setbacks": [Counter()] * len(rows),
            "cases": [[]] * len(rows),
        }
        cells = added.cells.assign(**blank | columns, method=method)
        return joined([self, replace(added, at=added.at.assign(method=method), cells=cells)])


def joined(panels: Sequence[Panel]) -> Panel:
    """The cells of all the panels, and all their hidden axes."""
    at = pd.concat([panel.at for panel in panels], ignore_index=True).astype(object)
    cells = pd.concat([panel.cells for panel in panels], ignore_index=True)
    hidden = dict.fromkeys(key for panel in panels for key in panel.hidden)
    return Panel(at, cells, panels[0].shown, list(hidden))


def summarise(
    run: Run, spec: Spec, points: pd.DataFrame, shown: list[str], parts: Groups | None = None
) -> Panel:
    """The points summed up, by default in as many parts as it takes to average only trials."""
    hidden = hidden_axes(run, spec, points, shown)
    if parts is None:
        parts, _ = split(run, points, shown, hidden)
    groups = groups_of(points, shown, parts)
    if spec.needed:
        sizes = groups_of(points, [SIZE], groups)
        starts, curves = firsts(sizes), summed_up(run, spec, points, sizes)
        curves = curves.assign(curve=groups[starts], x=points[SIZE].to_numpy(float)[starts])
        cells, points = sizes_needed(spec, curves), points.drop(columns=SIZE)
    else:
        cells = summed_up(run, spec, points, groups)
    at, cases = constant(points, groups), pd.Series(points.index).groupby(groups)
    is_oracle = run.cases.method[cases.first()].map(lambda method: method.is_oracle).to_numpy()
    cells = cells.reset_index(drop=True).assign(
        part=parts[firsts(groups)],
        method=at.method,
        label=at.method + np.where(is_oracle, ORACLE_MARK, ""),
        role=np.where(is_oracle, "oracle", "method"),
        cases=cases.agg(list),
        source="",
        is_beside=False,
    )
    return Panel(at, cells, shown, hidden)


def with_floors(run: Run, spec: Spec, panel: Panel) -> Panel:
    """With the information-theoretic floor, as one more method, where one applies."""
    is_plain = not (spec.excess or spec.minus) and spec.target is None
    if run.task.floor is None or not is_plain or "method" not in panel.shown:
        return panel
    places = firsts(groups_of(panel.at, panel.others, panel.cells.part.to_numpy()))
    cases, settings = panel.cells.cases.to_numpy(), run.cases.setting.to_numpy()
    floors = {
        row: floor
        for row in places[panel.at.metric.to_numpy()[places] == "error"]
        if (
            floor := run.task.floor(
                [s.written for s in settings[cases[row]]], "attack" in panel.hidden
            )
        )
    }
    if not floors:
        return panel
    values, scopes = zip(*((floor.value, floor.scope) for floor in floors.values()), strict=True)
    return panel.with_figures(
        list(floors), FLOOR_LABEL, label=FLOOR_LABEL, role="floor", value=values, source=scopes
    )


def cases_of(cells: pd.DataFrame) -> list[int]:
    return [case for cases in cells.cases for case in cases]


def unplaced(run: Run, cells: pd.DataFrame) -> int:
    """How many trials of the cells' blocks are at settings that have no record yet."""
    return int(run.unplaced[np.unique(run.cases.block.to_numpy()[cases_of(cells)])].sum())


def median_seconds(run: Run, cells: pd.DataFrame, groups: Groups) -> "pd.Series[float]":
    """By group of cells, the median time of all the trials that ended well."""
    cases = pd.Series(cells.cases.to_numpy(), groups).explode().dropna().astype(int)
    times = cases.to_frame("case").join(run.metrics.seconds.set_axis(run.trials.case), on="case")
    return times.seconds.groupby(level=0).median().reindex(np.unique(groups))


def differs(cells: pd.DataFrame) -> "pd.Series[bool]":
    """Whether a difference's interval excludes zero, with no trial left out."""
    return ~cells.setbacks.astype(bool) & ((cells.lower > 0) | (cells.upper < 0))


def metric_name(run: Run, spec: Spec, metric: str, hidden: Iterable[str] = ()) -> str:
    """What a note or a figure's axis calls the metric."""
    name = run.task.error_name if metric == "error" else OUTCOME_METRICS.get(metric, metric)
    name = spec.label or spec.labels.get(metric, name) + " minus the oracle's" * spec.excess
    if spec.target is not None and not spec.label:
        name += f" {'≥' if spec.best == 'highest' else '≤'} {spec.target:.12g}"
        if spec.needed:
            how = f" with chance {spec.chance:.12g}" * (spec.statistic == "success")
            name = f"{spec.name_of(spec.needed)} needed for {name}{how}"
        else:
            name = f"Chance of {name}"
    worst = " and ".join(map(spec.name_of, hidden))
    less = f", minus that of {spec.minus}" * bool(spec.minus)
    return name + f", worst over {worst}" * bool(worst) + less


def in_words(run: Run, spec: Spec, settings: dict[str, Any]) -> str:
    """Settings as a title has them: the block, and then the rest."""
    block = settings.get("block", "")
    is_named = block and (len(run.blocks) > 1 or run.is_labelled(block))
    given = {key for table in run.config["data"] for key in _given_keys(table)} - {*spec.labels}
    rest = ", ".join(
        str(value) if key == "method" else "given " * (key in given) + spec.spell(key, value)
        for key, value in settings.items()
        if key not in ("block", "metric") and (key, value) != ("contamination", DEFAULT_MODEL)
    )
    return ": ".join(filter(None, [block if is_named else "", rest]))


def _given_keys(block: dict[str, Any]) -> list[str]:
    """Those whose names don't say so already."""
    given = block.get("given", {})
    tables = given if isinstance(given, list) else [given]
    return [key for table in tables for key in table if key not in block]
