"""Confidence intervals for a mean, a median, a chance and a difference of chances.

scipy.stats takes a second to import, so it waits until an interval is asked for.
"""

import math
from functools import cache
from typing import TypeAlias

import pandas as pd

Interval: TypeAlias = tuple[float, float]


def student(counts: "pd.Series[int]", level: float) -> "pd.Series[float]":
    """For means of this many values: half the interval's width, in standard errors."""
    from scipy import stats

    return pd.Series(stats.t.ppf((1 + level) / 2, counts - 1), counts.index)


def sign_test(values: list[float], level: float) -> Interval:
    """For the median. It is the whole line if the values are too few for the level."""
    ordered = [-math.inf, *sorted(values), math.inf]
    rank = _sign_test_rank(len(values), level)
    return ordered[rank], ordered[-1 - rank]


def wilson(successes: list[float], level: float) -> Interval:
    """For the chance of a one among zeros and ones."""
    return _wilson(round(sum(successes)), len(successes), level)


def newcombe(first: list[float], second: list[float], level: float) -> Interval:
    """For the first's chance less the second's: two Wilson intervals, joined by their correlation.

    Student's interval would have no width whenever the two agree in every trial.
    """
    n = len(first)
    p, q = sum(first) / n, sum(second) / n
    covariance = sum(a * b for a, b in zip(first, second, strict=True)) / n - p * q
    if covariance > 0:  # the continuity correction
        covariance = max(covariance - 0.5 / n, 0)
    deviations = math.sqrt(p * (1 - p) * q * (1 - q))
    correlation = covariance / deviations if deviations else 0

    def joined(a: float, b: float) -> float:
        return math.sqrt(a * a - 2 * correlation * a * b + b * b)

    (p_low, p_high), (q_low, q_high) = wilson(first, level), wilson(second, level)
    return p - q - joined(p - p_low, q_high - q), p - q + joined(p_high - p, q - q_low)


@cache
def _sign_test_rank(count: int, level: float) -> int:
    from scipy import stats

    return int(stats.binom.ppf((1 - level) / 2, count, 0.5))


@cache
def _wilson(successes: int, count: int, level: float) -> Interval:
    from scipy import stats

    low, high = stats.binomtest(successes, count).proportion_ci(level, "wilson")
    return float(low), float(high)
