"""report.html: one page that needs no other file."""

import base64
import html
import json
from collections.abc import Iterator
from importlib.resources import files
from typing import Any, NamedTuple

from robustcvx.harness.reports.maths import as_plain, typeset
from robustcvx.harness.reports.specs import FILE_NAME, FigureSpec


class Picture(NamedTuple):
    """A figure, as the page shows it."""

    spec: FigureSpec
    setting: str
    note: str
    png: bytes
    inches: float

    @property
    def address(self) -> str:
        return "data:image/png;base64," + base64.b64encode(self.png).decode()


def as_html(config: dict[str, Any], **content: Any) -> str:
    """The template, filled in. All text is escaped."""
    from jinja2 import Environment, StrictUndefined

    environment = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters |= {"as_markup": _as_markup, "as_plain": as_plain}
    template = files(__package__).joinpath("page.html").read_text(encoding="utf-8")
    return environment.from_string(template).render(config="\n".join(as_toml(config)), **content)


def _as_markup(text: str, has_maths: bool) -> str:
    """Browsers set MathML with no script and no download."""
    return typeset(text, has_maths, html.escape, lambda formula: f"<math>{formula.mathml}</math>")


def as_toml(config: dict[str, Any]) -> Iterator[str]:
    """The config as it ran, a line at a time."""
    blocks = {key: config.get(key, []) for key in ("data", "methods", "tables", "figures")}
    for key, value in config.items():
        if key not in blocks and value not in (None, [], {}):
            yield _pair(key, value)
    for key, tables in blocks.items():
        for table in tables:
            yield f"\n[[{key}]]"
            yield from (_pair(*item) for item in table.items())


def _pair(key: str, value: Any) -> str:
    return f"{key if FILE_NAME.fullmatch(key) else _value(key)} = {_value(value)}"


def _value(value: Any) -> str:
    if isinstance(value, dict):
        return f"{{ {', '.join(_pair(*item) for item in value.items())} }}"
    if isinstance(value, list):
        return f"[{', '.join(map(_value, value))}]"
    if isinstance(value, float):
        return repr(value)
    return json.dumps(value, ensure_ascii=False).replace("\x7f", r"\u007f")
