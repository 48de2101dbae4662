"""A text file's records. A record is one row as it was written, on one line or on several."""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain, islice, tee
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.csv

from robustcvx.core.errors import InputError
from robustcvx.datasets.files.arrow import compression
from robustcvx.datasets.files.cells import inert

BYTE_ORDER_MARK = "\ufeff"


class TextFile:
    """A file, or all that came through a pipe, to be read as often as is needed."""

    def __init__(self, path: Path, encoding: str) -> None:
        self.content = path.absolute() if path.is_file() else pa.py_buffer(path.read_bytes())
        self.compression = compression(path)
        self.encoding = encoding

    @contextmanager
    def opened(self) -> Iterator[io.TextIOWrapper]:
        """The text, with its line ends as they are."""
        with pa.input_stream(self.content, self.compression, 1 << 20) as stream:
            try:
                text = io.TextIOWrapper(stream, self.encoding, newline="")
            except LookupError:
                raise InputError(f"Unknown --encoding {self.encoding!r}. Try cp1252.") from None
            try:
                yield text
            except UnicodeError:
                raise InputError(
                    f"It is not {self.encoding} text. If it is text, name its encoding, such as "
                    f"--encoding cp1252 (Windows, Latin-1) or --encoding utf-16 (Excel's Unicode "
                    f"text). If not, save the data as CSV."
                ) from None

    def records(self, delimiter: str, first_line: int = 1) -> Iterator[tuple[int, str]]:
        """Each record that is not empty, after the number of the line on which it starts."""
        blank = f'{delimiter} \xa0\t\r\n"'
        with self.opened() as text:
            lines = enumerate(chain([text.readline().removeprefix(BYTE_ORDER_MARK)], text), 1)
            for number, record in islice(lines, first_line - 1, None):
                if '"' in record and record.count('"') % 2:
                    record = _completed(number, record, (line for _, line in lines), delimiter)
                if record.strip(blank):
                    yield number, record


def split(record: str, delimiter: str) -> list[str]:
    """A record's cells, trimmed. A space as the delimiter stands for any run of white space."""
    line = " ".join(record.split()) if delimiter == " " else record
    try:
        cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
    except csv.Error as error:
        raise InputError(f"The row {record[:40]!r} can't be split into cells: {error}.") from None
    return list(map(str.strip, cells))


def split_columns(records: dict[int, str], delimiter: str, width: int) -> list[Any]:
    """The columns of these records, which are given by line, as Arrow arrays of text."""
    names = list(map(str, range(width)))
    content = _without_padding(records, delimiter).encode()
    try:
        table = pyarrow.csv.read_csv(
            pa.py_buffer(content),
            pyarrow.csv.ReadOptions(
                column_names=names, block_size=len(content) + 1, use_threads=False
            ),
            pyarrow.csv.ParseOptions(delimiter=delimiter, newlines_in_values=True),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()), check_utf8=False
            ),
        )
    except pa.ArrowInvalid:
        raise _ragged(records, delimiter, width) from None
    if len(table) != len(records):
        raise _ragged(records, delimiter, width)
    return list(table.combine_chunks().to_batches()[0].columns)


def without_formulas(record: str, delimiter: str, suspects: list[int] | None = None) -> str:
    """The record as it was, but for an apostrophe before text that a spreadsheet would run.

    `suspects` are the columns that may hold text, by default all.
    """
    cells, others = split(record, delimiter), ",;\t\r\n".replace(delimiter, "")
    texts = cells if suspects is None else [cells[at] for at in suspects]
    if all(inert(text, others) == text for text in texts):
        return record
    ends = r"\s" if delimiter == " " else rf"{re.escape(delimiter)}\r\n"
    cell = rf'( *")([^"]*(?:""[^"]*)*)("[^{ends}]*)|([^{ends}]+)'

    def guarded(found: re.Match[str]) -> str:
        opening, quoted, closing, bare = found.groups("")
        return opening + inert(quoted or bare, others) + closing

    return re.sub(cell, guarded, record)


def _without_padding(records: dict[int, str], delimiter: str) -> str:
    """Arrow takes neither aligned columns nor a space before a quoted cell."""
    if delimiter == " ":
        return "\n".join(" ".join(record.split()) for record in records.values())
    text = "".join(records.values())
    if '"' not in text or ' "' not in text:
        return text
    return re.sub(rf'(?<![^{re.escape(delimiter)}\r\n]) *("[^"]*(?:""[^"]*)*")', r"\1", text)


def _ragged(records: dict[int, str], delimiter: str, width: int) -> InputError:
    for line, record in records.items():
        cells = split(record, delimiter)
        if len(cells) != width:
            return InputError(
                f"Line {line} has {len(cells)} cell{'s' * (len(cells) > 1)}, but most rows "
                f"have {width}. It starts {cells[0][:40]!r}. Mend or delete it."
            )
    return InputError(f"A quote on one of lines {min(records)} to {max(records)} is never closed.")


def _completed(number: int, start: str, rest: Iterator[str], delimiter: str) -> str:
    """A line with an odd number of quotes, and as many more as its quoted cell takes."""
    parsed, written = tee(chain([start], rest))
    reader = csv.reader(parsed, delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        next(reader)
    except csv.Error as error:
        raise InputError(f"Line {number} has a quote that is never closed ({error}).") from None
    return "".join(islice(written, reader.line_num))
