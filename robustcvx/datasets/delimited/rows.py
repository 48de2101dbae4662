"""Splitting lines into rows of cells, one row at a time."""

import csv
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from robustcvx.core.errors import InputError
from robustcvx.datasets.tables.cells import is_number
from robustcvx.datasets.tables.table import SAMPLED_ROWS

DELIMITERS = "\t;|, "  # commas and spaces come last, as they also occur inside numbers


class Row(NamedTuple):
    """A row's first line, its cells, and the lines that it was written on."""

    line: int
    cells: list[str]
    written: list[str]


def find_delimiter(lines: list[str], decimal: str | None) -> str:
    ending = [line for line in lines if line.strip()][-SAMPLED_ROWS:]
    for delimiter in DELIMITERS.replace(decimal or ".", ""):
        rows = [_split_line(line, delimiter) for line in ending]
        split = [cells for cells in rows if len(cells) > 1]
        if 2 * len(split) >= len(rows) and any(is_number(c) for cells in split for c in cells):
            return delimiter
    return "\t"  # one column


def split_rows(lines: Iterable[str], delimiter: str, first: int = 1) -> Iterator[Row]:
    """Every row, empty ones too. It takes no more lines than the rows asked for need."""
    written: list[str] = []

    def remembered() -> Iterator[str]:
        for line in lines:
            written.append(line)
            yield single_spaced(line) if delimiter == " " else line

    try:
        for cells in csv.reader(remembered(), delimiter=delimiter, skipinitialspace=True):
            if len(written) > 1 and "".join(written).count('"') % 2:
                raise csv.Error("a quote is never closed")
            yield Row(first, [cell.strip() for cell in cells], written.copy())
            first += len(written)
            written.clear()
    except csv.Error as error:
        raise InputError(f"Line {first} can't be split into cells: {error}.") from None


def single_spaced(line: str) -> str:
    return " ".join(line.split()) + "\n"


def _split_line(line: str, delimiter: str) -> list[str]:
    try:
        return next(split_rows([line], delimiter)).cells if delimiter in line else [line]
    except InputError:
        return [line]
