"""SPECTRE: outlier scores that find a backdoor's poisoned rows among a network's features."""

import math

import numpy as np
from numpy.typing import ArrayLike

from robustcvx.core.arrays import Array, Seed
from robustcvx.core.checks import as_count, as_eps, as_generator, as_positive, as_samples
from robustcvx.core.moments import principal_axes
from robustcvx.core.scaling import Frame
from robustcvx.estimators.covariance.api import robust_covariance
from robustcvx.estimators.scatter import Whitening
from robustcvx.relaxations.quantum_entropy import softmax_shares

FLAGGED = 1.5  # rows to remove for each poisoned one, as in the paper
_MOST_AXES, _ROWS_PER_AXIS = 100, 10
_FARTHEST = 1e3  # in units of the bulk's spread; a farther row would leave the rest to rounding
_RIDGE = 1e-12  # keeps the distance from a flat finite
_NULL = 1e-12  # of the top variance: anything smaller is rounding error


def spectre_scores(
    X: ArrayLike,
    eps: float,
    *,
    k: int | None = None,
    max_k: int | None = None,
    alpha: float = 4.0,
    rng: Seed = 0,
) -> Array:
    """Each row's SPECTRE score. Higher is more suspect: remove the top 1.5·eps·n rows.

    Hayase, Kong, Somani and Oh, "SPECTRE: Defending Against Backdoor Attacks Using Robust
    Statistics", ICML 2021. Project on the top k principal axes, and whiten by a robust mean and
    covariance. A white row z scores zᵀQz, where Q ∝ exp(α(Σ - I)/(‖Σ‖ - 1)) has trace 1 and Σ is
    the second moment of all the white rows. To choose k, try ten values up to `max_k`. For each,
    remove the rows that it flags, and whiten the top `max_k` axes by the rest. The k whose mean
    score is then largest wins. There is no guarantee.

    We depart from the paper in two ways. One call of `robust_covariance` gives both the mean and
    the covariance. And `max_k` shrinks with the rows, because the choice of k is less reliable
    with few rows for each axis.

    Args:
        X: The features of the rows that have one label, shape (n, d). It is never changed.
        eps: An upper bound on their poisoned share, below 0.5.
        k: The number of axes, if it is not to be chosen. No more than the rank of X are used.
        max_k: The most axes to try. The default is n/10, up to the authors' 100.
        alpha: Near 0 the ranking is by the white distance; when large, by the top white axis.
        rng: A seed or a generator, for `robust_covariance`.

    Example:
        >>> X = np.random.default_rng(0).standard_normal((1000, 10)) * np.geomspace(1, 0.05, 10)
        >>> X[:50, -1] += 0.4  # far for this axis, but not beside the others' spread
        >>> bool(spectre_scores(X, 0.05).argsort()[-50:].max() < 50)
        True
    """
    samples, eps = as_samples(X), as_eps(eps)
    alpha, generator = as_positive(alpha, "alpha"), as_generator(rng)
    if max_k is None:
        max_k = min(_MOST_AXES, math.ceil(len(samples) / _ROWS_PER_AXIS))
    most = as_count(max_k, "max_k") if k is None else as_count(k, "k")
    rows = _principal_components(samples)[:, :most]
    n, rank = rows.shape
    if rank == 0:
        return np.zeros(n)

    def scores_at(k: int) -> Array:
        weights = robust_covariance(rows[:, :k], eps, rng=generator).weights
        return _whitened_scores(rows[:, :k], np.asarray(weights), alpha)

    def mean_score_without_flagged(scores: Array) -> float:
        kept = np.ones(n)
        kept[np.argsort(-scores)[: round(FLAGGED * eps * n)]] = 0
        return float(_whitened_scores(rows, kept, alpha).mean())

    if k is not None:
        return scores_at(rank)
    candidates = np.unique(np.round(np.linspace(1, math.sqrt(rank), 10) ** 2).astype(int))
    return max(map(scores_at, candidates), key=mean_score_without_flagged)


def _principal_components(X: Array) -> Array:
    """The rows along each principal axis that has any variance, widest first."""
    rows = Frame.around(X, 0.25).clipped(X, _FARTHEST)
    rows -= rows.mean(axis=0)
    variances, axes = principal_axes(rows, np.full(len(rows), 1 / len(rows)))
    return np.asarray(rows @ axes[:, variances > _NULL * variances[0]])


def _whitened_scores(rows: Array, weights: Array, alpha: float) -> Array:
    """zᵀQz, for rows z whitened by the weighted mean and covariance."""
    Z = Whitening.of(rows, weights, _RIDGE)(rows)
    variances, axes = principal_axes(Z, np.full(len(Z), 1 / len(Z)))
    # softmax_shares divides by ‖Σ‖, and the paper by ‖Σ‖ - 1, which is 0 if no weight was removed.
    shares = softmax_shares(variances, alpha * variances[0] / max(variances[0] - 1, 1e-3))
    return np.asarray((Z @ axes) ** 2 @ shares)
