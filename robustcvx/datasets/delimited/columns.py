"""Telling columns of data from row numbers, IDs and text."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from robustcvx.core.checks import require_known
from robustcvx.core.errors import InputError
from robustcvx.datasets.delimited.cells import counts_up, is_number, is_text, is_whole
from robustcvx.datasets.delimited.rows import SAMPLED_ROWS
from robustcvx.datasets.delimited.sheet import Sheet
from robustcvx.datasets.samples import Dialect

ID_NAME = re.compile(r"(?i:(.*[\W_])?id|id[\W_].*|index|idx|row|no\.?|#|unnamed: 0)|.*[a-z]I[dD]")
LEAST_COUNTED_ROWS = 4  # fewer rows than this count up by chance


@dataclass(frozen=True)
class Column:
    """A column's position from 1, its heading (None if the file has no header) and its cells."""

    position: int
    heading: str | None
    cells: list[str]

    @property
    def name(self) -> str:
        return self.heading or str(self.position)

    def is_among(self, names: Sequence[str], headings: list[str]) -> bool:
        """Whether one of the names means this column. A heading wins over a position."""
        return self.name in names or str(self.position) in set(names) - set(headings)


def data_columns(sheet: Sheet, dialect: Dialect) -> tuple[list[Column], list[str]]:
    """The columns to average, and a note for each one left out unasked."""
    columns = [
        Column(index + 1, None if sheet.header is None else sheet.header[index], list(cells))
        for index, cells in enumerate(zip(*sheet.rows, strict=True))
    ]
    named = [name for name in (*dialect.drop, *dialect.keep) if not _is_position(name, columns)]
    require_known("column", named, [column.name for column in columns])
    headings = sheet.header or []
    chosen, notes = [], []
    for column in columns:
        if column.is_among(dialect.drop, headings):
            continue
        if not (column.heading or any(column.cells)):
            notes.append(f"Left out column {column.name!r}, which is empty.")
        elif column.is_among(dialect.keep, headings) or len(columns) == 1:
            chosen.append(column)
        elif _identifies_rows(column):
            notes.append(f"Left out column {column.name!r}, a row index or ID (see --keep).")
        else:
            _refuse_row_numbers(column)
            chosen.append(column)
    _refuse_text(chosen)
    if not chosen:
        raise InputError("No column of data is left.")
    return chosen, notes


def _is_position(name: str, columns: list[Column]) -> bool:
    return name.isdecimal() and 1 <= int(name) <= len(columns)


def _identifies_rows(column: Column) -> bool:
    if column.heading is None:
        return False
    named_so = ID_NAME.fullmatch(column.heading) or (column.position, column.heading) == (1, "")
    return bool(named_so) and (
        all(is_whole(cell) or not is_number(cell) for cell in column.cells)
        or counts_up(column.cells)
    )


def _refuse_row_numbers(column: Column) -> None:
    cells = column.cells
    if len(cells) < LEAST_COUNTED_ROWS:
        return
    # A saved index has gaps once rows were filtered, but still rises.
    rising = (
        column.position == 1
        and len(cells) >= 3 * LEAST_COUNTED_ROWS
        and all(map(is_whole, cells))
        and list(map(int, cells)) == sorted(set(map(int, cells)))
    )
    if rising or counts_up(cells):
        raise InputError(
            f"Column {column.name!r} runs {', '.join(cells[:3])}, …, like row numbers. Leave it "
            f"out with --drop {column.name!r}, or average it with --keep {column.name!r}."
        )


def _refuse_text(columns: list[Column]) -> None:
    def is_worded(cells: list[str]) -> bool:
        return sum(map(is_text, cells)) > sum(map(is_number, cells))

    worded = [column for column in columns if is_worded(column.cells[:SAMPLED_ROWS])]
    if worded:
        found = ", ".join(
            f"{c.name!r} (such as {next(filter(is_text, c.cells))!r})" for c in worded
        )
        remedy = " ".join(f"--drop {column.name!r}" for column in worded)
        raise InputError(f"Text, not numbers, in column {found}. Leave it out with {remedy}.")
