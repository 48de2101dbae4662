"""Removal that assumes no shape: rows far beyond any tail, and groups beyond a gap."""

import math

import numpy as np

from robustcvx.core.arrays import Array, Indices, Mask
from robustcvx.core.moments import row_blocks, squared_norms
from robustcvx.core.univariate import MAD_OF_NORMAL, NORMAL
from robustcvx.drivers.density.gaps import beyond_a_gap
from robustcvx.drivers.density.marginal import Marginal
from robustcvx.drivers.density.normality import misfit, pursued_threshold
from robustcvx.drivers.density.pursuit import pursue
from robustcvx.estimators.covariance.splits import MOST_ROWS, shifted_group
from robustcvx.estimators.covariance.views import pilot_of, toward_clusters
from robustcvx.relaxations.covariance_whitening import invariant_rows, whitened, whitener

_ROUNDS = 12
_STEPS = 4
_PILOT_ROWS, _ROWS_PER_COLUMN = 10_000, 50
_LEAST_RANK_FOR_LENGTHS, _LEAST_ROWS_FOR_LENGTHS = 5, 500  # below these, gaps come by chance
_GROUP_SLACK = 1.2  # a few inliers may lie on the far side of a gap
_RARELY = 0.01
_SAME = 0.995  # the cosine between two directions
_LEAST_GROUP = 0.005  # of the rows; pursuit finds smaller ones in any heavy tail
_FINEST = 1e-9  # of the rows' unit; a flat is no thinner than its rounding errors
_FAR = 3  # times the radius that holds all the rows that must be inliers


def without_groups(rows: Array, smooth: Array, start: Mask, spare: int, resolution: float) -> Mask:
    """The rows to keep: all but at most `spare`, the most influential going first.

    Gaps are sought in `smooth`, the same rows without the steps of their discrete columns.
    """
    kept = start.copy()
    for _ in range(_ROUNDS):
        left = spare - int(np.sum(~kept))
        if left <= 0:
            break
        apart = _standing_apart(rows, smooth, kept, left, resolution)
        if not apart.any():
            break
        kept[np.flatnonzero(kept)[apart]] = False
    return kept


def within_reach(rows: Array, spare: int, resolution: float) -> Mask:
    """All but the rows that are plainly far, in the metric of the bulk: naive pruning."""
    n, d = rows.shape
    if spare <= 0 or n - spare < 2 * d + 2:
        return np.ones(n, dtype=bool)
    squares = _lengths_from_core(rows, np.arange(n), None, spare, resolution)
    return np.asarray(squares <= _FAR**2 * max(np.sort(squares)[n - spare - 1], 4))


def too_long(squares: Array, spare: int, far: float = _FAR) -> Mask:
    """At most `spare` rows that are far by these squared plain lengths."""
    return beyond_any_tail(squares, spare, len(squares)) & (squares > far**2 * np.median(squares))


def beyond_any_tail(squares: Array, spare: int, degrees: float = np.inf) -> Mask:
    """At most `spare` rows, whose squared lengths are too long for a log-normal tail.

    It is the tail's own width that counts, so a heavy-tailed law loses few rows. With few `degrees`
    of freedom the lengths are uncertain, and the fence moves out.
    """
    logs = np.log(squares + np.finfo(float).tiny)
    middle, upper, last = np.quantile(logs, [0.5, 0.75, 1 - spare / len(logs)], method="lower")
    spread = (min(upper, last) - middle) / MAD_OF_NORMAL
    spread = max(spread, float(np.median(np.abs(logs - middle))), 0.1)
    reach = NORMAL.inv_cdf(1 - _RARELY / len(logs)) * (1 + 4 / degrees)
    return np.asarray(logs > max(middle + min(reach * spread, 5 + 12 / degrees), last))


