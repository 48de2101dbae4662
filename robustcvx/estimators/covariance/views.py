"""Ways to see whitened rows as one variable, which is standard normal if they are Gaussian."""

from functools import cache

import numpy as np

from robustcvx.core.arrays import Array, Indices
from robustcvx.core.moments import squared_norms, unit_rows
from robustcvx.core.univariate import chi_square_quantile, weighted_quantile
from robustcvx.relaxations.covariance_whitening import invariant_rows

_LEADING = (0.6, 0.2)  # shares of a witness's extreme eigenvalue that mark out its subspaces
_PILOT_ROWS, _STARTS, _STEPS, _BEST = 3000, 64, 5, 3
_FREQUENCY = 2.5  # a wave this fast responds most to the sixth moment
_WAVE_ROWS, _WAVE_STARTS, _WAVE_STEPS, _ROWS_PER_COLUMN = 10_000, 160, 14, 20
_WIDEST_FOR_ROWS, _PROMISING = 32, 16  # in more dimensions no row starts near enough
_LAST_STEPS = 2  # on all the rows
_SCORES = np.linspace(-7, 7, 281)


def pilot_of(n: int, size: int) -> Indices:
    """At most `size` of n rows, in order. They are drawn at random, as files have patterns."""
    if n <= size:
        return np.arange(n)
    return np.sort(np.random.default_rng(n).choice(n, size, replace=False, shuffle=False))


def white_rows(rows: Array, weights: Array, resolution: float) -> Array:
    """The rows that have weight, centred and whitened, in their invariant axes."""
    return invariant_rows(rows, weights, resolution)[0]


def normal_lengths(Z: Array, weights: Array) -> Array:
    """The rows' lengths as normal scores under the chi-square law of the same median."""
    k, squares = Z.shape[1], squared_norms(Z)
    unit = weighted_quantile(squares, weights, 0.5) / chi_square_quantile(0.5, k) or 1.0
    roots = np.cbrt(squares / unit)
    return np.asarray(np.interp(roots, np.cbrt(_chi_squares(k)), _SCORES), np.float32)


def witness_views(Z: Array, weights: Array, forms: Array) -> list[Array]:
    """The lengths in the subspaces where the two worst witnesses are most positive or negative."""
    parts = [Z @ axes.astype(Z.dtype) for form in forms[:2] for axes in _leading_subspaces(form)]
    return [part[:, 0] if part.shape[1] == 1 else normal_lengths(part, weights) for part in parts]


def _leading_subspaces(form: Array) -> list[Array]:
    values, axes = np.linalg.eigh(form)
    subspaces = {
        tuple(np.flatnonzero(side > share * side.max()))
        for side in (values, -values)
        for share in _LEADING
        if side.max() > _LEADING[-1] * np.abs(values).max()
    }
    return [axes[:, chosen] for chosen in sorted(subspaces)]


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


def toward_ripples(Z: Array, weights: Array, basis: Array) -> Array:
    """Unit directions, one a row, along which the mean of a wave is least like a Gaussian's.

    Clusters on both sides can match the Gaussian's skewness and kurtosis, which blinds pursuit and
    the witness. This is FastICA's step for a cosine. It converges only from nearby, so it starts
    from many rows, and from the columns and extreme axes of the rows that `basis` whitened.
    """
    n, d = Z.shape
    if n < _ROWS_PER_COLUMN * d:
        return Z[:0]
    chosen = pilot_of(n, max(min(_WAVE_ROWS, 25 * max(d, 12) ** 2), 2 * _ROWS_PER_COLUMN * d))
    pilot, shares = (
        np.asfortranarray(Z[chosen]),
        (weights[chosen] / weights[chosen].sum()).astype(Z.dtype),
    )

    def most_uneven(V: Array, count: int) -> Array:
        V = V[V.any(axis=1)]
        waves = np.cos(_FREQUENCY * V @ pilot.T) @ shares
        return np.asarray(V[np.argsort(-np.abs(waves - np.exp(-(_FREQUENCY**2) / 2)))[:count]])

    left, gains, axes = np.linalg.svd(basis, full_matrices=False)
    extreme = axes if d <= _STARTS else np.roll(axes, _STARTS // 2, axis=0)[:_STARTS]
    V = starts = unit_rows(np.vstack([left / gains @ axes, extreme])).astype(Z.dtype)
    if d <= _WIDEST_FOR_ROWS:
        V = np.vstack([V, unit_rows(pilot[pilot_of(len(pilot), min(_WAVE_STARTS, d * d // 2))])])
    else:
        V = starts = most_uneven(starts, _PROMISING)
    for _ in range(_WAVE_STEPS):
        V = _along_the_wave(V, pilot, shares)
    V = most_uneven(V, _BEST)
    for _ in range(_LAST_STEPS if n > len(pilot) else 0):
        V = _along_the_wave(V, Z, weights / weights.sum())
    return np.vstack([most_uneven(starts, 1), V])


def _along_the_wave(V: Array, Z: Array, shares: Array) -> Array:
    T, shares = _FREQUENCY * V @ Z.T, shares.astype(Z.dtype)
    slopes = _FREQUENCY * (np.cos(T) @ shares)
    np.sin(T, out=T)
    T *= shares
    return unit_rows(T @ Z - slopes[:, None] * V)


def with_gaussian_lengths(Z: Array, weights: Array) -> Array:
    """Each row at the chi length of the same rank, which makes any elliptical law Gaussian."""
    from scipy.special import ndtri

    squares = squared_norms(Z)
    order = np.argsort(squares)
    ranks = np.empty(len(Z))
    ranks[order] = (np.cumsum(weights[order]) - weights[order] / 2 + 0.5) / (weights.sum() + 1)
    wanted = np.interp(ndtri(ranks), _SCORES, _chi_squares(Z.shape[1]))
    return np.asarray(Z * np.sqrt(wanted / np.maximum(squares, 1e-12))[:, None].astype(Z.dtype))


@cache
def _chi_squares(k: int) -> Array:
    """The chi-square law's quantiles at the normal `_SCORES`."""
    from scipy.special import gammainccinv, gammaincinv, ndtr

    tails = ndtr(-np.abs(_SCORES))
    halves = np.where(_SCORES < 0, gammaincinv(k / 2, tails), gammainccinv(k / 2, tails))
    return np.asarray(2 * halves)
