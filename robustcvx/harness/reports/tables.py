"""A declared table's cells: which there are, in which parts, and along which axes."""

from dataclasses import dataclass

import pandas as pd

from robustcvx.core.errors import InputError
from robustcvx.harness.reports.cases import Run
from robustcvx.harness.reports.fits import exponents
from robustcvx.harness.reports.frames import constant, firsts, groups_of, in_order, varies
from robustcvx.harness.reports.panels import Panel, summarise, with_floors
from robustcvx.harness.reports.references import with_references
from robustcvx.harness.reports.selection import (
    hidden_axes,
    metrics_of,
    moved,
    require_numeric,
    select,
    split,
)
from robustcvx.harness.reports.specs import TableSpec

EXPONENT = "exponent"  # as an axis, it says what each cell is fitted against
ABSCISSA = "the fit's abscissa"


@dataclass(frozen=True)
class Table:
    """A table in numbers. `unmatched` has a message for each reference figure without a cell."""

    spec: TableSpec
    panels: list[Panel]
    unmatched: list[str]


def automatic_tables(run: Run) -> list[TableSpec]:
    """For each block that has results, its methods against all its settings."""
    blocks = run.cases.block.unique().tolist()
    return [TableSpec(name=f"table-{one + 1}", where={"block": one}, time=True) for one in blocks]


def make_table(run: Run, spec: TableSpec) -> Table:
    """Raises an InputError if the spec doesn't fit the run."""
    named = [*spec.rows, *(spec.columns or [])]
    inner = [EXPONENT] * bool(spec.exponent) + ["metric"] * (len(metrics_of(run, spec)) > 1)
    inner = [key for key in inner if key not in named]
    points = select(run, spec, [key for key in named if key != EXPONENT] + spec.exponent)
    if spec.exponent:
        points = pd.concat([_swept(run, spec, points, axis) for axis in spec.exponent])
    elif EXPONENT in named:
        raise InputError('The axis "exponent" needs the key exponent, as in exponent = "d".')
    # Blocks share a part only if the shown axes tell them apart.
    is_pooled = "block" in (spec.worst_over or [])
    is_pooled = is_pooled or not varies(points[["block"]], groups_of(points, named + inner)).any()
    panels, along = [], [ABSCISSA] * bool(spec.exponent)
    for _, group in points.groupby(groups_of(points, [] if is_pooled else ["block"])):
        hidden = hidden_axes(run, spec, group, named + inner)
        rest = []
        if spec.columns is None:
            _, axes = split(run, group, named + inner + along, hidden, along)
            rest = [key for key in in_order(group) if key in axes]
        shown = [*named, *rest, *inner, *along]
        panel = summarise(run, spec, group, shown, split(run, group, shown, hidden, along)[0])
        panels += (_fitted(panel) if spec.exponent else with_floors(run, spec, panel)).parts()
    return Table(spec, *with_references(run, spec, panels))


def _swept(run: Run, spec: TableSpec, points: pd.DataFrame, axis: str) -> pd.DataFrame:
    """The points of the blocks that sweep the axis, which becomes their abscissa."""
    points = points[points[axis].notna()]
    if len(spec.exponent) > 1:  # n is not swept where it only follows d
        points = points.loc[[axis not in one.derived for one in run.cases.setting[points.index]]]
    blocks = [one for _, one in points.groupby("block", sort=False) if one[axis].nunique() > 1]
    if not blocks:
        raise InputError(f"An exponent needs two or more values of {axis} in a block.")
    require_numeric(points, axis)
    return moved(pd.concat(blocks), axis, ABSCISSA).assign(**{EXPONENT: axis}).astype(object)


def _fitted(panel: Panel) -> Panel:
    """A cell for each curve along the abscissa, which is the last shown axis."""
    shown = panel.shown[:-1]
    curves = groups_of(panel.at, shown, panel.cells.part.to_numpy())
    fits = exponents(panel.cells.assign(curve=curves, x=panel.at[ABSCISSA].astype(float)))
    cells = panel.cells.iloc[firsts(curves)].reset_index(drop=True)
    cells = cells.assign(**fits, cases=panel.cells.cases.groupby(curves).sum())
    return Panel(constant(panel.at.drop(columns=ABSCISSA), curves), cells, shown, panel.hidden)
