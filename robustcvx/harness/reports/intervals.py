"""Confidence intervals for a mean, a median, a chance and a difference of chances.

scipy.stats takes a second to import, so it waits until an interval is asked for.
"""

import math
from typing import TypeAlias

from robustcvx.harness.reports.summary import Summary

Interval: TypeAlias = tuple[float, float]


def student(mean: Summary, level: float) -> Interval:
    from scipy import stats

    half = float(stats.t.ppf((1 + level) / 2, mean.count - 1)) * mean.standard_error
    return mean.value - half, mean.value + half


def sign_test(values: list[float], level: float) -> Interval:
    """For the median. It is the whole line if the values are too few for the level."""
    from scipy import stats

    low, high = stats.quantile_test(values).confidence_interval(level)
    return (-math.inf, math.inf) if math.isnan(low) else (float(low), float(high))


def wilson(successes: list[float], level: float) -> Interval:
    """For the chance of a one among zeros and ones."""
    from scipy import stats

    low, high = stats.binomtest(round(sum(successes)), len(successes)).proportion_ci(
        level, "wilson"
    )
    return float(low), float(high)


def newcombe(pairs: list[tuple[float, float]], level: float) -> Interval:
    """For the first's chance less the second's: two Wilson intervals, joined by their correlation.

    Student's interval would have no width whenever the two agree in every trial.
    """
    first, second = map(list, zip(*pairs, strict=True))
    n = len(pairs)
    p, q = sum(first) / n, sum(second) / n
    covariance = pairs.count((1, 1)) / n - p * q
    if covariance > 0:  # the continuity correction
        covariance = max(covariance - 0.5 / n, 0)
    deviations = math.sqrt(p * (1 - p) * q * (1 - q))
    correlation = covariance / deviations if deviations else 0

    def joined(a: float, b: float) -> float:
        return math.sqrt(a * a - 2 * correlation * a * b + b * b)

    (p_low, p_high), (q_low, q_high) = wilson(first, level), wilson(second, level)
    return p - q - joined(p - p_low, q_high - q), p - q + joined(p_high - p, q - q_low)
