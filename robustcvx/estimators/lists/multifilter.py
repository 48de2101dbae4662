"""The multifilter (book 5.3.1)."""

import math

import numpy as np

from robustcvx.core.arrays import Array, Mask
from robustcvx.core.moments import principal_axes
from robustcvx.estimators.lists.islands import on_islands, survivors, tail_width
from robustcvx.estimators.lists.problem import ListProblem
from robustcvx.estimators.lists.reduction import thinned

_MARGIN = 2.0  # the inliers' mean is at most this many sigmas outside [a, b]
_TRIES = 20


def multifilter(problem: ListProblem) -> Array:
    """Along a set's top axis, split it into two that overlap, or filter it (Theorem 5.16).

    The error is Õ(sigma/√alpha), or Õ(sigma/alpha) under assume="bounded". The book's step 3(a)
    should read |T₁|² + |T₂|² ≤ |T|². It fixes the variance at which to stop by a large constant.
    We go on while either step is valid, along the top axis or toward one of 20 random rows, which
    stops no sooner. The means are thinned to 2/alpha, tightest set first (Proposition 5.29).
    """
    alpha, rng = problem.alpha, problem.rng
    log = math.log(2 / alpha)
    width = 2 * tail_width(problem, alpha / (8 * log))

    def decode(X: Array, share: float) -> Array:
        inliers, means, pending = share * len(X), [], [np.arange(len(X))]
        while pending:
            members = pending.pop()
            mean = X[members].mean(axis=0)
            offsets = X[members] - mean
            variances, axes = principal_axes(offsets, np.full(len(members), 1 / len(members)))
            projections = (offsets @ v for v in _directions(offsets, variances, axes, rng))
            steps = (basic_multifilter(values, inliers, width, log, rng) for values in projections)
            sets = next(filter(None, steps), [])
            pending += [members[kept] for kept in sets if kept.sum() >= inliers / 2]
            if not sets:
                means.append((variances[0], mean))
        means.sort(key=lambda found: found[0])
        return np.reshape([mean for _, mean in means], (-1, X.shape[1]))

    found = on_islands(problem, "multifilter", decode)
    return thinned(found, problem.required_sigma("multifilter") / 2, problem.longest_list)


def _directions(offsets: Array, variances: Array, axes: Array, rng: np.random.Generator) -> Array:
    """The top axis, then unit vectors toward random rows, which lean to the wide axes."""
    toward = (offsets[rng.integers(len(offsets), size=_TRIES)] @ axes * variances) @ axes.T
    lengths = np.linalg.norm(toward, axis=1)
    return np.vstack([axes[:, 0], toward[lengths > 0] / lengths[lengths > 0, None]])


def basic_multifilter(
    values: Array, inliers: float, width: float, level: float, rng: np.random.Generator
) -> list[Mask]:
    """Two subsets that overlap by `width`, one filtered subset, or none (Proposition 5.14)."""
    n, ordered = len(values), np.sort(values)
    rank = min(int(inliers / 4), (n - 1) // 2)
    a, b = ordered[rank], ordered[-1 - rank]
    starts = ordered[(ordered >= a) & (ordered < b - width)] + 1e-6
    left, right = (
        np.searchsorted(ordered, starts + width, "right"),
        n - ordered.searchsorted(starts),
    )
    sizes = left**2 + right**2
    if len(starts) and sizes.min() <= n**2:
        start = starts[sizes.argmin()]
        return [values <= start + width, values >= start]
    scores = (values - values.clip(a - _MARGIN, b + _MARGIN)) ** 2
    return [survivors(scores, level * n / 2, rng)] if scores.mean() > level else []
