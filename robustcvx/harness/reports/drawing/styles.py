"""How a figure looks, and how its curves are told apart."""

import textwrap
from functools import cache
from typing import Any, TypeAlias

import matplotlib
from matplotlib import font_manager

from robustcvx.harness.reports.formats import one_line
from robustcvx.harness.reports.panels import Cell

Style: TypeAlias = dict[str, Any]
Legend: TypeAlias = dict[str, Style]

# Okabe and Ito's colours, then Tol's.
COLOURS = "#0072B2 #D55E00 #009E73 #CC79A7 #E69F00 #56B4E9 #882255 #999933 #332288".split()  # noqa: SIM905
MARKERS = "osD^vP<X>d"
DASHES = [(), (4, 1.5), (1, 1.2), (5, 1.2, 1, 1.2)]

PAGE: dict[Any, Any] = {
    "text.parse_math": False,  # a label such as $x$ is text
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
PUBLISHED: Style = {"ls": "none", "markeredgecolor": "black", "markersize": 5.5, "zorder": 3}
INCOMPLETE: Style = {"color": "red", "marker": "x", "markersize": 7, "ls": "none", "zorder": 4}
INCOMPLETE_NAME = "leaves out unfinished trials"


class Palette:
    """Gives each name one style. The given methods come first."""

    def __init__(self, methods: list[str]) -> None:
        self._places = {name: index for index, name in enumerate(methods)}

    def style(self, name: str, cell: Cell) -> Style:
        """Markers are hollow and lines broken, so that a curve shows through one that covers it."""
        if cell.role in ("oracle", "floor"):
            return ORACLE if cell.role == "oracle" else FLOOR
        name = name.removesuffix(f" ({cell.role})") if cell.is_beside else name
        index = self._places.setdefault(name, len(self._places))
        colour = COLOURS[index % len(COLOURS)]
        style: Style = {
            "color": colour,
            "marker": MARKERS[index % len(MARKERS)],
            "markerfacecolor": "none",
            "markeredgewidth": 0.8,
            "markersize": 4,
            "ls": (0, DASHES[index % len(DASHES)]),
            "linewidth": 1,
        }
        return style | PUBLISHED | {"markerfacecolor": colour} if cell.is_published else style


def drawable(text: str, width: int = 1000) -> str:
    """In lines of this width, with its code in place of a character that the fonts lack."""
    known = _characters(tuple(matplotlib.rcParams["font.family"]))
    spelt = "".join(one if ord(one) in known else f"[U+{ord(one):04X}]" for one in one_line(text))
    return "\n".join(textwrap.wrap(spelt, width, break_on_hyphens=False))


@cache
def _characters(families: tuple[str, ...]) -> set[int]:
    paths = (font_manager.findfont(font_manager.FontProperties(family=[one])) for one in families)
    return {code for path in paths for code in font_manager.get_font(path).get_charmap()}
