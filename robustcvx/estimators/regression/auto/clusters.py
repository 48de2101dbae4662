"""Groups of rows that lie apart in the joint space of features and residuals."""

import math

import numpy as np
from numpy.random import Generator

from robustcvx.core.arrays import Array, Mask
from robustcvx.core.moments import squared_norms
from robustcvx.core.univariate import lower_quantile
from robustcvx.drivers.density.normality import misfit, pursued_threshold
from robustcvx.drivers.density.pursuit import pursue
from robustcvx.estimators.regression.auto.valleys import densest, tails, valleys
from robustcvx.estimators.regression.design import RESOLUTION
from robustcvx.estimators.regression.fit import Fit

_PILOT_ROWS = 2000
_PILOT_ROWS_PER_COLUMN = 25
_ROW_STARTS = 16
_LARGEST_RESIDUAL = 10.0  # medians; larger ones would hide all others once whitened


def separate_groups(fit: Fit, eligible: Mask, eps: float, rng: Generator) -> list[Mask]:
    """Each is the minority beyond a valley in the density along some direction.

    The search starts from the outer axes, projection pursuit, the rows that the fit leaves out, the
    densest places, and random rows: any member of a tight cluster points at the whole of it. One
    more group is the outer eps share along the features' least Gaussian direction.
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
    dense = densest(rows, math.ceil(eps * len(rows) / 2), rng)
    directions, cuts = valleys(Z, np.vstack([tails(Z, starts), dense]))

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
