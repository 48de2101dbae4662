"""Scores to rank rows by."""

import math

import numpy as np
from numpy.typing import ArrayLike

from robustcvx.core.arrays import Array
from robustcvx.core.checks import as_positive, as_samples
from robustcvx.core.moments import principal_axes, squared_norms
from robustcvx.core.scaling import FAR, Frame
from robustcvx.relaxations.quantum_entropy import softmax_shares


def outlier_scores(X: ArrayLike, *, alpha: float | None = None) -> Array:
    """Each row's quantum-entropy score (Dong, Hopkins and Li). Higher is more suspect.

    The score is yᵀUy / ‖Σ‖ for the centred row y, where U ∝ exp(αΣ/‖Σ‖) has trace 1. It has no
    units. The inliers should be roughly isotropic, so whiten by a clean covariance if you have one.
    Absurdly far rows are scored but left out of Σ, where they would mask all others.

    Args:
        X: One row a sample, shape (n, d).
        alpha: Near 0 the ranking is by distance from the mean; when large, by the top eigenvector.
            The default, 1.65·ln d and at least 4, lets a few wide axes outweigh d ordinary ones.

    Example:
        >>> X = np.random.default_rng(0).standard_normal((1000, 50))
        >>> X[:50, 0] += 8
        >>> bool(outlier_scores(X).argsort()[-50:].max() < 50)
        True
    """
    samples = as_samples(X)
    default = max(4.0, 1.65 * math.log(samples.shape[1]))
    alpha = default if alpha is None else as_positive(alpha, "alpha")
    frame = Frame.around(samples, 0.25)
    rows = frame.clipped(samples, 1e100)
    near = frame.distances <= FAR * (frame.radius or np.inf)
    rows -= rows[near].mean(axis=0)
    variances, axes = principal_axes(rows[near], np.full(near.sum(), 1 / near.sum()))
    # With n < d, the axes that were left out have variance 0, and share the last weight.
    shares = softmax_shares(np.pad(variances, (0, rows.shape[1] - len(variances))), alpha)
    extra = (shares - shares[-1])[: len(variances)]
    scores = shares[-1] * squared_norms(rows) + (rows @ axes) ** 2 @ extra
    return np.asarray(scores / (variances[0] or 1.0))
