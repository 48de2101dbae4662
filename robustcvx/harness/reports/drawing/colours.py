"""As many colours as there are methods, no two alike."""

import numpy as np
from matplotlib.colors import to_hex, to_rgb

# Okabe and Ito's colours, then Tol's: readers who are colour-blind can tell them apart.
FIRST = "#0072b2 #d55e00 #009e73 #cc79a7 #e69f00 #56b4e9 #882255 #999933 #332288".split()  # noqa: SIM905
RESERVED = ["black", "white", "0.72", "red"]  # the oracle, the page, the floor and the crosses
LUMA = np.array([0.299, 0.587, 0.114])
LIGHTEST = 0.72  # of a thin line that shows on white
CANDIDATES = 500


def next_colour(taken: list[str]) -> str:
    """After the first few, the one of some random colours that is furthest from all those taken."""
    if len(taken) < len(FIRST):
        return FIRST[len(taken)]
    candidates = np.random.default_rng(len(taken)).integers(256, size=(CANDIDATES, 3)) / 255
    candidates = candidates[candidates @ LUMA < LIGHTEST]
    gaps = candidates[:, None] - np.array([to_rgb(one) for one in RESERVED + taken])
    return to_hex(candidates[(gaps**2 @ LUMA).min(axis=1).argmax()])
