"""What the text of one cell can mean."""

import re
import unicodedata

NO_LABEL = frozenset({"", "na", "n/a", "#n/a", "<na>", "nan", "null", "?"})
NO_LABEL |= {"#div/0!", "#value!", "#ref!", "#num!", "#name?"}  # a spreadsheet's errors
MISSING = NO_LABEL | {"none", "-", "."}  # these may name a class, but not a number
INFINITE = frozenset({"inf", "infinity"})
BOOLEAN = frozenset({"true", "false"})
GROUPING = " '’\u00a0\u202f"
OTHER_MARK = {".": ",", ",": "."}


def spelling(decimal: str) -> str:
    """The pattern of a number with this decimal mark. The other mark may separate thousands."""
    plain = rf"([0-9]+([{decimal}][0-9]*)?|[{decimal}][0-9]+)([eE][-+]?[0-9]+)?"
    groups = rf"([{OTHER_MARK[decimal]}{GROUPING}][0-9]{{3}})+"
    return rf"[-+−]?({plain}|[1-9][0-9]{{0,2}}{groups}([{decimal}][0-9]*)?)"


_NUMBER = re.compile(f"({spelling('.')}|{spelling(',')})")
_QUANTITY = re.compile(rf"[-+(<>$€£¥\s]*{_NUMBER.pattern}\s?([-)%$€£¥°]|[^\W\d]){{0,4}}")


def is_number(cell: str) -> bool:
    """Whether the cell is a number with either decimal mark."""
    return _NUMBER.fullmatch(cell) is not None


def is_quantity(cell: str) -> bool:
    """Whether the cell is a number, perhaps with a unit or a sign: 33.7%, $3,593.79, 5 kg, <0.1."""
    return _QUANTITY.fullmatch(cell) is not None


def is_text(cell: str) -> bool:
    """Whether the cell is words: not a number, a truth value or a mark that one is missing."""
    word = unicodedata.normalize("NFKC", cell).lower()  # full-width digits are no heading
    return not (
        is_number(word) or word in MISSING or word in BOOLEAN or word.lstrip("+-") in INFINITE
    )


def is_whole(cell: str) -> bool:
    """Whether the cell is digits alone."""
    return cell.removeprefix("-").isdecimal()


def inert(cell: str, separators: str = ";\t\r\n") -> str:
    """The cell, with an apostrophe before any part that a spreadsheet would run as a formula.

    A spreadsheet that expects another delimiter ignores the quotes, and starts a new cell after
    each of the `separators`.
    """
    later_parts = rf"(?<=[{separators}])[^\s{separators}][^{separators}]*"
    return _as_text(re.sub(later_parts, lambda part: _as_text(part[0]), cell))


def _as_text(cell: str) -> str:
    word = cell.strip().lstrip('"')
    is_formula = len(word) > 1 and word[0] in "=+-@" and is_text(word) and not is_quantity(word)
    return f"'{cell}" if is_formula else cell
