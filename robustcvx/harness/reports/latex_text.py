"""Any text as ASCII that pdfLaTeX sets with no package loaded.

pandas escapes TeX's special characters. It leaves Unicode, and signs such as < that TeX's default
fonts lack, so `finished` follows it. Its "latex-math" mode would let anything between two dollar
signs through, so `prepared` hides our checked formulas from it instead.
"""

import re
import unicodedata
from functools import cache
from typing import Any

import pandas as pd

from robustcvx.harness.reports.formats import one_line
from robustcvx.harness.reports.maths import GREEK, SIGNS, typeset

_LETTERS = {
    "ß": "ss", "ø": "o", "Ø": "O", "æ": "ae", "Æ": "AE", "œ": "oe", "Œ": "OE", "ł": "l", "Ł": "L",
    "ı": "i", "§": "S", "…": "ldots", "<": "textless", ">": "textgreater", "|": "textbar",
}  # fmt: skip
_ACCENTS = dict(zip("\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327", "`'^~=u.\"rHvc", strict=True))  # noqa: E501  # fmt: skip
_COMMANDS = (
    {character: "{" + character + "}" for character in "[]*"}  # \\ would take them as arguments
    | {character: rf"$\{name}$" for character, name in (GREEK | SIGNS | {"√": "surd"}).items()}
    | {character: rf"\{name}{{}}" for character, name in _LETTERS.items()}
    | dict(zip("ΑΒΕΖΗΙΚΜΝΟΡΤΧο‘’", "ABEZHIKMNOPTXo`'", strict=True))
    | {"†": r"$^\dagger$", "‡": r"$^\ddagger$", "°": r"$^\circ$", "−": "$-$", "`": r"\`{}"}
    | {
        "\N{NO-BREAK SPACE}": "~",
        "–": "--",
        "—": "---",
        "“": "``",
        "”": "''",
        '"': r"\texttt{\char34}",
    }
)


@cache
def escape(text: str, has_maths: bool = False) -> str:
    """For text outside a table's cells, which a Styler doesn't escape."""
    cell = pd.DataFrame([[prepared(text, has_maths)]], dtype=object).style.hide().hide(axis=1)
    return cell.format(finished, escape="latex").to_string().removesuffix("\n")


def prepared(text: str, has_maths: bool) -> str:
    """On one line, with each formula as hexadecimal digits between two nulls."""
    text = unicodedata.normalize("NFC", one_line(text))
    return typeset(text, has_maths, str, lambda formula: f"\0{formula.tex.encode().hex()}\0")


def finished(escaped: Any) -> str:
    """A character that pdfLaTeX lacks becomes its code, so that labels still differ."""
    pieces = re.sub("-(?=-)", "-{}", escaped).split("\0")  # two hyphens would make a dash
    pieces[::2] = ["".join(map(_character, words)) for words in pieces[::2]]
    pieces[1::2] = [f"${bytes.fromhex(digits).decode()}$" for digits in pieces[1::2]]
    return "".join(pieces)


@cache
def _character(character: str) -> str:
    if character in _COMMANDS or character.isascii():
        return _COMMANDS.get(character, character)
    parts = unicodedata.normalize("NFKD", character)
    base, marks = parts[0], parts[1:]
    if base.isascii() and base.isalpha() and marks and all(mark in _ACCENTS for mark in marks):
        for mark in marks:
            base = rf"\{_ACCENTS[mark]}{{{base}}}"
        return base
    if not all(part.isascii() or part in _COMMANDS for part in parts):
        return f"{{[}}U+{ord(character):04X}{{]}}"
    plain, kind = escape(parts) or " ", unicodedata.decomposition(character)
    if kind.startswith(("<super>", "<sub>")):
        return rf"\text{kind[1 : kind.index('>')]}script{{{plain}}}"
    return plain
