"""Splitting a text into rows of cells."""

import csv
import io
from typing import NamedTuple

from robustcvx.core.errors import InputError
from robustcvx.datasets.delimited.cells import is_number

DELIMITERS = "\t;|, "  # commas and spaces come last, as they also occur inside numbers
SAMPLED_ROWS = 50


class Row(NamedTuple):
    line: int
    cells: list[str]


def find_delimiter(text: str, decimal: str | None) -> str:
    ending = [line for line in text.splitlines()[-SAMPLED_ROWS:] if line.strip()]
    for delimiter in DELIMITERS.replace(decimal or ".", ""):
        rows = split_rows("\n".join(ending), delimiter)
        split = [row for row in rows if len(row.cells) > 1]
        if 2 * len(split) >= len(rows) and any(is_number(c) for row in split for c in row.cells):
            return delimiter
    return "\t"  # one column


def split_rows(text: str, delimiter: str) -> list[Row]:
    """The rows that are not empty."""
    if len(delimiter) != 1 or delimiter in '"\r\n':
        raise InputError(f"The delimiter must be one character, such as ';'; got {delimiter!r}.")
    if delimiter == " ":
        text = "\n".join(" ".join(line.split()) for line in text.split("\n"))
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    try:
        rows = [Row(reader.line_num, [cell.strip() for cell in cells]) for cells in reader]
    except csv.Error as error:
        raise InputError(f"Line {reader.line_num} can't be split into cells: {error}.") from None
    return [row for row in rows if any(row.cells)]
