"""A panel laid out as text, ready for any of the formats."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

from robustcvx.harness.grid import spell
from robustcvx.harness.summary import Cell, Panel

ORACLE_MARK = "†"
FLOOR_LABEL = "floor‡"
ABSENT = "–"


class Figure(NamedTuple):
    """A cell's text: its value, its standard error, and what went wrong. Any may be empty."""

    value: str
    spread: str = ""
    remark: str = ""
    best: bool = False


@dataclass(frozen=True)
class TextColumn:
    heading: list[str]
    figures: list[Figure]


@dataclass(frozen=True)
class TextTable:
    """A row a method, and a column a data setting. The last column is the time."""

    title: str
    note: str
    labels: list[str]
    reference_rows: int  # the last rows, which are not ranked: the oracle and the floor
    columns: list[TextColumn]

    def is_first_reference(self, row: int) -> bool:
        """Whether a rule goes above this row."""
        return 0 < row == len(self.labels) - self.reference_rows

    def split(self, fits: Callable[[Self], bool]) -> list[Self]:
        """As few tables as fit, evenly filled, or else one for each column."""
        for count in range(1, len(self.columns) + 1):
            size = math.ceil(len(self.columns) / count)
            starts = range(0, len(self.columns), size)
            parts = [replace(self, columns=self.columns[start : start + size]) for start in starts]
            if all(map(fits, parts)):
                break
        return parts


def lay_out(panel: Panel) -> TextTable:
    """The panel's table, with each column's best marked."""
    series = panel.series
    columns = [
        TextColumn([spell(*item) for item in setting.items()], _figures(panel, index))
        for index, setting in enumerate(panel.settings)
    ]
    times = [Figure(_rounded(1000 * one.seconds, 1)) for one in series]
    oracle_rows, floor_rows = sum(one.is_oracle for one in series), bool(panel.floors)
    over = f"mean ± standard error of {panel.trials} trials" if panel.trials > 1 else "one trial"
    note = f"{panel.error_name}, {over}; the best is bold. Time is the median."
    if oracle_rows:
        note += f" {ORACLE_MARK} Knows which rows are inliers."
    if scopes := dict.fromkeys(floor.scope for floor in panel.floors.values()):
        note += f" ‡ No method's worst case is lower, for {' or '.join(scopes)}."
    return TextTable(
        title=f"{panel.label}: {panel.shared}" if panel.label else panel.shared,
        note=note,
        labels=[one.label + ORACLE_MARK * one.is_oracle for one in series]
        + [FLOOR_LABEL] * floor_rows,
        reference_rows=oracle_rows + floor_rows,
        columns=[*columns, TextColumn(["time", "(ms)"], times + [Figure(ABSENT)] * floor_rows)],
    )


def _figures(panel: Panel, index: int) -> list[Figure]:
    series = panel.series
    cells = [one.cells[index] for one in series]
    # A mean that leaves out failed trials can't win.
    rivals = [
        cell
        for one, cell in zip(series, cells, strict=True)
        if cell.errors and not cell.setbacks and not one.is_oracle
    ]
    least = min((cell.mean for cell in rivals), default=1.0)
    decimals = _decimals(least)
    winners = [c for c in rivals if _rounded(c.mean, decimals) == _rounded(least, decimals)]
    figures = [_figure(cell, decimals, any(cell is one for one in winners)) for cell in cells]
    if panel.floors:
        floor = panel.floors.get(index)
        figures.append(Figure(_rounded(floor.value, decimals) if floor else ABSENT))
    return figures


def _figure(cell: Cell, decimals: int, best: bool) -> Figure:
    if cell.setbacks and not cell.errors:
        return Figure(", ".join(cell.setbacks))
    return Figure(
        value=_rounded(cell.mean, decimals),
        spread=_rounded(cell.standard_error, decimals) if len(cell.errors) > 1 else "",
        remark=", ".join(f"{count} {status}" for status, count in cell.setbacks.items()),
        best=best,
    )


def _decimals(least: float) -> int:
    """Enough to give the column's least error two or three significant digits."""
    if not 0 < least < math.inf:
        return 3
    return 2 if least >= 1 else min(max(3, 1 - math.floor(math.log10(least))), 6)


def _rounded(value: float, decimals: int) -> str:
    if math.isnan(value):
        return ABSENT
    return f"{value:.2e}" if value >= 1e6 else f"{value:.{decimals}f}"
