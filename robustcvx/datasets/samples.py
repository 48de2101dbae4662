"""What is asked of a file reader, and what it returns."""

from collections.abc import Sequence
from dataclasses import dataclass

from robustcvx.core.arrays import Array


@dataclass(frozen=True)
class Dialect:
    """Answers to what a text file leaves open. Whatever is None is read off the file.

    Attributes:
        delimiter: The character between cells. A space stands for any run of white space.
        decimal: "." or ",".
        header: Whether the table's first row names the columns.
        drop: Columns to leave out, by name or by position from 1.
        keep: Columns that are data although they look like row numbers or IDs.
    """

    delimiter: str | None = None
    decimal: str | None = None
    header: bool | None = None
    drop: Sequence[str] = ()
    keep: Sequence[str] = ()


@dataclass(frozen=True, eq=False)
class Samples:
    """The numbers in a file.

    Attributes:
        X: Shape (n, d), all finite.
        columns: Each column's name, or its position from 1 if it has none.
        lines: Each row's line in the file, from 1. None if the file is not text.
        notes: What was left out, for the user to see.
    """

    X: Array
    columns: list[str]
    lines: list[int] | None = None
    notes: tuple[str, ...] = ()
