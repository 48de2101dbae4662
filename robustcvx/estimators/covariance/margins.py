"""Inliers with a shape of their own: counts, and variables that aren't Gaussian one by one."""

import numpy as np

from robustcvx.core.arrays import Array
from robustcvx.relaxations.covariance_whitening import invariant_rows

_PILOT_ROWS, _ROWS_PER_COLUMN = 10_000, 100
_TIED = 0.75  # of a column's values have a twin if it is discrete; outliers alone make under half
_STEPS, _OWN_STEPS = 25, 3
_BY_CHANCE = 6.0  # Jarque and Bera's statistic, which one Gaussian variable in twenty exceeds
_BY_SEARCH = 3.0  # what the search for independent components adds to it, for each dimension
_SLIGHT = 0.005  # of that statistic for each row: a skewness of 0.17
_EXACT = 1e-9  # of the top singular value
_CLIP = 5.0
_AS_GOOD = 0.7  # the columns need no estimating, so they win a near tie
_BLUR = 0.5  # deviations


def dithered(rows: Array, rng: np.random.Generator) -> Array:
    """The rows with each discrete column spread evenly over its steps, which are no gaps.

    Columns in an exact relation, such as a category's indicators, are left as they are.
    """
    pilot = rows[:: len(rows) // _PILOT_ROWS + 1]
    ordered = np.sort(pilot, axis=0)
    is_repeat = np.diff(ordered, axis=0, prepend=np.nan, append=np.nan) == 0
    is_tied = (is_repeat[1:] | is_repeat[:-1]).mean(axis=0) > _TIED
    steps = np.zeros(rows.shape[1])
    for j in np.flatnonzero(is_tied):
        values, counts = np.unique(ordered[:, j], return_counts=True)
        if len(values) > 1:
            steps[j] = np.diff(values)[np.minimum(counts[1:], counts[:-1]).argmax()]
    discrete = pilot[:, steps > 0] - pilot[0, steps > 0]
    if not steps.any() or np.linalg.matrix_rank(discrete, rtol=_EXACT) < discrete.shape[1]:
        return rows
    smooth = rng.uniform(-0.5, 0.5, rows.shape)
    smooth *= steps
    return np.asarray(np.add(smooth, rows, out=smooth))


def own_variables(
    rows: Array, weights: Array, resolution: float, seed: int, *, unmix: bool = True
) -> Array | None:
    """The rows in variables of which most aren't Gaussian. None if there are no such variables.

    They are the columns or, with `unmix`, the independent components. A cluster of outliers spoils
    one direction, but a law such as the exponential spoils them all.
    """
    n, d = rows.shape
    chosen = np.flatnonzero(weights)[:: n // max(_PILOT_ROWS, _ROWS_PER_COLUMN * d) + 1]
    pilot, counts = rows[chosen], weights[chosen]
    shares = counts / counts.sum()
    pilot -= shares @ pilot
    Z, basis = invariant_rows(pilot, counts, resolution)
    varies = np.ptp(pilot, axis=0) > 0
    if not 0 < Z.shape[1] == varies.sum():  # an exact relation binds the columns' laws together
        return None
    turn = _independent_axes(Z, shares.astype(Z.dtype))
    in_components = _usual_departure(Z @ turn, counts)
    least = max(_BY_CHANCE, _SLIGHT * counts.sum())
    if in_components <= least:
        return None
    in_components -= _BY_SEARCH * (Z.shape[1] - 1)
    # Correlated columns repeat one direction's shape, so judge the white axes nearest to them.
    loadings = (Z.T * shares) @ pilot[:, varies]
    nearest = _orthonormal(loadings / (np.linalg.norm(loadings, axis=0) + 1e-300))
    if _usual_departure(Z @ nearest, counts) > max(least, _AS_GOOD * in_components):
        return rows[:, varies]
    if in_components <= least or not unmix:
        return None
    components = rows @ (basis @ _refined(Z, shares.astype(Z.dtype), turn))
    # Each component leaks a little into the others, which would show at sharp edges and steps.
    return components + _BLUR * np.random.default_rng(seed).standard_normal(components.shape)


def normal_scores(variables: Array, weights: Array, seed: int) -> Array:
    """Each column made Gaussian by its weighted ranks, with ties broken at random."""
    from scipy.special import ndtri

    scores, rng = np.empty(variables.shape), np.random.default_rng(seed)
    for j, column in enumerate(variables.T):
        shuffled = rng.permutation(len(column))
        order = shuffled[np.argsort(column[shuffled])]
        ranks = np.cumsum(weights[order]) - weights[order] / 2 + 0.5
        scores[order, j] = ndtri(ranks / (weights.sum() + 1))
    return scores


def _usual_departure(variables: Array, counts: Array) -> float:
    """Jarque and Bera's statistic of skewness and kurtosis, as most of the columns reach it."""
    shares = counts / counts.sum()
    T = np.clip(variables / np.sqrt(shares @ variables**2 + 1e-300), -_CLIP, _CLIP)
    squares = T * T
    skewness, kurtosis = shares @ (T * (squares - 3)), shares @ (squares * (squares - 6)) + 3
    statistics = counts.sum() * (skewness**2 / 6 + kurtosis**2 / 24)
    return float(np.quantile(statistics, 0.5, method="lower"))


def _independent_axes(Z: Array, shares: Array) -> Array:
    """The rotation that makes the sum of that statistic largest, by fixed-point steps."""
    turn = np.eye(Z.shape[1], dtype=Z.dtype)
    for _ in range(_STEPS):
        turn, before = _orthonormal(_stepped(Z, shares, turn)), turn
        if np.abs(np.vecdot(turn.T, before.T)).min() > 0.9999:
            break
    return turn


def _refined(Z: Array, shares: Array, axes: Array) -> Array:
    """Each axis at its own optimum, since outliers skew the whitening and so the right angles."""
    for _ in range(_OWN_STEPS):
        axes = _stepped(Z, shares, axes)
        axes /= np.linalg.norm(axes, axis=0) + 1e-30
    return axes


def _stepped(Z: Array, shares: Array, axes: Array) -> Array:
    T = np.clip(Z @ axes, -_CLIP, _CLIP)
    squares = T * T
    cubics = T * (squares - 3)
    skewness, kurtosis = shares @ cubics, shares @ (cubics * T - 3 * squares) + 3
    return np.asarray((Z.T * shares) @ ((squares - 1) * skewness + cubics * (kurtosis / 3)))


def _orthonormal(matrix: Array) -> Array:
    """The nearest matrix with orthonormal rows."""
    left, _, right = np.linalg.svd(matrix, full_matrices=False)
    return np.asarray(left @ right)
