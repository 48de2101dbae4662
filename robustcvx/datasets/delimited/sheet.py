"""Finding the table in a text: its delimiter, its header, and the title above it."""

from dataclasses import dataclass
from statistics import mode

from robustcvx.core.errors import InputError
from robustcvx.datasets.delimited.cells import is_number
from robustcvx.datasets.delimited.header import column_names, find_header, rows_above_data
from robustcvx.datasets.delimited.rows import SAMPLED_ROWS, Row, find_delimiter, split_rows
from robustcvx.datasets.samples import Dialect

SUMMARY_WORDS = frozenset({"total", "totals", "sum", "mean", "average"})


@dataclass(frozen=True)
class Sheet:
    """A rectangle of cells, with its header (None if it has none) and each row's line."""

    header: list[str] | None
    rows: list[list[str]]
    lines: list[int]
    delimiter: str
    notes: list[str]


def find_sheet(text: str, dialect: Dialect) -> Sheet:
    """Split the text into cells, and tell the table from what stands above it."""
    delimiter = dialect.delimiter or find_delimiter(text, dialect.decimal)
    rows = split_rows(text, delimiter)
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
    names = None if header is None else column_names(header, body, width)
    _require_rectangle(body, width)
    return Sheet(
        header=names,
        rows=[row.cells[:width] for row in body],
        lines=[row.line for row in body],
        delimiter=delimiter,
        notes=notes,
    )


def _check_split_decimals(body: list[Row], *, titled: bool) -> list[str]:
    """Rows such as "1,5" are two columns, or one with decimal commas. Signs of one are refused."""
    if not all(len(row.cells) <= 2 and is_number(",".join(row.cells)) for row in body):
        return []
    doubt = f"Line {body[0].line}, {','.join(body[0].cells)!r}, could be one number or two."
    if titled or any(cell[:1] == "0" != cell for row in body for cell in row.cells[1:]):
        raise InputError(f"{doubt} Say which with --decimal , or --delimiter ,")
    return [f"{doubt} It was read as two; for one, pass --decimal ,"]


def _require_rectangle(body: list[Row], width: int) -> None:
    for row in body:
        if len(row.cells) < width or any(row.cells[width:]):
            raise InputError(
                f"Line {row.line} has {len(row.cells)} cells, but most rows have {width}."
            )
    label = body[-1].cells[0]
    if label.lower().rstrip(":") in SUMMARY_WORDS:
        raise InputError(f"Line {body[-1].line}, {label!r}, is a summary, not a sample. Delete it.")
