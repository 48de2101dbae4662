"""Statistics of whitened rows that are standard normal if the rows are Gaussian."""

import numpy as np

from robustcvx.core.arrays import Array
from robustcvx.core.moments import squared_norms
from robustcvx.core.univariate import chi_square_quantile, weighted_quantile

_LEADING = (0.6, 0.2)  # shares of a witness's extreme eigenvalue that mark out its subspaces
_SCORES = np.linspace(-7, 7, 281)


def normal_lengths(Z: Array, weights: Array) -> Array:
    """The rows' lengths as normal scores under the chi-square law of the same median."""
    from scipy.special import gammainccinv, gammaincinv, ndtr

    k, squares = Z.shape[1], squared_norms(Z)
    tails = ndtr(-np.abs(_SCORES))
    table = 2 * np.where(_SCORES < 0, gammaincinv(k / 2, tails), gammainccinv(k / 2, tails))
    unit = weighted_quantile(squares, weights, 0.5) / chi_square_quantile(0.5, k) or 1.0
    return np.asarray(np.interp(np.cbrt(squares / unit), np.cbrt(table), _SCORES), np.float32)


def witness_views(Z: Array, weights: Array, form: Array) -> list[Array]:
    """The lengths in the subspaces where a witness is most positive, and most negative."""
    values, axes = np.linalg.eigh(form)
    subspaces = {
        tuple(np.flatnonzero(side > share * side.max()))
        for side in (values, -values)
        for share in _LEADING
        if side.max() > _LEADING[-1] * np.abs(values).max()
    }
    parts = [Z @ axes[:, chosen].astype(np.float32) for chosen in sorted(subspaces)]
    return [part[:, 0] if part.shape[1] == 1 else normal_lengths(part, weights) for part in parts]


def with_gaussian_lengths(Z: Array, weights: Array) -> Array:
    """Each row at the chi length of the same rank, which makes any elliptical law Gaussian."""
    from scipy.special import gammaincinv

    squares = squared_norms(Z)
    order = np.argsort(squares)
    ranks = np.empty(len(Z))
    ranks[order] = (np.cumsum(weights[order]) - weights[order] / 2 + 0.5) / (weights.sum() + 1)
    wanted = 2 * gammaincinv(Z.shape[1] / 2, ranks)
    return np.asarray(Z * np.sqrt(wanted / np.maximum(squares, 1e-12))[:, None])
