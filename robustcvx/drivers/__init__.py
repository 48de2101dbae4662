"""Drivers: each turns any relaxation's oracle into weights.

A driver is a function of a `Search`, with its options as keyword-only parameters. It proposes
weights to `search.check` until that returns None; the search keeps the best ones.
"""

from robustcvx.drivers.cutting_plane import cutting_plane
from robustcvx.drivers.descent import descent
from robustcvx.drivers.filter import adaptive_filter, run_filter, universal_filter
from robustcvx.drivers.primal_dual import primal_dual
from robustcvx.drivers.search import Search, Violation
from robustcvx.drivers.tails import subspace_filter, tail_filter

__all__ = [
    "Search",
    "Violation",
    "adaptive_filter",
    "cutting_plane",
    "descent",
    "primal_dual",
    "run_filter",
    "subspace_filter",
    "tail_filter",
    "universal_filter",
]
