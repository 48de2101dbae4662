"""What the text of one cell can mean."""

import re

NO_LABEL = frozenset({"", "na", "n/a", "#n/a", "<na>", "nan", "null", "?"})
MISSING = NO_LABEL | {"none", "-", "."}  # these may name a class, but not a number
INFINITE = frozenset({"inf", "infinity"})
GROUPING = " '’\u00a0\u202f"
FORMULA_STARTS = ("=", "+", "-", "@")


def spelling(decimal: str) -> str:
    """The pattern of a number with this decimal mark. The other mark may separate thousands."""
    plain = rf"(\d+([{decimal}]\d*)?|[{decimal}]\d+)([eE][-+]?\d+)?"
    grouped = rf"[1-9]\d{{0,2}}([{other_mark(decimal)}{GROUPING}]\d{{3}})+([{decimal}]\d*)?"
    return f"[-+−]?({plain}|{grouped})"


def other_mark(decimal: str) -> str:
    return "," if decimal == "." else "."


_NUMBER = re.compile(f"{spelling('.')}|{spelling(',')}", re.ASCII)


def is_number(cell: str) -> bool:
    """Whether the cell is a number with either decimal mark."""
    return _NUMBER.fullmatch(cell) is not None


def is_text(cell: str) -> bool:
    """Whether the cell is words: neither a number nor a mark that one is missing."""
    word = cell.lower()
    return not (is_number(cell) or word in MISSING or word.lstrip("+-") in INFINITE)


def is_whole(cell: str) -> bool:
    """Whether the cell is digits alone."""
    return cell.removeprefix("-").isdecimal()


def inert(cell: str) -> str:
    """The cell, after an apostrophe if a spreadsheet would run it as a formula."""
    word = cell.strip()
    is_formula = len(word) > 1 and word.startswith(FORMULA_STARTS) and is_text(word)
    return f"'{cell}" if is_formula else cell
