"""What is asked of a file reader, and what it returns."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from robustcvx.core.arrays import Mask


@dataclass(frozen=True)
class Dialect:
    """Answers to what a file leaves open. Whatever is None is read off the file.

    Attributes:
        delimiter: The character between cells. A space stands for any run of white space.
        decimal: "." or ",".
        header: Whether the table's first row names the columns.
        drop: Columns to leave out, by name or by position from 1.
        keep: Columns that are data although they look like row numbers or IDs.
        encoding: A text file's encoding, if it is not UTF-8.
        variable: Which array of a .npz or .mat file holds the rows.
        drop_missing: Whether to leave out the rows in which a cell is not a finite number.
    """

    delimiter: str | None = None
    decimal: str | None = None
    header: bool | None = None
    drop: Sequence[str] = ()
    keep: Sequence[str] = ()
    encoding: str | None = None
    variable: str | None = None
    drop_missing: bool = False


@dataclass(frozen=True, eq=False)
class Samples:
    """The numbers in a file.

    Attributes:
        X: Shape (n, d), all finite. An array stays as it was stored: sparse, mapped or float32.
        y: The target's n numbers or labels, if one was asked for.
        columns: Each column's name, or its position from 1 if it has none.
        lines: Each row's line in the file, from 1. None if the file is not text.
        notes: What was left out, for the user to see.
        is_used: For each row of the file's table, whether it is in X.
        copy_rows: Writes the table's rows under a mask to a file of the same format.
    """

    X: Any
    y: Any
    columns: list[str]
    lines: list[int] | None
    notes: tuple[str, ...]
    is_used: Mask
    copy_rows: Callable[[Path, Mask], None]
