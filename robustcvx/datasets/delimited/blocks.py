"""The table's body, a block of rows at a time, as Arrow columns of text."""

import csv
import io
from collections.abc import Iterator
from itertools import chain, islice
from typing import Any, NamedTuple, TextIO

import pyarrow as pa
import pyarrow.csv

from robustcvx.core.errors import InputError
from robustcvx.datasets.delimited.rows import single_spaced, split_rows
from robustcvx.datasets.delimited.sheet import Sheet
from robustcvx.datasets.delimited.source import read_lines

BLOCK_CHARACTERS = 1 << 22
LEAST_BLOCK_LINES = 256  # each column costs a few calls a block, which a wide table must spread


class Block(NamedTuple):
    lines: list[int]
    columns: list[Any]


def read_blocks(sheet: Sheet) -> Iterator[Block]:
    """The rows below the header that are not empty."""
    with sheet.source.opened() as text:
        first = 1 + len(list(islice(text, sheet.first_line - 1)))
        while lines := read_lines(text, BLOCK_CHARACTERS, LEAST_BLOCK_LINES):
            block, taken = _regular_block(lines, first, sheet), len(lines)
            if block is None:
                block, taken = _irregular_block(lines, text, first, sheet)
            if block.lines:
                yield block
            first += taken


def _regular_block(lines: list[str], first: int, sheet: Sheet) -> Block | None:
    """None unless each line is one row of the right width, which Arrow can split by itself."""
    delimiter = sheet.delimiter
    if any(line.count('"') % 2 or f'{delimiter} "' in line for line in lines if '"' in line):
        return None
    filled = {
        at: line for at, line in enumerate(lines, first) if line.strip(f'{delimiter} \xa0\t\r\n"')
    }
    body = map(single_spaced, filled.values()) if delimiter == " " else filled.values()
    try:
        columns = _split("".join(body), delimiter, sheet.width)
    except pa.ArrowInvalid:
        return None
    return Block(list(filled), columns) if len(columns[0]) == len(filled) else None


def _irregular_block(lines: list[str], rest: TextIO, first: int, sheet: Sheet) -> tuple[Block, int]:
    """The block, and how many lines it took: a quoted cell may run on past the last one."""
    tidy, numbers, taken = io.StringIO(), [], 0
    writer = csv.writer(tidy)
    for row in split_rows(chain(lines, iter(rest.readline, "")), sheet.delimiter, first):
        if any(row.cells):
            writer.writerow(_fitted(row.cells, row.line, sheet))
            numbers.append(row.line)
        taken += len(row.written)
        if taken >= len(lines):
            break
    return Block(numbers, _split(tidy.getvalue(), ",", sheet.width) if numbers else []), taken


def _fitted(cells: list[str], line: int, sheet: Sheet) -> list[str]:
    if len(cells) < sheet.width or any(cells[sheet.width :]):
        raise InputError(
            f"Line {line} has {len(cells)} cell{'s' * (len(cells) > 1)}, but most rows have "
            f"{sheet.width}. It starts {cells[0][:40]!r}. Mend or delete it."
        )
    return cells[: sheet.width]


def _split(text: str, delimiter: str, width: int) -> list[Any]:
    content, names = text.encode(), list(map(str, range(width)))
    table = pyarrow.csv.read_csv(
        pa.py_buffer(content),
        pyarrow.csv.ReadOptions(column_names=names, block_size=len(content) + 1, use_threads=False),
        pyarrow.csv.ParseOptions(delimiter=delimiter, newlines_in_values=True),
        pyarrow.csv.ConvertOptions(
            column_types=dict.fromkeys(names, pa.string()), check_utf8=False
        ),
    )
    return [c.chunk(0) if c.num_chunks == 1 else c.combine_chunks() for c in table.columns]
