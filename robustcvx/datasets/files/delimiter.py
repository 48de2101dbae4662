"""Finding the delimiter of a table of numbers.

A comma or a space may separate cells, or stand inside a number such as 1 234,5. Libraries that find
a dialect know nothing of decimal commas, so we split the rows at each candidate and count numbers.
"""

import re
import shlex
from statistics import mode

from robustcvx.core.errors import InputError
from robustcvx.datasets.files.cells import is_number, is_text

PUNCTUATION = "\t;|,"  # in order of preference
ONE_COLUMN = "\t"
QUOTED = re.compile(rf'(?<![^{PUNCTUATION} \r\n])"[^"]*(""[^"]*)*"')
SAMPLED_LINES = 12


def find_delimiter(head: str, decimal: str | None) -> str:
    """The one that most of the last lines of a text's `head` suggest. Later lines win a tie."""
    lines = [line for line in _masked(head).splitlines() if line.strip()][-SAMPLED_LINES:]
    votes = [_line_delimiter(line, decimal) for line in reversed(lines)]
    return mode([vote for vote in votes if vote] or ONE_COLUMN)


def check_delimiter(delimiter: str, above: str | None, rows: dict[int, str]) -> list[str]:
    """A note or a refusal, if each `delimiter` in these rows could be part of a number.

    Args:
        delimiter: The one that `find_delimiter` chose.
        above: The last record above the rows, if there is one.
        rows: The first records of data, by line.
    """
    masked = [_masked(row) for row in rows.values()]
    is_split = any(delimiter in row.strip() for row in masked)
    if not (is_split and all(_inside_numbers(row, delimiter) for row in masked)):
        return []
    line, row = next((line, row.strip()) for line, row in rows.items() if delimiter in row)
    doubt = f"Line {line}, {row[:40]!r}, could hold one number or two around {delimiter!r}."
    is_decimal = delimiter == "," and not re.search(r",\d+\.", row)  # unlike that of 1,234.5
    one = "--decimal ," if is_decimal else "--delimiter tab"
    # Two columns would be written alike in each row and in the header, with no zero as in 1,05.
    written = masked if above is None else [_masked(above), *masked]
    shapes = {(len(_cells(row, delimiter)), ", " in row) for row in written}
    if len(shapes) > 1 or any(re.search(rf"{delimiter}0\d", row) for row in masked):
        two = f"--delimiter {shlex.quote(delimiter)}"
        raise InputError(f"{doubt} For one, pass {one} and for two, {two}")
    return [f"{doubt} It was read as two; for one, pass {one}"]


def as_delimiter(written: str) -> str:
    """The character that the user named."""
    if written in ("tab", r"\t"):  # a real one is hard to type
        return "\t"
    if len(written) != 1 or written in '"\r\n' or not written.isascii():
        raise InputError(f"The delimiter must be one character, such as ';'; got {written!r}.")
    return written


def _masked(text: str) -> str:
    """With "0" in place of each quoted cell, since no delimiter is inside one."""
    return QUOTED.sub('"0"', text)


def _line_delimiter(line: str, decimal: str | None) -> str | None:
    """The mark that leaves the most digits in numbers. None if the line holds no number."""
    marks = [mark for mark in PUNCTUATION if mark in line and _digits(line, mark)]
    may_be_decimal = "," in marks and _inside_numbers(line, ",")
    # Cut at its decimal commas, "1,5 2,5" would have the text "5 2" for a cell.
    if may_be_decimal and (decimal == "," or _words(line, " ") < _words(line, ",")):
        marks.remove(",")
    if marks:
        return max(marks, key=lambda mark: _digits(line, mark))
    if not _digits(line, " "):  # spaces come last, since text has them too
        return None
    return " " if len(line.split()) > 1 else ONE_COLUMN


def _cells(line: str, mark: str) -> list[str]:
    return [cell.strip().strip('"') for cell in line.split(None if mark == " " else mark)]


def _digits(line: str, mark: str) -> int:
    return sum(map(str.isdigit, "".join(filter(is_number, _cells(line, mark)))))


def _words(line: str, mark: str) -> int:
    return sum(is_text(cell) or " " in cell for cell in _cells(line, mark))


def _inside_numbers(line: str, mark: str) -> bool:
    """Whether each `mark` in the line could be a decimal mark or separate thousands."""
    pieces = line.split() if mark == "," else [line.strip()]
    return all(is_number(piece) and piece[-1] != mark for piece in pieces if mark in piece)
