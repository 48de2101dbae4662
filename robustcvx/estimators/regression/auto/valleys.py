"""From rough guesses at a group of whitened rows to the valley that divides it from the rest."""

import numpy as np
from numpy.random import Generator

from robustcvx.core.arrays import Array, Mask
from robustcvx.core.moments import squared_norms
from robustcvx.drivers.density.normality import FIXED_DIRECTION, misfit

_PROBES, _DENSE_STARTS = 128, 6
_FIRST_CUT = 1.5  # standard deviations
_STEPS = 5
_VALLEY = 0.8  # of the group's own density at the most, with two standard errors added
_SAME_DIRECTION = 0.9  # as a cosine


def tails(Z: Array, directions: Array) -> Mask:
    """Along each direction, the outer rows on the side of the skew."""
    T = directions / np.sqrt(squared_norms(directions) + 1e-30)[:, None] @ Z.T
    T *= np.sign(np.vecdot(T * T, T))[:, None]
    return np.asarray(np.minimum(_FIRST_CUT, T.max(axis=1, keepdims=True) / 2) < T)


def densest(rows: Array, count: int, rng: Generator) -> Mask:
    """The `count` nearest neighbours of a few rows that have them closest."""
    rows = rows.astype(np.float32)
    half_norms = squared_norms(rows) / 2
    probes = rng.integers(len(rows), size=_PROBES)
    few = rng.permutation(len(rows))[: 4 * _PROBES]
    gaps = half_norms[probes, None] + half_norms[few] - rows[probes] @ rows[few].T
    rank = min(count * len(few) // len(rows) + 1, len(few) - 1)
    probes = probes[np.argsort(np.partition(gaps, rank, axis=1)[:, rank])[:_DENSE_STARTS]]
    gaps = half_norms - rows[probes] @ rows.T
    return np.asarray(gaps <= np.partition(gaps, count, axis=1)[:, [count]])


def valleys(Z: Array, inside: Mask) -> tuple[Array, Array]:
    """Distinct directions and cuts, by classification EM from each of the given groups.

    The model is two Gaussians with one covariance.
    """
    n = len(Z)
    for step in range(_STEPS):
        counts = np.count_nonzero(inside, axis=1)
        inside[counts > n / 2] ^= True
        counts = np.minimum(counts, n - counts)
        inside, counts = inside[counts > 1], counts[counts > 1].astype(np.float32)
        centers = inside.astype(np.float32) @ Z / counts[:, None]
        # Whitened rows have mean 0 and variance 1, so a group's centre fixes all else.
        reach, odds = np.sqrt(squared_norms(centers)) + 1e-9, counts / (n - counts)
        within = np.maximum(1 - odds * reach**2, 1e-6)
        cuts = reach * (1 - odds) / 2 - within * np.log(odds) / (reach * (1 + odds))
        directions = centers / reach[:, None]
        T = directions @ Z.T
        inside = cuts[:, None] < T
        if step == 0:  # most starts are already no better separated than a Gaussian's tail
            inside = inside[misfit(T, np.ones(n)) > FIXED_DIRECTION]

    widths = np.maximum(0.5 * np.sqrt(within), (reach - cuts) / 3)[:, None]
    valley = np.count_nonzero(np.abs(T - cuts[:, None]) < widths, axis=1)
    hump = np.count_nonzero(np.abs(T - reach[:, None]) < widths, axis=1)
    depths = (valley + 2 * np.sqrt(valley) + 1) / np.maximum(hump, 0.5)
    distinct: list[int] = []
    for i in np.argsort(depths)[: np.sum(depths < _VALLEY)]:
        if (directions[distinct] @ directions[i] < _SAME_DIRECTION).all():
            distinct.append(int(i))
    return directions[distinct], cuts[distinct]
