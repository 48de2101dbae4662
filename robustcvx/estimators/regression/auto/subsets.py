"""Starts for data with few rows, where least squares can absorb the outliers."""

import numpy as np
from numpy.random import Generator

from robustcvx.core.arrays import Array, Mask
from robustcvx.estimators.regression.design import Design

_MAX_STARTS = 400
_WORK = 3e6  # multiplications a step
_LEAST_STARTS = 30
_FENCE = 5.0  # median absolute deviations
_SURVIVORS = (1.0, 0.25, 0.1, 0.05, 0.05)  # the share of the starts that takes each step


def best_subset(design: Design, size: int, rng: Generator) -> Mask | None:
    """The `size` rows that a plane fits best (Rousseeuw and Van Driessen's FAST-LTS).

    None if the data is too large for enough starts.
    """
    n, p = int(design.near.sum()), len(design.penalty)
    starts = min(int(_WORK / (n * (p + 3) ** 2)), _MAX_STARTS)
    if starts < _LEAST_STARTS or size >= n or p >= size:
        return None
    rows = design.table[design.near]
    products = (rows[:, :, None] * rows[:, None, :]).reshape(n, -1)
    kept = _smallest(rng.random((starts, n)), p)
    kept[0] = plain_responses(design, size)[design.near]
    for share in _SURVIVORS:
        grams = (kept[: int(share * starts)] @ products).reshape(-1, p + 1, p + 1)
        hessians, diagonal = grams[:, :p, :p], np.arange(p)
        hessians[:, diagonal, diagonal] *= 1 + 1e-10  # a subset may be singular
        hessians[:, diagonal, diagonal] += design.penalty + 1e-12
        coefficients = np.linalg.solve(hessians, grams[:, :p, p:])[:, :, 0]
        squares = (rows[:, p] - coefficients @ rows[:, :p].T) ** 2
        kept = _smallest(squares, size)
        kept = kept[np.argsort(np.vecdot(squares, kept) + coefficients**2 @ design.penalty)]
    subset = design.near.copy()
    subset[design.near] = kept[0]
    return subset


def plain_responses(design: Design, size: int) -> Mask:
    """At least `size` rows, without the responses that are far from the others on their own."""
    sizes = np.abs(design.responses - np.median(design.responses[design.near]))
    ordered = np.sort(sizes[design.near])
    fence = max(ordered[size - 1], _FENCE * ordered[len(ordered) // 2])
    return np.asarray(design.near & (sizes <= fence))


def _smallest(values: Array, count: int) -> Mask:
    """In each row, the `count` smallest values and any ties."""
    return np.asarray(values <= np.partition(values, count - 1, axis=1)[:, [count - 1]])
