"""How a figure looks, and how its curves are told apart."""

import re
import textwrap
from collections.abc import Iterable
from contextlib import AbstractContextManager
from functools import cache
from typing import Any, Self, TypeAlias

import matplotlib
import numpy as np
from matplotlib import font_manager

from robustcvx.harness.reports.cases import Run
from robustcvx.harness.reports.drawing.colours import next_colour
from robustcvx.harness.reports.formats import one_line
from robustcvx.harness.reports.maths import Formula, as_plain, typeset
from robustcvx.harness.reports.panels import PUBLISHED

Style: TypeAlias = dict[str, Any]
Legend: TypeAlias = dict[str, Style]

MARKERS = "osD^vP<X>d"
DASHES = [(), (4, 1.5), (1, 1.2), (5, 1.2, 1, 1.2)]

PAGE: dict[Any, Any] = {
    "text.usetex": False,
    "font.size": 8,
    "axes.titlesize": 7.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.linewidth": 0.6,
    "axes.axisbelow": True,
    "xtick.labelsize": 7,
    "ytick.labelsize": 7,
    "legend.fontsize": 7,
    "legend.frameon": False,
    "legend.handlelength": 2.6,
    "pdf.fonttype": 42,  # publishers refuse the default, Type 3
}
ORACLE: Style = {"color": "black", "marker": "*", "markersize": 4, "ls": "--", "linewidth": 0.8}
FLOOR: Style = {"color": "0.72", "linewidth": 3, "zorder": 1, "solid_capstyle": "butt"}
REFERENCE: Style = {"ls": "none", "markeredgecolor": "black", "markersize": 5.5, "zorder": 3}
INCOMPLETE: Style = {"color": "red", "marker": "x", "markersize": 7, "ls": "none", "zorder": 4}
INCOMPLETE_NAME = "leaves out unfinished trials"
# An arrow from a point at an end of the grid, towards the answer.
ARROW: Style = {"markersize": 18, "markeredgewidth": 0.7, "ls": "none", "fillstyle": "none"}
_UP = np.array([(0, 0.25), (0, 1), (-0.2, 0.7), (0, 1), (0.2, 0.7)])
BEYOND = {">": ("above the grid", _UP), "≤": ("at or below the grid", -_UP)}
SLANTED: Style = {"rotation": 35, "ha": "right", "rotation_mode": "anchor"}


class Palette:
    """Gives each name a colour of its own, in the order that they come. The given ones are first.

    A report has one for all its figures, so that a method looks the same in each.
    """

    def __init__(self, names: Iterable[str] = ()) -> None:
        self._colours: dict[str, str] = {}
        self._oracle = ""  # only the first is black
        for name in names:
            self._place(name)

    @classmethod
    def of(cls, run: Run) -> Self:
        return cls(method.label for method in run.cases.method.unique() if not method.is_oracle)

    def style(self, cell: Any, name: str = "", variant: int | None = None) -> Style:
        """Markers are hollow and lines broken, so that a curve shows through one that covers it.

        Curves that share a name, by default their method's, share its colour. Each `variant` of
        them has its own marker and dashes. `cell` is a row of a panel's cells.
        """
        if cell.role == "floor":
            return FLOOR
        is_published = cell.role in PUBLISHED
        if not name:
            name = cell.label if is_published and not cell.is_beside else cell.method
            self._oracle = self._oracle or name * (cell.role == "oracle")
        is_black = name == self._oracle
        if is_black and variant is None and not is_published:
            return ORACLE
        place = 0 if is_black else self._place(name)
        index = place if variant is None else variant
        colour = "black" if is_black else self._colours[name]
        style: Style = {
            "color": colour,
            "marker": MARKERS[index % len(MARKERS)],
            "markerfacecolor": "none",
            "markeredgewidth": 0.8,
            "markersize": 4,
            "ls": (0, DASHES[index % len(DASHES)]),
            "linewidth": 1,
        }
        return style | REFERENCE | {"markerfacecolor": colour} if is_published else style

    def _place(self, name: str) -> int:
        if name not in self._colours:
            self._colours[name] = next_colour(list(self._colours.values()))
        return list(self._colours).index(name)


def page(has_maths: bool) -> AbstractContextManager[None]:
    """The style that figures are made and drawn in. Without maths, a label such as $x$ is text."""
    return matplotlib.rc_context(PAGE | {"text.parse_math": has_maths})


def drawable(text: str, width: int = 1000) -> str:
    """In lines of this width, with its code in place of a character that the fonts lack."""
    known = _characters(tuple(matplotlib.rcParams["font.family"]))
    has_maths, formulas = matplotlib.rcParams["text.parse_math"], []

    def spelt(words: str) -> str:
        words = "".join(one if ord(one) in known else f"[U+{ord(one):04X}]" for one in words)
        return words.replace("$", "\2") if has_maths else words

    def held(formula: Formula) -> str:
        """Control codes take its room while the lines are broken."""
        formulas.append(f"${formula.tex}$")
        return "\1".ljust(min(len(formula.plain), width), "\0")

    lines = textwrap.wrap(
        typeset(one_line(text), has_maths, spelt, held), width, break_on_hyphens=False
    )
    wrapped = "\n".join(lines).replace("\0", "").replace("\2", r"\$")
    return re.sub("\1", lambda _: formulas.pop(0), wrapped)


def letters_wide(text: str) -> int:
    """About how much room it takes on one line."""
    return len(as_plain(text, matplotlib.rcParams["text.parse_math"]))


@cache
def _characters(families: tuple[str, ...]) -> set[int]:
    paths = (font_manager.findfont(font_manager.FontProperties(family=[one])) for one in families)
    return {code for path in paths for code in font_manager.get_font(path).get_charmap()}
