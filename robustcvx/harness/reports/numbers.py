"""A cell's numbers as text."""

import math
from collections import Counter
from dataclasses import dataclass
from typing import Any

import pandas as pd

from robustcvx.harness.reports.specs import Spec

ABSENT = "–"
MOST_DECIMALS = 6


@dataclass(frozen=True)
class Entry:
    """A cell's text: its value, its spread, what went wrong, and reference figures beside it."""

    value: str = ABSENT
    spread: str = ""
    remark: str = ""
    best: bool = False
    beside: str = ""

    @property
    def aside(self) -> str:
        """What may go on a line under the value."""
        return f"{f'({self.remark})' * bool(self.remark and self.value)} {self.beside}".strip()

    @property
    def rest(self) -> str:
        """All that follows the value, on one line."""
        parts = "".join(f" {part}" for part in (self.spread, self.aside) if part)
        return parts if self.value else self.remark + parts


def enough_decimals(values: "pd.Series[float]", spec: Spec) -> int:
    """Enough to give a metric's least value two or three digits, unless it is only noise."""
    if spec.is_chance:
        return 2
    sizes = [size for size in values.abs() if 0 < size < math.inf] or [0.1]
    if spec.needed:
        return max(0, 1 - math.floor(math.log10(min(sizes))))
    # The least difference is often zero but for rounding.
    least = min(max(sizes), 1) / 10 if spec.excess or spec.minus else min(sizes)
    return 2 if least >= 1 else min(max(3, 1 - math.floor(math.log10(least))), MOST_DECIMALS)


def in_counts(setbacks: Counter[str]) -> str:
    return ", ".join(f"{count} {cause}" for cause, count in setbacks.items())


def entry(summary: Any, decimals: int, is_fixed: bool = False) -> Entry:
    """Unless the decimals are fixed, a large value gets fewer, and a tiny one an exponent.

    `summary` is a row of a frame of summaries.
    """
    value, causes, remark = summary.value, list(summary.setbacks), in_counts(summary.setbacks)
    if math.isnan(value) and causes:
        return Entry("", remark=remark if len(causes) > 1 else causes[0])
    is_tiny = not is_fixed and decimals == MOST_DECIMALS and 0 < abs(value) < 1e-5
    if not is_fixed and 0 < abs(value) < math.inf:
        decimals = min(decimals, max(0, 3 - math.floor(math.log10(abs(value)))))
    places = None if is_tiny or abs(value) >= 1e6 else decimals
    spread = ""
    if not (math.isnan(summary.lower) or summary.relation):
        ends = (_rounded(end, places) for end in (summary.lower, summary.upper))
        spread = f"[{', '.join(ends)}]"
    elif math.isfinite(value) and not math.isnan(summary.error):
        spread = f"± {_rounded(summary.error, places)}"
    return Entry(f"{summary.relation} {_rounded(value, places)}".lstrip(), spread, remark)


def _rounded(value: float, decimals: int | None) -> str:
    if math.isnan(value):
        return ABSENT
    if math.isinf(value):
        return "∞" if value > 0 else "-∞"
    return f"{value:.2e}" if decimals is None else f"{value:z.{decimals}f}"
