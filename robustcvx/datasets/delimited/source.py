"""A text file's lines, as often as they are needed."""

import codecs
import io
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TextIO

import pyarrow as pa

from robustcvx.core.errors import InputError


@dataclass(frozen=True)
class Source:
    """A path, or all that came through a pipe, and its encoding."""

    content: Any
    encoding: str

    @classmethod
    def of(cls, path: Path, encoding: str | None) -> "Source":
        try:
            "".encode(encoding or "utf-8")
        except LookupError:
            raise InputError(f"Unknown --encoding {encoding!r}. Try cp1252 or utf-16.") from None
        content = path.absolute() if path.is_file() else pa.py_buffer(path.read_bytes())
        return cls(content, codecs.lookup(encoding or "utf-8").name.removesuffix("-sig"))

    @contextmanager
    def opened(self) -> Iterator[TextIO]:
        """The text with its line ends as they are. Arrow decompresses it by its suffix."""
        stream = pa.input_stream(self.content, buffer_size=1 << 20)
        encoding = "utf-8-sig" if self.encoding == "utf-8" else self.encoding
        try:
            with io.TextIOWrapper(stream, encoding, newline="") as text:
                yield text
        except UnicodeError:
            raise self.undecodable() from None

    def has_byte_order_mark(self) -> bool:
        """Whether it starts with UTF-8's, without which Excel garbles accents."""
        with pa.input_stream(self.content) as stream:
            return bool(stream.read(len(codecs.BOM_UTF8)) == codecs.BOM_UTF8)

    def undecodable(self) -> InputError:
        return InputError(
            f"It is not {self.encoding.upper()} text. Name its encoding, such as --encoding cp1252 "
            f"(Windows, Latin-1) or --encoding utf-16 (Excel's Unicode text)."
        )


def read_lines(text: TextIO, characters: int, least: int) -> list[str]:
    """The next lines: about this many characters of them, but no fewer than `least`."""
    lines = text.readlines(characters)
    while len(lines) < least and (line := text.readline()):
        lines.append(line)
    return lines
