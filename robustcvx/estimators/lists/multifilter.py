"""The multifilter (book 5.3.1)."""

import math
from collections.abc import Iterator

import numpy as np

from robustcvx.core.arrays import Array, Mask
from robustcvx.estimators.engine.methods import checked_relaxation
from robustcvx.estimators.lists.known_sigma import in_each_ball, survivors, tail_width
from robustcvx.estimators.lists.problem import ListProblem
from robustcvx.estimators.lists.reduction import thinned
from robustcvx.relaxations import Cuts, Relaxation, Spectral

_MARGIN = 2.0  # the inliers' mean is at most this many sigmas outside [a, b]
_TRIES = 20


def multifilter(problem: ListProblem, *, relaxation: Relaxation | None = None) -> Array:
    """Along a set's top axis, split it into two that overlap, or filter it (Theorem 5.16).

    The error is Õ(sigma/√alpha), or Õ(sigma/alpha) under assume="bounded". The book's step 3(a)
    should read |T₁|² + |T₂|² ≤ |T|². It fixes the variance at which to stop by a large constant.
    We go on while either step is valid, along the top axis or toward one of 20 random rows, which
    stops no sooner. The means are thinned to 2/alpha, tightest set first (Proposition 5.29).

    Args:
        relaxation: The witness set whose oracle gives the directions, spectral by default. Either
            step is safe along any direction, but the error is small only in those that it tests.
    """
    alpha, rng, witnesses = problem.alpha, problem.rng, checked_relaxation(relaxation) or Spectral()
    log = math.log(2 / alpha)
    width = 2 * tail_width(problem, alpha / (8 * log))

    def decode(X: Array, share: float) -> Array:
        inliers, means, pending = share * len(X), [], [np.arange(len(X))]
        while pending:
            members = pending.pop()
            mean = X[members].mean(axis=0)
            offsets = X[members] - mean
            worst = witnesses.separate(offsets, np.full(len(members), 1 / len(members)), 1.0)
            projections = (offsets @ v for v in _directions(offsets, worst.cuts, rng))
            steps = (basic_multifilter(values, inliers, width, log, rng) for values in projections)
            sets = next(filter(None, steps), [])
            pending += [members[kept] for kept in sets if kept.sum() >= inliers / 2]
            if not sets:
                means.append((worst.value, mean))
        means.sort(key=lambda found: found[0])
        return np.reshape([mean for _, mean in means], (-1, X.shape[1]))

    found = in_each_ball(problem, "multifilter", decode)
    return thinned(found, problem.required_sigma("multifilter") / 2, problem.longest_list)


def _directions(offsets: Array, cuts: Cuts, rng: np.random.Generator) -> Iterator[Array]:
    """Unit gradients of the scores at random rows: the worst witness's, then all the witnesses'.

    A witness H has gradient 2Hy at the row y. For the spectral set, the first is the top axis, and
    the others point toward their rows and lean to the wide axes.
    """
    rows, steps = offsets[rng.integers(len(offsets), size=_TRIES)], np.eye(offsets.shape[1])

    def gradients() -> Iterator[Array]:
        yield (cuts(rows[0] + steps) - cuts(rows[0] - steps))[0]
        values = cuts(rows).mean(axis=1)
        yield from (values @ (cuts(row + steps) - cuts(row - steps)) for row in rows)

    return (slope / length for slope in gradients() if (length := np.linalg.norm(slope)))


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
