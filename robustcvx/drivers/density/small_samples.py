"""A shifted group among few rows, where histograms have no power but an exact test exists."""

import numpy as np

from robustcvx.core.arrays import Array, Indices, Mask
from robustcvx.drivers.density.sample import WeightedSample

MOST_ROWS = 200
_LEAST_GROUP = 3
_SIZES = 6
_STARTS = (64, 32, 16, 8, 8, 8)  # how many of the best go on to each step
_RARELY = 0.01
_GAP = 2.0  # deviations of the other rows; a skewed tail passes the test too, but leaves no gap


def shifted_group(sample: WeightedSample, alive: Mask, max_outliers: int) -> Mask:
    """At most `max_outliers` of the rows alive, too far out on one side or on both to be chance.

    For Gaussian rows and fixed marks of -1, 0 or 1, the share of the marks' variance that the rows
    explain has a beta law (Hotelling's test). Multiplying by the number of ways to mark the rows
    allows for the search.
    """
    best, least = np.zeros(alive.sum(), dtype=bool), np.log(_RARELY / max(max_outliers, 1))
    if max_outliers < _LEAST_GROUP or not sample.shape[1] + 1 < len(best) <= MOST_ROWS:
        return best
    rows = sample.project(np.eye(sample.shape[1]))[alive].astype(float)
    axes, lengths, _ = np.linalg.svd(rows - rows.mean(axis=0), full_matrices=False)
    Z = axes[:, lengths > 1e-5 * lengths[0]] * len(rows) ** 0.5
    if not Z.size:
        return best
    sizes = np.unique(np.linspace(_LEAST_GROUP, max_outliers, _SIZES).round().astype(int))
    for reach in (np.positive, np.abs):
        for projections in _farthest_projections(Z.astype(np.float32), sizes, reach):
            group = _beyond_the_widest_gap(projections, reach(projections), max_outliers)
            if group.any() and (chance := _log_chance(Z, np.sign(projections) * group)) < least:
                best, least = group, chance
    return best


def _farthest_projections(Z: Array, sizes: Indices, reach: np.ufunc) -> Array:
    """From many rows, turn toward those of most reach. The best such projection for each size."""
    V, each = np.tile(Z[:: len(Z) // _STARTS[0] + 1], (len(sizes), 1, 1)), np.arange(len(sizes))
    for count in _STARTS:
        projections = V[:, :count] @ Z.T
        is_top = reach(projections) >= np.sort(reach(projections))[each, :, -sizes, None]
        V = np.copysign(is_top, projections) @ Z
        V = V[each[:, None], np.argsort(-np.vecdot(V, V) / np.count_nonzero(is_top, axis=2))]
    return np.asarray(V[:, 0] @ Z.T)


def _beyond_the_widest_gap(projections: Array, reaches: Array, max_outliers: int) -> Mask:
    ordered = np.sort(reaches)[::-1]
    gaps = -np.diff(ordered[: max_outliers + 1])
    size = _LEAST_GROUP + int(np.argmax(gaps[_LEAST_GROUP - 1 :]))
    group = reaches > ordered[size]
    return np.asarray(group & (gaps[size - 1] > _GAP * projections[~group].std()))


def _log_chance(Z: Array, marks: Array) -> float:
    """A bound on the chance that Gaussian rows explain this many marks so well."""
    from scipy.special import betainc, betaln

    (n, d), size = Z.shape, np.count_nonzero(marks)
    explained = np.sum((marks @ Z) ** 2) / (n * n * marks.var() + 1e-30)
    tail = betainc((n - d - 1) / 2, d / 2, max(1 - explained, 1e-6))
    log_ways = -np.log(n + 1) - betaln(size + 1, n - size + 1)
    log_ways += size * np.log(2) * (np.ptp(marks) > 1)
    return float(np.log(tail + 1e-300) + log_ways)
