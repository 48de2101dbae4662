"""Rows that are not samples: those with missing cells, and a last row of totals."""

from collections.abc import Sequence

import numpy as np

from robustcvx.core.arrays import Mask
from robustcvx.core.errors import InputError
from robustcvx.datasets.tables.cells import is_number
from robustcvx.datasets.tables.table import Table

CELLS_NAMED = 5
SUMMARY_WORDS = frozenset({"total", "totals", "grand total", "sum", "mean", "average"})
LEAST_SUMMED_ROWS = 4  # fewer rows than this add up to the next by chance


def incomplete_rows(table: Table, columns: Sequence[int], among: Mask) -> tuple[Mask, list[str]]:
    """Which of these rows have a cell that is not a finite number, and the first such cells."""
    incomplete = np.zeros_like(among)
    firsts = []
    for at in (at for at in columns if table.gaps[at]):
        is_gap = ~np.isfinite(table.column(at)) & among
        incomplete |= is_gap
        firsts += [(int(row), at) for row in np.flatnonzero(is_gap)[:CELLS_NAMED]]
    gapped = sorted({at for _, at in firsts})
    rows = np.flatnonzero(incomplete)
    cells = dict(zip(gapped, table.cells(rows, gapped), strict=True))
    _refuse_misspelt_numbers(table, rows.tolist(), cells)
    return incomplete, [
        named_cell(table, cells[at][np.searchsorted(rows, row)], row, at)
        for row, at in sorted(firsts)[:CELLS_NAMED]
    ]


def named_cell(table: Table, cell: str, row: int, at: int) -> str:
    return f"{cell[:40]!r} on {table.place(row)}, column {table.names[at]!r}"


def ends_in_summary(table: Table, columns: Sequence[int]) -> bool:
    """Whether a text's last row alone is labelled as a summary, or is the sum of the others."""
    n = table.values.shape[0]
    if table.lines is None or n < 2:
        return False
    return _is_sum(table, columns) or _is_labelled_summary(table)


def _is_sum(table: Table, columns: Sequence[int]) -> bool:
    above, last = table.values[:-1], table.values[-1]
    filled = [at for at in columns if np.isfinite(last[at])]
    for at in filled:
        with np.errstate(all="ignore"):
            if not np.isclose(np.nansum(above[:, at]), last[at], rtol=1e-4, atol=0):
                return False
    return any(np.count_nonzero(above[:, at]) >= LEAST_SUMMED_ROWS for at in filled)


def _is_labelled_summary(table: Table) -> bool:
    worded = np.flatnonzero(np.isnan(table.values[-1]))[:1].tolist()
    for *above, last in table.cells(np.arange(table.values.shape[0]), worded):
        return last.lower().rstrip(":") in SUMMARY_WORDS and last not in above
    return False


def _refuse_misspelt_numbers(table: Table, rows: list[int], cells: dict[int, list[str]]) -> None:
    """Cells such as "(1.5)" or "<0.1" are not missing, and to drop them would bias the rest."""
    for at, column in cells.items():
        for place in np.flatnonzero(np.isnan(table.column(at)[rows])):
            cell = column[place]
            if is_number(cell) and table.lines is not None:
                raise InputError(
                    f"The decimal mark of {named_cell(table, cell, rows[place], at)} is not the "
                    f"one that the file was read with. Write all numbers alike, or check --decimal."
                )
            if any(map(str.isdigit, cell)) and not cell.startswith("#"):  # as in #DIV/0!
                raise InputError(
                    f"Can't read {named_cell(table, cell, rows[place], at)} as a number. Store "
                    f"a plain one, empty the cell, or --drop the column."
                )
