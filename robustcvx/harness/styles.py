"""How a figure looks, and how its curves are told apart."""

from typing import Any, TypeAlias

Style: TypeAlias = dict[str, Any]

# Okabe and Ito's colours, then Tol's.
COLOURS = "#0072B2 #D55E00 #009E73 #CC79A7 #E69F00 #56B4E9 #882255 #999933 #332288".split()  # noqa: SIM905
MARKERS = "osD^vP<X>d"
DASHES = [(), (4, 1.5), (1, 1.2), (5, 1.2, 1, 1.2)]

PAGE: dict[Any, Any] = {
    "text.parse_math": False,  # a label such as $x$ is text
    "font.size": 8,
    "axes.titlesize": 8,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "pdf.fonttype": 42,  # publishers refuse the default, Type 3
}
ORACLE: Style = {"color": "black", "marker": "*", "markersize": 4, "ls": "--", "linewidth": 0.8}
FLOOR: Style = {"color": "0.72", "linewidth": 3, "zorder": 1, "solid_capstyle": "butt"}
INCOMPLETE: Style = {"color": "red", "marker": "x", "markersize": 7, "ls": "none", "zorder": 4}


def method_style(index: int) -> Style:
    """Markers are hollow and lines broken, so that a curve shows through one that covers it."""
    return {
        "color": COLOURS[index % len(COLOURS)],
        "marker": MARKERS[index % len(MARKERS)],
        "markerfacecolor": "none",
        "markeredgewidth": 0.8,
        "markersize": 4.5,
        "ls": (0, DASHES[index % len(DASHES)]),
        "linewidth": 1,
    }
