"""The decimal mark: finding it, reading numbers with it, and the columns that leave it in doubt."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from robustcvx.core.errors import InputError
from robustcvx.datasets.files.cells import GROUPING, OTHER_MARK, spelling


def find_decimal(blocks: Iterable[list[Any]]) -> str | None:
    """The mark that most cells need, in the first block of columns where any needs one."""
    for columns in blocks:
        marked = [cells for cells in columns if _has(cells, ".") or _has(cells, ",")]
        cells = pa.concat_arrays([pa.nulls(0, pa.string()), *marked])
        points, commas = _matches(cells, spelling(".")), _matches(cells, spelling(","))
        if pc.xor(points, commas).true_count:
            return "," if commas.true_count > points.true_count else "."
    return None


def as_numbers(cells: Any, decimal: str) -> Any:
    """A column of text as floats, with a null where a cell is no number with this mark."""
    with suppress(pa.ArrowInvalid):
        return _as_floats(cells, decimal)
    cells = pc.utf8_trim_whitespace(cells)
    numbers = _matching(cells, spelling(decimal))
    if numbers.null_count == len(cells):
        return _matching(cells, "true|false").cast(pa.bool_()).cast(pa.float64())
    with suppress(pa.ArrowInvalid):
        return _as_floats(numbers, decimal)
    ungrouped = pc.replace_substring_regex(numbers, f"[+{OTHER_MARK[decimal]}{GROUPING}]", "")
    return _as_floats(pc.replace_substring(ungrouped, "−", "-"), decimal)


class MarkAudit:
    """Looks for columns of cells such as 2,310, whose own cells don't settle the mark.

    Such a column may have been pasted in from elsewhere, so it gets a note or a refusal.
    """

    def __init__(self, names: dict[int, str], decimal: str | None, delimiter: str) -> None:
        self.names = names
        self.is_settled = decimal is not None
        self.decimal = decimal or "."
        # Whether 1.234 is 1234 in some files of this kind, and whether it often is.
        self.often_groups = decimal == "," or delimiter == ";"
        self.may_group = self.often_groups or (decimal is None and delimiter in "\t|")
        self.seen: dict[int, dict[str, str]] = {at: {} for at in names}  # each form's first cell
        point, comma, lead = f"[{self.decimal}]", f"[{OTHER_MARK[self.decimal]}]", r"[1-9]\d{0,2}"
        # The examples are for a decimal point.
        self.forms = {
            "thousandths": rf"\d*{point}\d{{3}}",  # 0.125
            "fraction": rf"(0?|\d{{4,}}){point}\d+|\d+{point}(\d{{1,2}}|\d{{4,}}|\d*[eE].*)",  # 2.5
            "small": r"\d{1,3}",  # 950
            "grouped": rf"{lead}({comma}\d{{3}})+({comma}\d{{3}}|{point}\d*)",  # 2,310.5
            "doubtful fraction": rf"{lead}{point}\d{{3}}",  # 2.310
            "doubtful group": rf"{lead}{comma}\d{{3}}",  # 2,310
        }

    def see(self, lines: Sequence[int], columns: list[Any]) -> None:
        """Record the forms in a block of rows."""
        for at, seen in self.seen.items():
            cells = columns[at]
            has_other = _has(cells, OTHER_MARK[self.decimal])
            is_open = self.may_group and _has(cells, self.decimal)
            for form, pattern in self.forms.items():
                if "grouped" in seen or not (has_other or (is_open and "fraction" not in seen)):
                    break
                rows = pc.indices_nonzero(_matches(cells, f"[-+−]?({pattern})"))
                for row in rows[:1].to_pylist():
                    place = f"on line {lines[row]}, column {self.names[at]!r}"
                    seen.setdefault(form, f"{cells[row].as_py().strip()!r} {place}")

    def notes(self) -> list[str]:
        """How the doubtful cells were read. Raises if other cells don't bear that out."""
        has_thousandths = any({"fraction", "thousandths"} <= s.keys() for s in self.seen.values())
        first: dict[str, str] = {}
        for seen in (seen for seen in self.seen.values() if "grouped" not in seen):
            if cell := seen.get("doubtful group"):
                if not self.is_settled or seen.keys() & {"fraction", "doubtful fraction"}:
                    raise _ambiguous(cell)
                first.setdefault("as separating thousands", cell)
            elif (cell := seen.get("doubtful fraction")) and "fraction" not in seen:
                if "small" in seen or (self.often_groups and not has_thousandths):
                    raise _ambiguous(cell)
                if self.often_groups:
                    first.setdefault("as a decimal mark", cell)
        return [
            f"Read the mark in {cell}, {how}, as the other columns suggest (see --decimal)."
            for how, cell in first.items()
        ]


def _ambiguous(cell: str) -> InputError:
    return InputError(
        f"The mark in {cell} could be a decimal mark or separate thousands. Write all numbers "
        f"alike, and name the decimal mark with --decimal . or --decimal ,"
    )


def _as_floats(cells: Any, decimal: str) -> Any:
    if decimal == ",":  # a point is then no decimal mark, and must fail the cast
        cells = pc.replace_substring(cells, ".", "_") if _has(cells, ".") else cells
        cells = pc.replace_substring(cells, ",", ".")
    return cells.cast(pa.float64())


def _matching(cells: Any, pattern: str) -> Any:
    return pc.if_else(_matches(cells, pattern), cells, pa.nulls(len(cells), cells.type))


def _matches(cells: Any, pattern: str) -> Any:
    # Arrow is slow to keep groups that no one reads.
    return pc.match_substring_regex(
        cells, rf"^\s*({pattern})\s*$".replace("(", "(?:"), ignore_case=True
    )


def _has(cells: Any, mark: str) -> bool:
    """From the column's bytes, which is far quicker than a cell at a time."""
    return mark.encode() in bytes(cells.buffers()[2] or b"")
