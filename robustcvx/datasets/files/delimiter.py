"""Finding the delimiter of a table of numbers.

The standard library's sniffer finds the mark that lines have equally often. It knows nothing of
numbers such as 1 234,5, so it is offered only the marks at which a line splits into numbers.
"""

import csv
import re
import shlex
from itertools import pairwise
from statistics import mode

from robustcvx.core.errors import InputError
from robustcvx.datasets.files.cells import is_number, is_text

PUNCTUATION = "\t;|,"  # in order of preference
ONE_COLUMN = "\t"
QUOTED = re.compile(rf'(?<![^{PUNCTUATION} \r\n])"[^"]*(""[^"]*)*"')
SAMPLED_LINES = 12


def find_delimiter(head: str, decimal: str | None) -> str:
    """The one that most pairs of the last lines of a text's `head` share."""
    outline = re.sub(" +", " ", _masked(head).replace("'", ""))
    lines = [line.strip(" ") for line in outline.splitlines() if line.strip()][-SAMPLED_LINES:]
    # The sniffer gives up on a sample with a title or a ragged row, so it gets many small ones.
    votes = [_sniffed(above, line, decimal) for above, line in pairwise(lines + lines[-1:])]
    return mode([vote for vote in reversed(votes) if vote] or ONE_COLUMN)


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


def _sniffed(above: str, line: str, decimal: str | None) -> str | None:
    if not (marks := _candidates(line, decimal)):
        return ONE_COLUMN if is_number(line) else None
    sniffer = csv.Sniffer()
    sniffer.preferred = marks
    try:
        return sniffer.sniff(f"{above}\n{line}".replace('"', ""), "".join(marks)).delimiter
    except csv.Error:
        return None


def _candidates(line: str, decimal: str | None) -> list[str]:
    """The marks that leave digits in numbers, the most first. Text has spaces, so they are last."""
    marks = [mark for mark in PUNCTUATION if mark in line and _digits(line, mark)]
    may_be_decimal = "," in marks and _inside_numbers(line, ",")
    # Cut at its decimal commas, "1,5 2,5" would have the text "5 2" for a cell.
    if may_be_decimal and (decimal == "," or _words(line, " ") < _words(line, ",")):
        marks.remove(",")
    marks.sort(key=lambda mark: -_digits(line, mark))
    return marks + [" "] * bool(" " in line and _digits(line, " "))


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