def _standing_apart(rows: Array, smooth: Array, kept: Mask, spare: int, resolution: float) -> Mask:
    """A pilot finds the metric and the directions, and all the kept rows are judged in them."""
    alive, n = np.flatnonzero(kept), int(kept.sum())
    pilot = _pilot(alive, rows.shape[1])
    Z, basis = invariant_rows(rows[pilot], np.ones(len(pilot)), resolution)
    degrees = n - spare - Z.shape[1] - 1
    if Z.shape[1] == 0 or degrees < 1:
        return np.zeros(n, dtype=bool)
    squares = _lengths_from_core(rows, alive, Z, spare, resolution)
    groups = [beyond_any_tail(squares, spare, degrees / Z.shape[1])]
    if smooth is not rows:
        Z, basis = invariant_rows(smooth[pilot], np.ones(len(pilot)), resolution)
        squares = _lengths_from_core(smooth, alive, Z, spare, resolution)
    center, d = smooth[pilot].mean(axis=0), Z.shape[1]
    views = list(whitened(smooth, alive, center, basis @ _suspect_directions(Z, spare / n).T).T)
    if d >= _LEAST_RANK_FOR_LENGTHS and n >= _LEAST_ROWS_FOR_LENGTHS:
        views.append(np.log(squares + 1e-9))
    groups += [_group_beyond_a_gap(values, spare) for values in views]
    if d + 1 < n <= MOST_ROWS:
        groups.append(shifted_group(Z, spare))
    apart, places = np.zeros(n, dtype=bool), np.searchsorted(alive, pilot)
    if np.any(groups, axis=0).sum() > spare:
        groups.sort(key=lambda group: -_influence(Z[group[places]], len(Z)))
    for group in groups:
        if np.sum(apart | group) <= spare:
            apart |= group
    return apart


def _pilot(alive: Indices, d: int) -> Indices:
    return alive[pilot_of(len(alive), max(_PILOT_ROWS, _ROWS_PER_COLUMN * d))]


def _influence(group: Array, n: int) -> float:
    """How far the covariance of n white rows moves, in squared log ratios, without this group."""
    rest, total = n - len(group), group.sum(axis=0, dtype=float)
    products = n * np.eye(len(total)) - group.T @ group - np.outer(total, total) / rest
    return float(np.sum(np.log(np.maximum(np.linalg.eigvalsh(products / rest), 1e-6)) ** 2))


def _suspect_directions(Z: Array, share: float) -> Array:
    """The pursued directions that aren't Gaussian, worst first and less repeats."""
    n, d = Z.shape
    V = np.vstack([pursue(Z, np.ones(n)), toward_clusters(Z, share)])
    misfits = misfit(V @ Z.T, np.ones(n))
    V = V[np.argsort(-misfits)[: np.count_nonzero(misfits > pursued_threshold(d))]]
    return np.asarray(V[~np.tril(np.abs(V @ V.T) > _SAME, -1).any(axis=1)])


def _group_beyond_a_gap(values: Array, spare: int) -> Mask:
    """At most `spare` rows, or none."""
    n = len(values)
    group = beyond_a_gap(Marginal(values, np.ones(n)), min(_GROUP_SLACK * spare / n, 0.5))
    if not group.any():
        return group
    offsets = np.abs(values - np.median(values)) * group
    group &= offsets > np.partition(offsets, n - spare - 1)[n - spare - 1]
    return group if group.sum() >= max(_LEAST_GROUP * n, 3) else np.zeros(n, dtype=bool)


def _lengths_from_core(
    rows: Array, alive: Indices, Z: Array | None, spare: int, resolution: float
) -> Array:
    """Squared distances from all but the `spare` farthest rows, so these can't mask each other.

    The first guess is by the lengths of Z, the pilot's white rows, or else by plain lengths.
    """
    n, pilot = len(alive), rows[_pilot(alive, rows.shape[1])]
    m, squares = len(pilot), squared_norms(pilot if Z is None else Z)
    size = m - math.ceil(spare * m / n + 3 * math.sqrt(spare * m * (n - m)) / n)  # a pilot's luck
    weights = np.zeros(m)
    for _ in range(_STEPS):
        weights, before = np.zeros(m), weights
        weights[np.argpartition(squares, size - 1)[:size]] = 1 / size
        if (weights == before).all():
            break
        ridged = weights + 1e-9 / m  # keeps a flat's normal
        center, ridge = weights @ pilot, whitener(pilot, ridged / ridged.sum(), resolution)
        squares = squared_norms(whitened(pilot, np.arange(m), center, ridge))
    if m == n:
        return squares.astype(float)
    # The pilot may have missed a direction that only a few rows take.
    unseen = np.linalg.svd(ridge)[0][:, ridge.shape[1] :] / max(resolution, _FINEST)
    basis, blocks = np.hstack([ridge, unseen]), row_blocks(n, rows.shape[1] // 4)
    parts = [squared_norms(whitened(rows, alive[block], center, basis)) for block in blocks]
    return np.concatenate(parts, dtype=float)
