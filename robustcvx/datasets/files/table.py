"""What each format's reader returns."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from robustcvx.core.arrays import Array, Indices, Mask
from robustcvx.core.checks import is_sparse
from robustcvx.core.errors import InputError, unknown_name
from robustcvx.core.moments import row_blocks

SAMPLED_ROWS = 50


@dataclass(frozen=True, eq=False)
class Table:
    """Every cell of a file, before any row or column is left out.

    Attributes:
        values: Shape (n, width), dense or CSR, with NaN where a cell is not a number.
        cells: Given rising rows and some columns, the text of each column in those rows.
        copy_rows: Writes the rows under a mask to a file of the same format.
        headings: The columns' names, if the file has them.
        lines: Each row's line, if the file is text.
        saved_index: The columns that the file itself declares to be an index.
        target: A table of one column, if y is stored apart from the rest.
        notes: What the reader skipped or chose.
        is_scratch: Whether `values` may be overwritten once the samples are chosen.
    """

    values: Any
    cells: Callable[[Indices, Sequence[int]], list[list[str]]]
    copy_rows: Callable[[Path, Mask], None]
    headings: list[str] | None = None
    lines: Indices | None = None
    saved_index: Sequence[int] = ()
    target: "Table | None" = None
    notes: Sequence[str] = ()
    is_scratch: bool = False

    @cached_property
    def names(self) -> list[str]:
        return column_labels(self.headings, self.values.shape[1])

    @cached_property
    def gaps(self) -> Indices:
        """How many cells of each column are not finite numbers."""
        n, width = self.values.shape
        if is_sparse(self.values):
            return np.bincount(self.values.indices[~np.isfinite(self.values.data)], minlength=width)
        finite = sum(np.isfinite(self.values[rows]).sum(axis=0) for rows in row_blocks(n, width))
        return np.asarray(n - finite)

    def column(self, index: int) -> Array:
        """One column's values."""
        found = self.values[:, [index]]
        return np.asarray(found.toarray() if is_sparse(found) else found, dtype=float)[:, 0]

    def first_cells(self, columns: Sequence[int]) -> list[list[str]]:
        """The text of these columns in the first `SAMPLED_ROWS` rows."""
        return self.cells(np.arange(min(SAMPLED_ROWS, self.values.shape[0])), columns)

    def place(self, row: int) -> str:
        """Where a user finds this row."""
        return f"row {row} (from 0)" if self.lines is None else f"line {self.lines[row]}"


def column_labels(headings: list[str] | None, width: int) -> list[str]:
    """Each column's heading, or its position from 1 if it has none."""
    return [heading or str(at + 1) for at, heading in enumerate(headings or [""] * width)]


def columns_named(wanted: Sequence[str], names: list[str]) -> list[int]:
    """The columns that these names mean. A heading wins over a position from 1."""
    found = []
    for name in wanted:
        matches = [at for at, label in enumerate(names) if label == name]
        if not (matches or (name.isdecimal() and 1 <= int(name) <= len(names))):
            raise unknown_name("column", name, names)
        found += matches or [int(name) - 1]
    return found


@contextmanager
def read_as(kind: str) -> Iterator[None]:
    """Around a library's reader, which may raise almost anything for a damaged file."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        reason = str(error).strip().rstrip(".") or type(error).__name__
        raise InputError(
            f"It can't be read as {kind}, and may be damaged, cut short or of another format: "
            f"{reason}."
        ) from None
