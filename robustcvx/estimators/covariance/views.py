"""Ways to see whitened rows as one variable, which is standard normal if they are Gaussian."""

import numpy as np

from robustcvx.core.arrays import Array
from robustcvx.core.moments import row_blocks, squared_norms
from robustcvx.core.univariate import chi_square_quantile, weighted_quantile
from robustcvx.relaxations.covariance_whitening import invariant_rows

_LEADING = (0.6, 0.2)  # shares of a witness's extreme eigenvalue that mark out its subspaces
_PILOT_ROWS, _STARTS, _STEPS, _BEST = 3000, 64, 5, 3
_FREQUENCY = 2.5  # a wave this fast responds most to the sixth moment
_WAVE_ROWS, _WAVE_STARTS, _WAVE_STEPS, _ROWS_PER_COLUMN = 10_001, 160, 14, 20
_SCORES = np.linspace(-7, 7, 281)


def white_rows(rows: Array, weights: Array, resolution: float) -> Array:
    """The rows, centred and whitened under the weights, in their invariant axes."""
    shares = weights / weights.sum()
    return invariant_rows(rows - shares @ rows, shares, resolution)[0]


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


def toward_clusters(Z: Array, share: float) -> Array:
    """Unit directions, one a row, along which the top `share` of the rows lies farthest out.

    Pursuit is drawn to the inliers' own heavy directions. This starts from many rows, some of which
    are in any cluster, and turns to the mean of the top share until it has found them.
    """
    pilot = Z[np.argsort(squared_norms(Z))[:: len(Z) // _PILOT_ROWS + 1]]
    rank = len(pilot) - max(round(share * len(pilot)), 1)
    V = pilot[:: len(pilot) // _STARTS + 1]
    for _ in range(_STEPS):
        T = V @ pilot.T
        is_top = np.partition(T, rank, axis=1)[:, [rank]] <= T
        V = is_top.astype(Z.dtype) @ pilot
    lengths = np.sqrt(squared_norms(V))
    best = np.argsort(-lengths)[:_BEST]
    return np.asarray(V[best] / (lengths[best, None] + 1e-30))


def toward_ripples(Z: Array, weights: Array, rows: Array) -> Array:
    """Unit directions, one a row, along which the mean of a wave is least like a Gaussian's.

    Clusters on both sides can match the Gaussian's skewness and kurtosis, which blinds pursuit and
    the witness. This is FastICA's step for a cosine. It converges only from nearby, so it starts
    from many rows, and from the columns and extreme axes of `rows`, of which Z is the whitening.
    """
    n, d = Z.shape
    if n < _ROWS_PER_COLUMN * d:
        return Z[:0]
    chosen = slice(None, None, n // max(_WAVE_ROWS, 2 * _ROWS_PER_COLUMN * d) + 1)
    pilot, shares = Z[chosen], (weights[chosen] / weights[chosen].sum()).astype(Z.dtype)
    blocks, mean = list(row_blocks(n, d)), weights @ rows / weights.sum()
    # A column's covariance with Z is its direction in Z.
    columns = np.asarray(sum((rows[b] - mean).T * weights[b] @ Z[b] for b in blocks))
    axes = np.linalg.svd(columns, full_matrices=False)[2]
    extreme = axes if d <= _STARTS else np.roll(axes, _STARTS // 2, axis=0)[:_STARTS]
    starts = _unit(np.vstack([columns, extreme])).astype(Z.dtype)
    V = np.vstack([starts, _unit(pilot[:: len(pilot) // _WAVE_STARTS + 1])])
    for _ in range(_WAVE_STEPS):
        T = _FREQUENCY * V @ pilot.T
        slopes = _FREQUENCY * np.cos(T) @ shares
        V = _unit(np.sin(T) * shares @ pilot - slopes[:, None] * V)
    V = np.vstack([starts, V])
    V = V[V.any(axis=1)]
    waves = sum(np.cos(_FREQUENCY * V @ Z[b].T) @ weights[b] for b in blocks) / weights.sum()
    return np.asarray(V[np.argsort(-np.abs(waves - np.exp(-(_FREQUENCY**2) / 2)))[:_BEST]])


def with_gaussian_lengths(Z: Array, weights: Array) -> Array:
    """Each row at the chi length of the same rank, which makes any elliptical law Gaussian."""
    from scipy.special import gammaincinv

    squares = squared_norms(Z)
    order = np.argsort(squares)
    ranks = np.empty(len(Z))
    ranks[order] = (np.cumsum(weights[order]) - weights[order] / 2 + 0.5) / (weights.sum() + 1)
    wanted = 2 * gammaincinv(Z.shape[1] / 2, ranks)
    return np.asarray(Z * np.sqrt(wanted / np.maximum(squares, 1e-12))[:, None])


def _unit(V: Array) -> Array:
    return np.asarray(V / (np.sqrt(squared_norms(V))[:, None] + 1e-30))
