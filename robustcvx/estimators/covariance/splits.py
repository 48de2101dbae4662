"""A shifted group among few rows, where histograms have no power but an exact test exists."""

import itertools

import numpy as np

from robustcvx.core.arrays import Array, Mask

MOST_ROWS = 200
_LEAST_GROUP = 3
_SIZES, _STARTS, _STEPS = 6, 64, 6
_RARELY = 0.01
_GAP = 2.0  # deviations of the other rows; a skewed tail passes the test too, but leaves no gap


def shifted_group(Z: Array, spare: int) -> Mask:
    """At most `spare` of the white rows, too far out on one side or on both to be chance.

    For Gaussian rows and fixed marks of -1, 0 or 1, the share of the marks' variance that the rows
    explain has a beta law (Hotelling's test). Multiplying by the number of ways to mark the rows
    allows for the search.
    """
    best, least = np.zeros(len(Z), dtype=bool), np.log(_RARELY / max(spare, 1))
    if spare < _LEAST_GROUP:
        return best
    gram = (Z @ Z.T).astype(float)
    sizes = np.unique(np.linspace(_LEAST_GROUP, spare, _SIZES).round().astype(int))
    for size, reach in itertools.product(sizes, (np.positive, np.abs)):
        view = _farthest_view(gram, size, reach)
        group = _beyond_the_widest_gap(view, reach(view), spare)
        if group.any() and (chance := _log_chance(gram, np.sign(view) * group, Z.shape[1])) < least:
            best, least = group, chance
    return best


def _farthest_view(gram: Array, size: int, reach: np.ufunc) -> Array:
    """From many rows, turn toward those of most reach until they settle. The best such view."""
    views = gram[:: len(gram) // _STARTS + 1]
    for _ in range(_STEPS):
        is_top = reach(views) >= np.partition(reach(views), -size, axis=1)[:, [-size]]
        marks = is_top * np.sign(views)
        views = marks @ gram
    return np.asarray(views[np.argmax(np.vecdot(views, marks) / is_top.sum(axis=1))])


def _beyond_the_widest_gap(view: Array, reaches: Array, spare: int) -> Mask:
    ordered = np.sort(reaches)[::-1]
    gaps = -np.diff(ordered[: spare + 1])
    size = _LEAST_GROUP + int(np.argmax(gaps[_LEAST_GROUP - 1 :]))
    group = reaches > ordered[size]
    return np.asarray(group & (gaps[size - 1] > _GAP * view[~group].std()))


def _log_chance(gram: Array, marks: Array, d: int) -> float:
    """A bound on the chance that Gaussian rows explain this many marks so well."""
    from scipy.special import betainc, betaln

    n, size = len(gram), np.count_nonzero(marks)
    explained = marks @ gram @ marks / (n * n * marks.var() + 1e-30)
    tail = betainc((n - d - 1) / 2, d / 2, max(1 - explained, 1e-6))
    log_ways = -np.log(n + 1) - betaln(size + 1, n - size + 1)
    log_ways += size * np.log(2) * (np.ptp(marks) > 1)
    return float(np.log(tail + 1e-300) + log_ways)
