"""Writing some of a text's rows again, as they were."""

import codecs
import csv
import io
from pathlib import Path

import pyarrow as pa

from robustcvx.core.arrays import Indices, Mask
from robustcvx.datasets.delimited.rows import Row, split_rows
from robustcvx.datasets.delimited.sheet import Sheet
from robustcvx.datasets.tables.cells import inert


def copy_rows(sheet: Sheet, lines: Indices, suspects: list[int], output: Path, kept: Mask) -> None:
    """The header and the kept rows. `suspects` are the columns that hold more than numbers."""
    source, wanted = sheet.source, set(lines[kept].tolist())
    encoding = "utf-8-sig" if source.has_byte_order_mark() else source.encoding
    with source.opened() as text, text_output(output, encoding) as copy:
        if sheet.header:
            copy.write(_written(sheet.header, list(range(len(sheet.header.cells))), sheet))
        for row in split_rows(text, sheet.delimiter):
            if row.line in wanted:
                copy.write(_written(row, suspects, sheet))


def text_output(path: Path, encoding: str = "utf-8") -> codecs.StreamWriter:
    """A new text file, which Arrow compresses if its suffix asks for that."""
    # A TextIOWrapper would leave out UTF-16's byte-order mark, as the stream can't seek.
    return codecs.getwriter(encoding)(pa.output_stream(path, buffer_size=1 << 20))


def _written(row: Row, suspects: list[int], sheet: Sheet) -> str:
    """The row as it was, unless a spreadsheet would run one of its cells."""
    if all(inert(row.cells[at]) == row.cells[at] for at in suspects):
        return "".join(row.written)
    safe, last = io.StringIO(), row.written[-1]
    csv.writer(safe, delimiter=sheet.delimiter).writerow(map(inert, row.cells))
    return safe.getvalue().removesuffix("\r\n") + last[len(last.rstrip("\r\n")) :]
