"""Removal that assumes no shape: rows far beyond any tail, and groups beyond a gap."""

import numpy as np

from robustcvx.core.arrays import Array, Mask
from robustcvx.core.moments import squared_norms
from robustcvx.core.univariate import MAD_OF_NORMAL, NORMAL
from robustcvx.estimators.covariance.splits import MOST_ROWS, shifted_group
from robustcvx.estimators.covariance.views import toward_clusters, white_rows
from robustcvx.estimators.mean.auto.gaps import beyond_a_gap
from robustcvx.estimators.mean.auto.marginal import Marginal
from robustcvx.estimators.mean.auto.normality import misfit, pursued_threshold
from robustcvx.estimators.mean.auto.pursuit import pursue
from robustcvx.relaxations.covariance_whitening import whitened, whitener

_ROUNDS = 12
_STEPS = 4
_LEAST_RANK_FOR_LENGTHS, _LEAST_ROWS_FOR_LENGTHS = 5, 500  # below these, gaps come by chance
_GROUP_SLACK = 1.2  # a few inliers may lie on the far side of a gap
_RARELY = 0.01
_LEAST_GROUP = 0.005  # of the rows; pursuit finds smaller ones in any heavy tail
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
    squares = _lengths_from_core(rows, squared_norms(rows), spare, resolution)
    return np.asarray(squares <= _FAR**2 * max(np.sort(squares)[n - spare - 1], 4))


def too_long(rows: Array, spare: int, far: float = _FAR) -> Mask:
    """At most `spare` rows that are far in plain length, for when there are too few to whiten."""
    squares = squared_norms(rows)
    return beyond_any_tail(squares, spare, len(rows)) & (squares > far**2 * np.median(squares))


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
    is_discrete, rows = smooth is not rows, rows[kept]
    n, Z = len(rows), white_rows(rows, np.ones(len(rows)), resolution)
    degrees = n - spare - Z.shape[1] - 1
    if Z.shape[1] == 0 or degrees < 1:
        return np.zeros(n, dtype=bool)
    squares = _lengths_from_core(rows, squared_norms(Z), spare, resolution)
    groups = [beyond_any_tail(squares, spare, degrees / Z.shape[1])]
    if is_discrete:
        Z = white_rows(smooth[kept], np.ones(n), resolution)
        squares = _lengths_from_core(smooth[kept], squared_norms(Z), spare, resolution)
    groups += [_group_beyond_a_gap(values, spare) for values in _suspect_views(Z, squares, spare)]
    if Z.shape[1] + 1 < n <= MOST_ROWS:
        groups.append(shifted_group(Z, spare))
    apart = np.zeros(n, dtype=bool)
    for group in sorted(groups, key=lambda group: -_influence(Z[group], n)):
        if np.sum(apart | group) <= spare:
            apart |= group
    return apart


def _influence(group: Array, n: int) -> float:
    """How far the covariance of n white rows moves, in squared log ratios, without this group."""
    rest, total = n - len(group), group.sum(axis=0, dtype=float)
    products = n * np.eye(len(total)) - group.T @ group - np.outer(total, total) / rest
    return float(np.sum(np.log(np.maximum(np.linalg.eigvalsh(products / rest), 1e-6)) ** 2))


def _suspect_views(Z: Array, squares: Array, spare: int) -> list[Array]:
    """The pursued directions that aren't Gaussian, and the log lengths."""
    n, d = Z.shape
    T = np.vstack([pursue(Z, np.ones(n)), toward_clusters(Z, spare / n)]) @ Z.T
    views = list(T[misfit(T, np.ones(n)) > pursued_threshold(d)])
    if d >= _LEAST_RANK_FOR_LENGTHS and n >= _LEAST_ROWS_FOR_LENGTHS:
        views.append(np.log(squares + 1e-9))
    return views


def _group_beyond_a_gap(values: Array, spare: int) -> Mask:
    """At most `spare` rows, or none."""
    n = len(values)
    group = beyond_a_gap(Marginal(values, np.ones(n)), min(_GROUP_SLACK * spare / n, 0.5))
    offsets = np.abs(values - np.median(values)) * group
    group &= offsets > np.partition(offsets, n - spare - 1)[n - spare - 1]
    return group if group.sum() >= max(_LEAST_GROUP * n, 3) else np.zeros(n, dtype=bool)


def _lengths_from_core(rows: Array, squares: Array, spare: int, resolution: float) -> Array:
    """Squared distances from all but the `spare` farthest rows, so these can't mask each other."""
    size = len(rows) - spare
    for _ in range(_STEPS):
        weights = np.zeros(len(rows))
        weights[np.argpartition(squares, size - 1)[:size]] = 1 / size
        centered = rows - weights @ rows
        ridge = whitener(centered, weights + 1e-9 / len(rows), resolution)  # keeps a flat's normal
        squares = squared_norms(whitened(centered, ridge)).astype(float)
    return squares
