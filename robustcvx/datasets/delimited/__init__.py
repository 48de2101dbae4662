"""CSV and its relatives, as people save them. Where a file is ambiguous, the reader asks.

The first lines show the layout. Arrow then splits and converts the rest a block at a time, so the
only full copy in memory is the array of numbers.
"""

from functools import partial
from itertools import islice, takewhile
from pathlib import Path

import numpy as np

from robustcvx.core.checks import require_known
from robustcvx.datasets.delimited.delimiter import as_delimiter, find_delimiter
from robustcvx.datasets.delimited.header import Row, find_layout
from robustcvx.datasets.delimited.marks import MarkAudit, as_numbers, find_decimal
from robustcvx.datasets.delimited.sheet import Sheet
from robustcvx.datasets.delimited.text import TextFile, split
from robustcvx.datasets.samples import Dialect
from robustcvx.datasets.tables.arrow import as_matrix
from robustcvx.datasets.tables.table import Table, column_labels, columns_named

HEAD_CHARACTERS = 1 << 16
LEAST_HEAD_LINES = 24
BLOCK_CHARACTERS = 1 << 20
LEAST_BLOCK_ROWS = 200  # each column costs a few calls a block, which a wide table must spread


def read_delimited(path: Path, dialect: Dialect) -> Table:
    """The table in a text file, which may be compressed."""
    require_known("decimal mark", [dialect.decimal or "."], ".,")
    sheet = _find_sheet(TextFile(path, dialect.encoding or "UTF-8"), dialect)
    layout = sheet.layout
    labels = column_labels(layout.headings, layout.width)
    dropped = set(columns_named(dialect.drop, labels))
    names = {at: name for at, name in enumerate(labels) if at not in dropped}
    decimal = dialect.decimal or find_decimal(
        [columns[at] for at in names] for _, columns in sheet.blocks()
    )
    audit = MarkAudit({} if dialect.decimal else names, decimal, sheet.delimiter)
    numbers, starts = bytearray(), []  # unlike an array, a bytearray is made to grow
    for block_lines, columns in sheet.blocks():
        numbers += as_matrix([as_numbers(cells, decimal or ".") for cells in columns]).tobytes()
        starts.append(np.array(block_lines))
        audit.see(block_lines, columns)
    lines, notes = np.concatenate(starts), layout.notes + audit.notes()
    empty = lines[-1] - (layout.header_line or lines[0] - 1) - len(lines)
    if layout.width == 1 and empty:
        notes.append(f"Skipped empty lines ({empty}), which in one column may be missing cells.")
    values = np.frombuffer(numbers).reshape(-1, layout.width)
    worded = np.flatnonzero(np.isnan(values.min(axis=0))).tolist()
    return Table(
        values,
        sheet.cells,
        partial(sheet.copy_rows, lines, worded),
        headings=layout.headings,
        lines=lines,
        notes=notes,
        is_scratch=True,
    )


def _find_sheet(file: TextFile, dialect: Dialect) -> Sheet:
    with file.opened() as text:
        head = text.readlines(HEAD_CHARACTERS)
        head += islice(text, max(0, LEAST_HEAD_LINES - len(head)))
    delimiter = (
        as_delimiter(dialect.delimiter)
        if dialect.delimiter
        else find_delimiter("".join(head), dialect.decimal)
    )
    records = takewhile(lambda record: record[0] <= len(head), file.records(delimiter))
    rows = [
        Row(line, record, list(map(str.strip, split(record, delimiter))))
        for line, record in records
    ]
    layout = find_layout(rows, dialect, delimiter)
    block_rows = BLOCK_CHARACTERS * len(head) // sum(map(len, head))
    return Sheet(file, delimiter, layout, max(block_rows, LEAST_BLOCK_ROWS))
