"""How hard to hold down the coefficient of each whitened axis."""

import numpy as np

from robustcvx.core.arrays import Array
from robustcvx.estimators.halfspace.features import Features

_AMPLE = 20  # rows for each coefficient; with more the penalty fades, and the boundary sharpens
_SHRINKAGES = np.append(0, np.logspace(-4, 1, 11))


def ridge_for(features: Features, signs: Array, weights: Array) -> Array:
    """One penalty for all axes, and more for thin ones if those tell little of the labels.

    Whitening stretches thin axes, which in real data are mostly noise. The extra penalty undoes
    that, but only while rows are scarce: a long table is fitted alike however it is mixed.
    """
    n, d = features.rows.shape
    scarcity = _AMPLE * (d + 1) / n
    variances = features.variances
    shares = weights / weights.sum()
    labels = signs - shares @ signs
    explained = ((shares * labels).astype(np.float32) @ features.rows) ** 2
    extra = _shrinkage(variances, explained, shares @ labels**2, weights.sum()) / variances
    return np.asarray(min(scarcity, 1) * (1 + np.minimum(extra, 300 * scarcity**2)))


def _shrinkage(variances: Array, explained: Array, label_variance: float, n: float) -> float:
    """The ridge that regresses the labels on the axes best, by generalised cross-validation."""
    kept = variances / (variances + _SHRINKAGES[:, None])
    residuals = label_variance - (kept * (2 - kept)) @ explained
    spare = n - 1 - 1.4 * kept.sum(axis=1)  # the usual 1.4 keeps it from interpolating
    scores = np.where(spare > 0, residuals / np.maximum(spare, 1e-9) ** 2, np.inf)
    return float(_SHRINKAGES[scores.argmin()] if spare.max() > 0 else _SHRINKAGES[-1])
