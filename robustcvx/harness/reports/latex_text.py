"""Any text as ASCII that pdfLaTeX sets with no package loaded."""

import re
import unicodedata
from functools import cache

from robustcvx.harness.reports.formats import one_line
from robustcvx.harness.reports.maths import GREEK, SIGNS, typeset

_LETTERS = {
    "ß": "ss", "ø": "o", "Ø": "O", "æ": "ae", "Æ": "AE", "œ": "oe", "Œ": "OE", "ł": "l", "Ł": "L",
    "ı": "i", "§": "S", "…": "ldots", "\\": "textbackslash", "~": "textasciitilde",
    "^": "textasciicircum", "<": "textless", ">": "textgreater", "|": "textbar",
}  # fmt: skip
_ACCENTS = dict(zip("\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327", "`'^~=u.\"rHvc", strict=True))  # noqa: E501  # fmt: skip
_COMMANDS = (
    {character: "\\" + character for character in "&%$#_{}"}
    | {character: "{" + character + "}" for character in "[]*"}  # \\ would take them as arguments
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


def escape(text: str, has_maths: bool = False) -> str:
    """A character that pdfLaTeX lacks becomes its code, so that labels still differ."""
    return typeset(one_line(text), has_maths, _words, lambda formula: f"${formula.tex}$")


def _words(text: str) -> str:
    apart = re.sub("-(?=-)", "-\0", unicodedata.normalize("NFC", text))  # no dash
    return "".join(map(_character, apart)).replace("\0", "{}")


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
    plain, kind = "".join(map(_character, parts)), unicodedata.decomposition(character)
    if kind.startswith(("<super>", "<sub>")):
        return rf"\text{kind[1 : kind.index('>')]}script{{{plain}}}"
    return plain
