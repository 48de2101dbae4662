"""CSV and its relatives, as people save them. Where a file is ambiguous, the reader asks.

The first lines show the layout. Arrow then splits and converts the rest a block at a time, so the
only full copy in memory is the array of numbers.
"""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice, takewhile
from pathlib import Path
from typing import Any

import numpy as np

from robustcvx.core.arrays import Indices, Mask
from robustcvx.core.checks import require_known
from robustcvx.datasets.files.arrow import as_matrix, text_output
from robustcvx.datasets.files.delimiter import as_delimiter, find_delimiter
from robustcvx.datasets.files.header import Row, find_layout
from robustcvx.datasets.files.marks import MarkAudit, as_numbers, find_decimal
from robustcvx.datasets.files.samples import Dialect
from robustcvx.datasets.files.table import Table, column_labels, columns_named
from robustcvx.datasets.files.text import (
    BYTE_ORDER_MARK,
    TextFile,
    split,
    split_columns,
    without_formulas,
)

HEAD_CHARACTERS = 1 << 16
LEAST_HEAD_LINES = 24
BLOCK_CHARACTERS = 1 << 20
LEAST_BLOCK_ROWS = 200  # each column costs a few calls a block, which a wide table must spread


def read_delimited(path: Path, dialect: Dialect) -> Table:
    """The table in a text file, which may be compressed."""
    require_known("decimal mark", [dialect.decimal or "."], ".,")
    sheet = _Sheet(TextFile(path, dialect.encoding or "UTF-8"), dialect)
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
    has_text = np.flatnonzero(np.isnan(values.min(axis=0))).tolist()
    cells, copy_rows = partial(sheet.cells, lines), partial(sheet.copy_rows, lines, has_text)
    return Table(values, cells, copy_rows, layout.headings, lines, notes=notes, is_scratch=True)


class _Sheet:
    """The table in a text: its layout, its cells a block at a time, and copies of its rows."""

    def __init__(self, file: TextFile, dialect: Dialect) -> None:
        with file.opened() as text:
            head = text.readlines(HEAD_CHARACTERS)
            head += islice(text, max(0, LEAST_HEAD_LINES - len(head)))
        if dialect.delimiter:
            delimiter = as_delimiter(dialect.delimiter)
        else:
            delimiter = find_delimiter("".join(head), dialect.decimal)
        first = takewhile(lambda record: record[0] <= len(head), file.records(delimiter))
        rows = [Row(line, record, split(record, delimiter)) for line, record in first]
        self.file, self.delimiter = file, delimiter
        self.layout = find_layout(rows, dialect, delimiter)
        self.block_rows = max(BLOCK_CHARACTERS * len(head) // sum(map(len, head)), LEAST_BLOCK_ROWS)

    def blocks(self, lines: Indices | None = None) -> Iterator[tuple[Sequence[int], list[Any]]]:
        """The rows on these lines, or all rows, as blocks of (lines, Arrow columns of text)."""
        records = self.file.records(self.delimiter, self.layout.first_line)
        if lines is not None:
            wanted = set(lines.tolist())
            records = islice((record for record in records if record[0] in wanted), len(wanted))
        while block := dict(islice(records, self.block_rows)):
            yield list(block), split_columns(block, self.delimiter, self.layout.width)

    def cells(self, lines: Indices, rows: Indices, columns: Sequence[int]) -> list[list[str]]:
        """Text is seldom needed, so it is read again rather than kept."""
        found: list[list[str]] = [[] for _ in columns]
        for _, block in self.blocks(lines[rows]) if columns else ():
            for cells, at in zip(found, columns, strict=True):
                cells += map(str.strip, block[at].to_pylist())
        return found

    def copy_rows(self, lines: Indices, has_text: list[int], output: Path, kept: Mask) -> None:
        """Write the header and the kept rows, given each row's line and the columns with text."""
        wanted = set(lines[kept].tolist())
        with self.file.opened() as text, text_output(output, self.file.encoding) as copy:
            if text.read(1) == BYTE_ORDER_MARK:  # without it Excel garbles accents
                copy.write(BYTE_ORDER_MARK)
            for line, record in self.file.records(self.delimiter):
                if line == self.layout.header_line:
                    copy.write(without_formulas(record, self.delimiter))
                elif line in wanted:
                    copy.write(without_formulas(record, self.delimiter, has_text))
