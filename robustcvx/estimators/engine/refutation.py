"""Tests of an assumption on the inliers, which no eps share of outliers can make them fail.

Replacing k rows changes the number below any point by at most k₁ upward and k₂ downward, with
k₁ + k₂ ≤ k. So each order statistic of a projection lies between two of the clean sample's, whose
laws are known. docs/guarantees.md has the details.
"""

import itertools
import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from robustcvx.core.arrays import Array, Indices
from robustcvx.core.lanczos import covariance_pairs, mean_about_heaviest
from robustcvx.core.univariate import NORMAL, tightest_window
from robustcvx.estimators.engine.assumptions import InlierModel, KnownCovariance, UnknownCovariance

FALSE_ALARM = 1e-3  # for each of the three bounds: on the pilot's outliers, the tails and the bulk
_PILOT_ROWS = 5000
_MOST_COLUMNS = 63
_QUANTILES = 65
_SPLITS = 8
_HUGE = 1e150


def refutation(X: Any, weights: Array, unit: float, model: InlierModel) -> str | None:
    """How the rows contradict the model and what to do about it, or None if they don't.

    It looks along the kept rows' widest axis and widest columns, at a pilot of all the rows. X may
    be sparse or mapped, and `unit` is a typical length.
    """
    if not isinstance(model, KnownCovariance | UnknownCovariance):
        return None
    pilot, outliers = _pilot(len(weights), model.eps)
    if isinstance(model, KnownCovariance):
        # The best of m fixed directions has a squared Gaussian width of at most 2 ln m.
        share, width = outliers / len(pilot), 2 * math.log(min(X.shape[1], _MOST_COLUMNS) + 1)
        least = replace(model, n=len(pilot), dimension=width, eps=share).least_deviation()
        if least == 0:
            return None
        names, projections = _projections(X, pilot, weights, unit)
        variances = [tightest_window(row, 1 - share)[1] for row in projections]
        if unit * math.sqrt(min(variances)) >= least:
            return None
        return (
            f"Along {names[np.argmin(variances)]} the rows spread too little for the sigma or "
            f"covariance given. The error bound takes it as an upper limit only, as "
            f"assume='bounded' does. If it is one, pass that; otherwise lower it or leave it out."
        )
    names, projections = _projections(X, pilot, weights, unit)
    refuted = not_gaussian(projections, outliers)
    if not refuted.size:
        return None
    return (
        f"Along {names[refuted[0]]} no Gaussian fits all but a share {model.eps:g} of the rows, so "
        f"there is no error bound. If there may be more outliers than that, raise eps. If the "
        f"inliers aren't Gaussian, give sigma with assume='bounded'."
    )


def not_gaussian(samples: Array, outliers: int) -> Indices:
    """Which samples, one a row, are no Gaussian sample with at most `outliers` values replaced.

    A Gaussian fits if its standardised order statistics all lie within their limits. Each pair of
    them confines its deviation to an interval, and it exists exactly if those intervals meet.
    """
    ranks, limits = _limits(samples.shape[1], outliers, len(samples))
    below, above = np.triu_indices(len(ranks), 1)
    ordered = np.sort(samples, axis=1)[:, ranks - 1]
    gaps, left = ordered[:, above] - ordered[:, below], np.arange(len(samples))
    for low, high in limits:
        most, least = high[above] - low[below], low[above] - high[below]
        narrowest = (gaps / most).max(axis=1, initial=0.0)
        widest = (gaps[:, least > 0] / least[least > 0]).min(axis=1, initial=np.inf)
        gaps, left = gaps[narrowest > widest], left[narrowest > widest]
        if not left.size:
            break
    return left


def _limits(n: int, outliers: int, tests: int) -> tuple[Indices, Iterator[tuple[Array, Array]]]:
    """Some ranks, from 1, and the limits of their standardised values under each split.

    The outliers, and the sampling error that Kuiper's law allows, are each split between raising
    and lowering the distribution function. Neighbouring splits overlap, so they cover all others.
    """
    shifts = np.ceil(outliers * np.arange(1, _SPLITS + 1) / _SPLITS).astype(int)
    spaced = np.linspace(1, n, _QUANTILES).astype(int)
    ranks = np.unique(np.concatenate([spaced, shifts + 1, n - shifts]).clip(1, n))
    level, square = math.log(tests / FALSE_ALARM), 1.0
    for _ in range(4):  # Kuiper's statistic exceeds √(square/n) with chance 8·square·exp(-2·square)
        square = (level + math.log(8 * square)) / 2
    errors = math.sqrt(square / n) * np.arange(1, _SPLITS + 1) / _SPLITS
    level += math.log(2 * len(ranks))

    def lowest(ranks: Indices, shift: int, error: float) -> Array:
        # The r-th least of n uniform values is below u with chance at most (e n u / r)^r.
        clean = np.maximum(ranks - shift, 1)
        shares = np.maximum(clean / n - error, clean / n * np.exp(-1 - level / clean))
        return np.where(ranks > shift, [NORMAL.inv_cdf(share) for share in shares], -np.inf)

    even_first = sorted(range(_SPLITS), key=lambda j: abs(2 * j + 1 - _SPLITS))
    return ranks, (
        (lowest(ranks, shifts[i], errors[j]), -lowest(n + 1 - ranks, shifts[~i], errors[~j]))
        for i, j in itertools.product(even_first, even_first)
    )


def _pilot(n: int, eps: float) -> tuple[Indices, int]:
    """The rows to test, and the most outliers among them (by Bernstein's inequality)."""
    if n <= 2 * _PILOT_ROWS:
        return np.arange(n), math.floor(eps * n + 0.5)
    expected, level = eps * _PILOT_ROWS, -math.log(FALSE_ALARM)
    most = min(expected + math.sqrt(2 * level * expected * (1 - eps)) + 2 * level / 3, eps * n)
    return np.sort(np.random.default_rng(0).choice(n, _PILOT_ROWS, replace=False)), math.ceil(most)


def _projections(X: Any, pilot: Indices, weights: Array, unit: float) -> tuple[list[str], Array]:
    """The directions' names, and the pilot's heights along each, in `unit`."""
    shares: Array = np.zeros(len(weights))
    shares[pilot] = weights[pilot]
    shares = shares / shares.sum() if shares.any() else weights
    kept = mean_about_heaviest(X, shares, unit)[0]
    pairs = covariance_pairs(kept, shares[shares > 0], seed=0, enough=0.0)
    columns = np.sort(np.argsort(-(pairs.axes**2) @ pairs.values)[:_MOST_COLUMNS])
    directions = np.zeros((X.shape[1], len(columns) + 1))
    directions[columns, np.arange(len(columns))], directions[:, -1] = 1, pairs.axes[:, 0]
    with np.errstate(over="ignore", invalid="ignore"):
        heights = replace(kept, indices=pilot).project(directions)
    np.nan_to_num(heights, copy=False, nan=_HUGE).clip(-_HUGE, _HUGE, out=heights)
    return [*(f"column {j}" for j in columns), "the widest axis"], heights.T
