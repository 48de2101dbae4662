"""Reading TOML, with the likely cause of a mistake in it."""

import re
import tomllib
from pathlib import Path
from typing import Any

from robustcvx.core.errors import InputError
from robustcvx.datasets.files import read_text

LONGEST_SHOWN = 120
# What to say of a line that was refused. The first pattern that it has counts.
CAUSES = {
    "[“”„‘’«»]": 'Use straight quotes, ", not curly ones.',
    "[\xa0\u2000-\u200b\u202f\u3000\ufeff]": "It has a no-break or invisible space. Retype it.",
    "[−–—]\\d": "Use a plain - as the minus sign.",
    "^\\s*```": "Leave out the Markdown fence.",
    '"[^"]*\\\\': "Write paths with /, or put them in 'single quotes'.",
    "=\\s*-?\\d+,\\d": "Write decimals with a point, and lists in [brackets].",
    "[=,\\[]\\s*-?\\.\\d": "Write a zero before the point, as in 0.1.",
    "=\\s*(True|False|TRUE|FALSE)\\b": "Write true and false in lower case.",
    "^[\\s\\w-]+:": "Write key = value, not key: value.",
    "=[\\s\\[]*(?!true|false)([^\\W\\d]|[\\d.]+\\s*[*/^])": "Put text and formulas in quotes.",
}


def read_toml(path: Path) -> dict[str, Any]:
    """A TOML file's content."""
    text = read_text(path)
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"Not valid TOML: {error}.{_remark(str(error), text)}") from None


def _remark(complaint: str, text: str) -> str:
    if not (place := re.search(r"at line (\d+)", complaint)):
        return ""
    line = text.split("\n")[int(place[1]) - 1]
    if "overwrite" in complaint or "twice" in complaint:
        cause = "It is set twice. Several blocks or methods are written [[data]] and [[methods]]."
    else:
        code = line.partition(" #")[0]
        cause = next((say for sign, say in CAUSES.items() if re.search(sign, code)), "")
    return f" The line is {line.strip(' ')[:LONGEST_SHOWN]!r}. {cause}".rstrip()
