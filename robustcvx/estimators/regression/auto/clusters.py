"""Groups of rows that lie apart in the joint space of features and residuals."""

import math

import numpy as np
from numpy.random import Generator

from robustcvx.core.arrays import Array, Mask
from robustcvx.core.moments import squared_norms
from robustcvx.core.univariate import lower_quantile
from robustcvx.estimators.mean.auto.normality import FIXED_DIRECTION, misfit, pursued_threshold
from robustcvx.estimators.mean.auto.pursuit import pursue
from robustcvx.estimators.regression.design import RESOLUTION
from robustcvx.estimators.regression.fit import Fit

_PILOT_ROWS = 2000
_PILOT_ROWS_PER_COLUMN = 25
_ROW_STARTS = 16
_PROBES, _DENSE_STARTS = 128, 6
_FIRST_CUT = 1.5  # standard deviations
_STEPS = 5
_VALLEY = 0.8  # of the group's own density at the most, with two standard errors added
_SAME_DIRECTION = 0.9  # as a cosine
_LARGEST_RESIDUAL = 10.0  # medians; larger ones would hide all others once whitened


def separate_groups(fit: Fit, eligible: Mask, eps: float, rng: Generator) -> list[Mask]:
    """Each is the minority beyond a valley in the density along some direction.

    Directions come from projection pursuit, from the rows that the fit leaves out, and from random
    rows: any member of a tight cluster points at the whole of it.
    """
    table = fit.design.table
    pilot = np.flatnonzero(eligible)
    size = max(_PILOT_ROWS, _PILOT_ROWS_PER_COLUMN * table.shape[1])
    if len(pilot) > 1.3 * size:
        pilot = np.sort(rng.choice(pilot, size, replace=False))
    reach = _LARGEST_RESIDUAL * (float(np.median(np.abs(fit.residuals[pilot]))) or 1.0)
    residuals = np.clip(fit.residuals, -reach, reach)
    rows = table[pilot]
    rows[:, -1] = residuals[pilot]
    center = rows.mean(axis=0)
    rows -= center
    spreads = np.sqrt(squared_norms(rows.T) / len(rows)) + RESOLUTION
    rows /= spreads
    variances, axes = np.linalg.eigh(rows.T @ rows / len(rows))
    resolved = np.flatnonzero(variances > 1e-13 * max(variances[-1], 1))[::-1]
    if not resolved.size:
        return []
    whitener = axes[:, resolved] / np.sqrt(variances[resolved])
    Z = (rows @ whitener).astype(np.float32)

    outer_axes = np.eye(len(resolved), dtype=np.float32)[[0, 1 % len(resolved), -1]]
    suspect = np.vstack([outer_axes, pursue(Z, np.ones(len(Z)))])
    left_out = (1 - fit.weights[pilot]).astype(np.float32) @ Z
    starts = np.vstack([suspect, left_out, Z[rng.integers(len(Z), size=_ROW_STARTS)]])
    dense = _densest(rows, math.ceil(eps * len(rows) / 2), rng)
    directions, cuts = _valleys(Z, np.vstack([_tails(Z, starts), dense]))

    def along(directions: Array, with_residuals: bool) -> Array:
        normals = directions @ whitener.T / spreads
        values = normals[:, :-1] @ fit.design.features.T - (normals @ center)[:, None]
        return np.asarray(values + np.outer(normals[:, -1] * with_residuals, residuals))

    groups = list((along(directions, True) > cuts[:, None]) & eligible) if len(cuts) else []
    # Outliers strung out along a line leave no valley. Choosing by features alone biases nothing.
    misfits = misfit(suspect @ whitener[:-1].T @ rows[:, :-1].T, np.ones(len(Z)))
    if misfits.max() > pursued_threshold(len(resolved)):
        values = along(suspect[[misfits.argmax()]], False)[0]
        sizes = np.abs(values - np.median(values[pilot]))
        groups.append((sizes > lower_quantile(sizes[pilot], 1 - eps)) & eligible)
    return [group for group in groups if group.any()]


def _tails(Z: Array, directions: Array) -> Mask:
    """Along each direction, the outer rows on the side of the skew."""
    T = directions / np.sqrt(squared_norms(directions) + 1e-30)[:, None] @ Z.T
    T *= np.sign(np.vecdot(T * T, T))[:, None]
    return np.asarray(np.minimum(_FIRST_CUT, T.max(axis=1, keepdims=True) / 2) < T)


def _densest(rows: Array, count: int, rng: Generator) -> Mask:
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


def _valleys(Z: Array, inside: Mask) -> tuple[Array, Array]:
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
