"""Drivers: each turns any relaxation's oracle into weights.

A driver is a function of a `Search`, with its options as keyword-only parameters. It proposes
weights to `search.check` until that returns None; the search keeps the best ones.
"""

from robustcvx.drivers.cutting_plane import cutting_plane
from robustcvx.drivers.filter import universal_filter
from robustcvx.drivers.primal_dual import primal_dual
from robustcvx.drivers.search import Search, Violation

__all__ = ["Search", "Violation", "cutting_plane", "primal_dual", "universal_filter"]
