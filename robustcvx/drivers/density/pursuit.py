"""Projection pursuit: directions in which whitened rows are skewed, heavy-tailed or two-humped."""

import numpy as np

from robustcvx.core.arrays import Array
from robustcvx.core.moments import squared_norms, unit_rows

_STEPS = 12
_AXIS_STARTS = 3
_ROW_STARTS = 8


def pursue(Z: Array, weights: Array) -> Array:
    """Unit directions, one a row, from fixed-point iterations v ← E[z g(v·z)] - E[g′] v.

    No single contrast g will do: a cluster has no kurtosis when it holds a fifth of the rows, and
    no skewness when it holds half.
    """
    shares = (weights / weights.sum()).astype(np.float32)
    norms = squared_norms(Z)
    axes = np.eye(Z.shape[1], dtype=np.float32)[:_AXIS_STARTS]
    lean = (shares * (np.minimum(norms, np.quantile(norms, 0.99)) - Z.shape[1])) @ Z
    extremes = Z[np.argsort(-norms * (weights > 0.5))[:_ROW_STARTS]]
    starts = {_skew: [axes, lean], _tail: [axes, -axes, lean, extremes], _humps: [axes, lean]}
    ends = np.cumsum([len(np.vstack(group)) for group in starts.values()])[:-1]
    V = unit_rows(np.vstack([start for group in starts.values() for start in group]))
    for _ in range(_STEPS):
        T = V @ Z.T
        slopes = np.concatenate(
            [
                contrast(part, shares)
                for contrast, part in zip(starts, np.split(T, ends), strict=True)
            ]
        )
        T *= shares
        V, before = unit_rows(T @ Z - slopes[:, None] * V), V
        if np.abs(np.vecdot(V, before)).min() > 0.999:
            break
    return np.asarray(V[squared_norms(V) > 0.5])


# Each contrast replaces the projections T with g(T), and returns E[g′] for each direction.


def _skew(T: Array, shares: Array) -> Array:
    np.square(np.clip(T, -4, 4, out=T), out=T)
    return np.zeros(len(T), np.float32)


def _tail(T: Array, shares: Array) -> Array:
    np.clip(T, 1.5, 5, out=T)
    T -= 1.5
    slopes = 1.6 * (T @ shares)  # a little short of E[g′], so that v never turns round
    np.square(T, out=T)
    return np.asarray(slopes)


def _humps(T: Array, shares: Array) -> Array:
    np.tanh(T, out=T)
    return np.asarray(1 - (T * T) @ shares)
