"""CSV and its relatives, as people save them. Where a file is ambiguous, the reader asks."""

from robustcvx.datasets.delimited.columns import data_columns
from robustcvx.datasets.delimited.numbers import as_numbers
from robustcvx.datasets.delimited.sheet import find_sheet
from robustcvx.datasets.samples import Dialect, Samples


def parse_samples(text: str, dialect: Dialect) -> Samples:
    """The table of numbers in a text."""
    sheet = find_sheet(text, dialect)
    columns, notes = data_columns(sheet, dialect)
    X = as_numbers(sheet, columns, dialect.decimal)
    return Samples(X, [column.name for column in columns], sheet.lines, (*sheet.notes, *notes))
