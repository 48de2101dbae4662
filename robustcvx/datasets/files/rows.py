"""Rows that are not samples: the summaries under a table, and rows with missing cells."""

import re
from collections.abc import Sequence

import numpy as np

from robustcvx.core.arrays import Mask
from robustcvx.core.errors import InputError
from robustcvx.datasets.files.cells import is_number
from robustcvx.datasets.files.table import Table

CELLS_NAMED = 5
SUMMARY = re.compile(r"(?i)((grand |sub)?totals?|sum|mean|average|avg|median|std\.? ?(dev)?)\W*")
# These also name people and states, so they count only next to one of the above.
STATISTIC = re.compile(r"(?i)(n|count|s\.?d|stdev|sem?|var(iance)?|min(imum)?|max(imum)?|\d\d%)\W*")
LAST_ROWS = 12
LEAST_SUMMED_ROWS = 4  # fewer rows than this add up to the next by chance


def sample_rows(table: Table, columns: Sequence[int]) -> tuple[Mask, list[str]]:
    """The rows above any summaries that end a text, and a note on each summary."""
    n = end = table.values.shape[0]
    labels = _last_labels(table) if table.lines is not None else {}
    summaries = [row for row, label in labels.items() if SUMMARY.fullmatch(label)]
    while summaries and (end - 1 in summaries or STATISTIC.fullmatch(labels.get(end - 1, ""))):
        end -= 1
    if end == n and table.lines is not None and _ends_in_sum(table, columns):
        end -= 1
    notes = [
        f"Used {table.place(row)}, labelled {labels[row]!r}. If it is a summary, delete it."
        for row in summaries
        if row < end
    ]
    notes += [
        f"Left out {table.place(row)}, a summary of the rows above it." for row in range(end, n)
    ]
    return np.arange(n) < end, notes


def _last_labels(table: Table) -> dict[int, str]:
    """By row, the last labels in the first column that ends in text, if one names a summary.

    A label that occurs twice names a class, and is passed over.
    """
    n = table.values.shape[0]
    last = np.arange(max(1, n - LAST_ROWS), n)
    column = np.flatnonzero(np.isnan(table.values[-1]))[:1].tolist()
    if not (column and any(map(SUMMARY.fullmatch, table.cells(last, column)[0]))):
        return {}
    (cells,) = table.cells(np.arange(n), column)
    return {row: cells[row] for row in last.tolist() if cells.count(cells[row]) == 1}


def _ends_in_sum(table: Table, columns: Sequence[int]) -> bool:
    above, last = table.values[:-1], table.values[-1]
    filled = [at for at in columns if np.isfinite(last[at])]
    with np.errstate(all="ignore"):
        is_sum = all(
            np.isclose(np.nansum(above[:, at]), last[at], rtol=1e-4, atol=0) for at in filled
        )
    return is_sum and any(np.count_nonzero(above[:, at]) >= LEAST_SUMMED_ROWS for at in filled)


def incomplete_rows(table: Table, columns: Sequence[int], among: Mask) -> tuple[Mask, list[str]]:
    """Which of these rows have a cell that is not a finite number, and the first such cells."""
    gapped = [at for at in columns if table.gaps[at]]
    incomplete = np.zeros_like(among)
    for at in gapped:
        incomplete |= ~np.isfinite(table.column(at)) & among
    rows, firsts = np.flatnonzero(incomplete), []
    for at, cells in zip(gapped, table.cells(rows, gapped), strict=True):
        values = table.column(at)[rows]
        for place in np.flatnonzero(np.isnan(values)):
            _refuse_misspelt_number(table, cells[place], rows[place], at)
        firsts += [
            (rows[i], at, cells[i]) for i in np.flatnonzero(~np.isfinite(values))[:CELLS_NAMED]
        ]
    return incomplete, [
        named_cell(table, cell, row, at) for row, at, cell in sorted(firsts)[:CELLS_NAMED]
    ]


def named_cell(table: Table, cell: str, row: int, at: int) -> str:
    return f"{cell[:40]!r} on {table.place(row)}, column {table.names[at]!r}"


def _refuse_misspelt_number(table: Table, cell: str, row: int, at: int) -> None:
    """Cells such as "(1.5)" or "<0.1" are not missing, and to drop them would bias the rest."""
    if is_number(cell) and table.lines is not None:
        raise InputError(
            f"The decimal mark of {named_cell(table, cell, row, at)} is not the one that the file "
            f"was read with. Write all numbers alike, or check --decimal."
        )
    if any(map(str.isdigit, cell)) and not cell.startswith("#"):  # as in #DIV/0!
        raise InputError(
            f"Can't read {named_cell(table, cell, row, at)} as a number. Store a plain one, empty "
            f"the cell, or --drop the column."
        )
