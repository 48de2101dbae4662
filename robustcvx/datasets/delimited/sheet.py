"""Finding the table in a text: its delimiter, its header, and the title above it."""

from dataclasses import dataclass
from itertools import chain, takewhile
from statistics import mode

from robustcvx.core.errors import InputError
from robustcvx.datasets.delimited.header import column_names, find_header, rows_above_data
from robustcvx.datasets.delimited.rows import Row, find_delimiter, split_rows
from robustcvx.datasets.delimited.source import Source, read_lines
from robustcvx.datasets.samples import Dialect
from robustcvx.datasets.tables.cells import is_number
from robustcvx.datasets.tables.table import SAMPLED_ROWS

HEAD_CHARACTERS = 1 << 16
LEAST_HEAD_LINES = 24


@dataclass(frozen=True)
class Sheet:
    """Where a rectangle of cells is. `header` and `headings` are None if it has no header."""

    source: Source
    delimiter: str
    width: int
    first_line: int
    header: Row | None
    headings: list[str] | None
    notes: list[str]


def find_sheet(source: Source, dialect: Dialect) -> Sheet:
    """Tell the table from what stands above it, by the text's first lines."""
    delimiter, rows = _head(source, dialect)
    if not any(is_number(cell) for row in rows for cell in row.cells):
        raise InputError("It holds no numbers. If it should, name its --delimiter.")
    width = mode(len(row.cells) for row in reversed(rows[-SAMPLED_ROWS:]))
    above = rows_above_data(rows, width)
    header = find_header(above, rows[len(above) :], width, dialect.header)
    body = [row for row in rows[len(above) :] if row is not header]
    if not body:
        raise InputError("It has a header but no rows of numbers.")
    notes = [f"Skipped line {row.line}, above the table." for row in above if row is not header]
    if delimiter == "," and not (header or dialect.delimiter or dialect.decimal):
        notes += _check_split_decimals(body, titled=bool(above))
    headings = None if header is None else column_names(header, body, width)
    return Sheet(source, delimiter, width, body[0].line, header, headings, notes)


def _head(source: Source, dialect: Dialect) -> tuple[str, list[Row]]:
    """The delimiter, and the first rows that are not empty."""
    with source.opened() as text:
        lines = read_lines(text, HEAD_CHARACTERS, LEAST_HEAD_LINES)
        if any("\0" in line for line in lines):
            raise source.undecodable()
        delimiter = _checked(dialect.delimiter) or find_delimiter(lines, dialect.decimal)
        rows = split_rows(chain(lines, text), delimiter)
        head = takewhile(lambda row: row.line <= len(lines), rows)
        return delimiter, [row for row in head if any(row.cells)]


def _checked(delimiter: str | None) -> str | None:
    if delimiter in ("tab", r"\t"):  # a real one is hard to type
        return "\t"
    if delimiter and (len(delimiter) != 1 or delimiter in '"\r\n' or not delimiter.isascii()):
        raise InputError(f"The delimiter must be one character, such as ';'; got {delimiter!r}.")
    return delimiter


def _check_split_decimals(body: list[Row], *, titled: bool) -> list[str]:
    """Rows such as "1,5" are two columns, or one with decimal commas. Signs of one are refused."""
    if not all(len(row.cells) <= 2 and is_number(",".join(row.cells)) for row in body):
        return []
    doubt = f"Line {body[0].line}, {','.join(body[0].cells)!r}, could be one number or two."
    if titled or any(cell[:1] == "0" != cell for row in body for cell in row.cells[1:]):
        raise InputError(f"{doubt} Say which with --decimal , or --delimiter ,")
    return [f"{doubt} It was read as two; for one, pass --decimal ,"]
