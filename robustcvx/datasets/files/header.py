"""Telling a title and a header from the first rows of data."""

from itertools import pairwise, takewhile
from statistics import mode
from typing import NamedTuple

from robustcvx.core.errors import InputError
from robustcvx.datasets.files.cells import is_number, is_text, is_whole
from robustcvx.datasets.files.delimiter import check_delimiter
from robustcvx.datasets.files.samples import Dialect
from robustcvx.datasets.files.table import SAMPLED_ROWS


class Row(NamedTuple):
    line: int
    record: str
    cells: list[str]


class Layout(NamedTuple):
    """Where the table is. `header_line` and `headings` are None if it has no header."""

    width: int
    first_line: int
    header_line: int | None
    headings: list[str] | None
    notes: list[str]


def find_layout(rows: list[Row], dialect: Dialect, delimiter: str) -> Layout:
    """From a text's first rows that are not empty."""
    if not any(is_number(cell) for row in rows for cell in row.cells):
        raise InputError(
            "It holds no numbers. If it should, save them without units or signs such as % and $, "
            "or name its --delimiter or --encoding."
        )
    width = mode(len(row.cells) for row in reversed(rows[-SAMPLED_ROWS:]))
    above = _rows_above_data(rows, width)
    below, doubts = rows[len(above) :], []
    if not dialect.delimiter:
        records = {row.line: row.record for row in below}
        doubts = check_delimiter(delimiter, above[-1].record if above else None, records)
    header = _find_header(above, below, width, dialect.header)
    body = [row for row in below if row is not header]
    if not body:
        raise InputError("It has a header but no rows of numbers.")
    notes = [f"Skipped line {row.line}, above the table." for row in above if row is not header]
    notes += doubts
    if header:
        return Layout(width, body[0].line, header.line, _column_names(header, body, width), notes)
    return Layout(width, body[0].line, None, None, notes)


def _rows_above_data(rows: list[Row], width: int) -> list[Row]:
    """The leading rows that have words where the table has numbers, or no numbers at all."""
    ending = [row.cells for row in rows[-SAMPLED_ROWS:] if len(row.cells) == width]
    ending = [cells for cells in ending if any(map(is_number, cells))]

    def is_numeric(at: int) -> bool:
        return 2 * sum(is_number(cells[at]) for cells in ending) >= max(len(ending), 1)

    def is_heading(row: Row) -> bool:
        words = [at for at, cell in enumerate(row.cells) if is_text(cell)]
        is_misplaced = any(is_numeric(at) for at in words if at < width)
        return is_misplaced or (bool(words) and not any(map(is_number, row.cells)))

    above = list(takewhile(is_heading, rows))
    for index, (row, below) in enumerate(pairwise(above)):
        is_header = width > 1 and sum(map(is_text, row.cells)) == len(row.cells) == width
        if is_header and any(map(is_number, below.cells)):
            return above[: index + 1]  # what follows is a row of data with a bad cell
    return above


def _find_header(above: list[Row], below: list[Row], width: int, wanted: bool | None) -> Row | None:
    """The row that names the columns, if any. `wanted` is what the user said about it."""
    if not below:
        return None
    filled = sum(map(bool, below[0].cells))
    full = [row for row in above if filled == 1 or not _is_title(row, width)]
    worded = [row for row in full if not any(map(is_number, row.cells))]
    if wanted is False:
        for row in (row for row in full if len(row.cells) == width):
            raise InputError(f"Line {row.line} has words in it, so it can't be a row of data.")
        return None
    if full and (wanted or full[-1] in worded):
        fitting = [row for row in worded if len(row.cells) == width and row.cells[-1]]
        if width > 1 and fitting and full[-1] in worded:
            starts = {row.line for row in [*above, below[0]]}
            return max(fitting, key=lambda row: _header_rank(row, starts))
        return full[-1]
    if wanted or (not full and _is_numbered_after_index(below)):
        return below[0]
    if full or _may_be_numbered(below):
        doubtful = full[-1] if full else below[0]
        remedy = "mend the cell that is not a number" if full else "--no-header"
        raise InputError(
            f"Line {doubtful.line} could be a header or a row of data: it starts "
            f"{', '.join(doubtful.cells[:4])}. Use --header if it is one, or else {remedy}."
        )
    return None


def _header_rank(row: Row, filled_lines: set[int]) -> tuple[int, bool, bool]:
    """Names differ, unlike the groups above them or the units below. A title stands apart."""
    return len(set(row.cells) - {""}), row.line + 1 in filled_lines, ", " not in row.record


def _is_title(row: Row, width: int) -> bool:
    """Whether one cell alone is filled, other than the name beside an unnamed index."""
    is_beside_index = width == len(row.cells) == 2 and not row.cells[0]
    return sum(map(bool, row.cells)) == 1 and not is_beside_index


def _is_numbered_after_index(rows: list[Row]) -> bool:
    """Whether the first row is ",0,1,2", as pandas saves a frame that has no column names."""
    corner, *names = rows[0].cells
    return not corner and names[:1] == ["0"] and _counts_up(names)


def _may_be_numbered(rows: list[Row]) -> bool:
    """Whether the first row counts up, as 0, 1, 2 or years do, and is unlike the rows below."""
    first = [cell for cell in rows[0].cells if not is_text(cell)]
    if not (first and rows[1:] and _counts_up(first)):
        return False
    below = [cell for row in rows[1:SAMPLED_ROWS] for cell in row.cells if not is_text(cell)]
    unlike = 2 * sum(map(is_whole, below)) < len(below)
    return (unlike or len(first) >= 5) if first[0] == "0" else (unlike and len(first) >= 3)


def _counts_up(cells: list[str]) -> bool:
    is_small = all(is_whole(cell) and len(cell) < 20 for cell in cells)
    return is_small and all(int(b) - int(a) == 1 for a, b in pairwise(cells))


def _column_names(header: Row, body: list[Row], width: int) -> list[str]:
    """A name for each column of the body, which may be empty."""
    names = (
        header.cells[1:] if header.cells[0] == "#" and len(header.cells) > width else header.cells
    )
    first_column = {row.cells[0] for row in body if is_whole(row.cells[0]) or is_text(row.cells[0])}
    if len(names) == width - 1 and not any(row.cells[-1] for row in body):
        return [*names, ""]  # every row ends with a delimiter
    if len(names) == width - 1 and len(first_column) == len(body):
        return ["", *names]  # R writes no name over its row names
    if len(names) < width or any(names[width:]):
        raise InputError(
            f"The header on line {header.line} has {len(names)} names, but rows have {width} "
            f"cells. Quote any name that holds the delimiter, or pass --no-header if the line is a "
            f"title. If commas are both the delimiter and the decimal mark, save the file again "
            f"with semicolons."
        )
    return names[:width]
