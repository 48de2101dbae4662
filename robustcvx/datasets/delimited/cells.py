"""What the text of one cell can mean."""

import re

MISSING = frozenset({"", "na", "n/a", "#n/a", "nan", "null", "none", "-", "?", "."})
INFINITE = frozenset({"inf", "infinity"})
GROUPING = " '’\u00a0\u202f"


def _spelling(decimal: str, thousands: str) -> re.Pattern[str]:
    whole = rf"(\d+|[1-9]\d{{0,2}}([{thousands}{GROUPING}]\d{{3}})+)"
    return re.compile(rf"[-+−]?({whole}([{decimal}]\d*)?|[{decimal}]\d+)([eE][-+]?\d+)?")


_SPELLINGS = {".": _spelling(".", ","), ",": _spelling(",", ".")}
_TO_PYTHON = {
    ".": str.maketrans("−", "-", "," + GROUPING),
    ",": str.maketrans("−,", "-.", "." + GROUPING),
}


def number(cell: str, decimal: str) -> float | None:
    """The cell's value with this decimal mark, or None if it is no number that way."""
    if not _SPELLINGS[decimal].fullmatch(cell):
        return None
    return float(cell.translate(_TO_PYTHON[decimal]))


def is_number(cell: str) -> bool:
    """Whether the cell is a number with either decimal mark."""
    return any(spelling.fullmatch(cell) for spelling in _SPELLINGS.values())


def is_text(cell: str) -> bool:
    """Whether the cell is words: neither a number nor a mark that one is missing."""
    word = cell.lower()
    return not (is_number(cell) or word in MISSING or word.lstrip("+-") in INFINITE)


def is_whole(cell: str) -> bool:
    """Whether the cell is digits alone."""
    return cell.removeprefix("-").isdecimal()


def counts_up(cells: list[str]) -> bool:
    """Whether each cell is a whole number, one more than the last."""
    values = (number(cell, ".") for cell in cells)
    first = number(cells[0], ".")
    if first is None or not first.is_integer():
        return False
    return all(value == first + step for step, value in enumerate(values))
