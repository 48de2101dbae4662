"""CSV and its relatives, as people save them. Where a file is ambiguous, the reader asks.

The first lines show the layout. Arrow then splits and converts the rest a block at a time, so the
only full copy in memory is the array of numbers.
"""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np

from robustcvx.core.arrays import Indices
from robustcvx.datasets.delimited.blocks import read_blocks
from robustcvx.datasets.delimited.copying import copy_rows
from robustcvx.datasets.delimited.marks import MarkAudit
from robustcvx.datasets.delimited.numbers import as_numbers, find_decimal
from robustcvx.datasets.delimited.sheet import Sheet, find_sheet
from robustcvx.datasets.delimited.source import Source
from robustcvx.datasets.samples import Dialect
from robustcvx.datasets.tables.table import Table, column_labels, columns_named


def read_delimited(path: Path, dialect: Dialect) -> Table:
    """The table in a text file, which may be compressed."""
    sheet = find_sheet(Source.of(path, dialect.encoding), dialect)
    labels = column_labels(sheet.headings, sheet.width)
    dropped = set(columns_named(dialect.drop, labels))
    names = {at: name for at, name in enumerate(labels) if at not in dropped}
    decimal = find_decimal(sheet, dialect, names)
    may_group = decimal == "," or sheet.delimiter == ";"
    audit = MarkAudit({} if dialect.decimal else names, decimal, may_group)
    values, lines = np.empty((0, sheet.width)), []
    is_worded = np.zeros(sheet.width, dtype=bool)
    for block in read_blocks(sheet):
        filled = len(values)
        values.resize((filled + len(block.lines), sheet.width), refcheck=False)  # with no copy
        values[filled:] = np.array([as_numbers(cells, decimal) for cells in block.columns]).T
        is_worded |= np.isnan(values[filled:]).any(axis=0)
        lines += block.lines
        audit.see(block)
    starts, notes = np.array(lines), sheet.notes + audit.notes()
    if sheet.width == 1 and (empty := lines[-1] - lines[0] + 1 - len(lines)):
        notes.append(f"Skipped empty lines ({empty}), which in one column may be missing cells.")
    return Table(
        values,
        partial(_cells, sheet),
        partial(copy_rows, sheet, starts, np.flatnonzero(is_worded).tolist()),
        headings=sheet.headings,
        lines=starts,
        notes=notes,
        is_scratch=True,
    )


def _cells(sheet: Sheet, rows: Indices, columns: Sequence[int]) -> list[list[str]]:
    """Text is seldom needed, so it is read again rather than kept."""
    found: list[list[str]] = [[] for _ in columns]
    start = 0
    for block in read_blocks(sheet) if columns else ():
        stop = start + len(block.lines)
        wanted = (rows[(start <= rows) & (rows < stop)] - start).tolist()
        for cells, at in zip(found, columns, strict=True):
            cells += [block.columns[at][row].as_py().strip() for row in wanted]
        if stop > rows[-1]:
            break
        start = stop
    return found
