"""What the decoders that know sigma share: naive clustering, tails and random removal."""

import math
from collections.abc import Callable, Iterator

import numpy as np

from robustcvx.core.arrays import Array, Indices, Mask
from robustcvx.core.errors import InputError
from robustcvx.core.scaling import distances_from
from robustcvx.core.univariate import NORMAL
from robustcvx.estimators.lists.problem import ListProblem

_RADIUS = 1e3  # times sigma √d: holds all the inliers, and loses no digits that matter
_DRAWS = 10  # times 1/alpha random rows hold no inlier with chance e⁻¹⁰


def in_each_ball(
    problem: ListProblem, method: str, decode: Callable[[Array, float], Array]
) -> Array:
    """Call `decode(rows, alpha)` on each wide ball that could hold the inliers.

    The rows are centred on the ball and divided by sigma, and alpha is the inliers' share of them.
    """
    sigma = problem.required_sigma(method)
    found = [
        origin + sigma * decode((rows - origin) / sigma, min(1.0, problem.inliers / len(rows)))
        for origin, rows in _balls(problem, _RADIUS * sigma * math.sqrt(problem.X.shape[1]))
    ]
    if not sum(map(len, found)):
        d = problem.X.shape[1]
        advice = f"It needs more inliers than the {d} columns. " if problem.inliers < d else ""
        raise InputError(
            f"method={method!r} found no {problem.alpha:.3g} share of the rows with a spread of "
            f"sigma={sigma:g}. {advice}Raise sigma, lower alpha, or use method='auto'."
        )
    return np.vstack(found)


def likely_an_inlier(n: int, alpha: float, rng: np.random.Generator) -> Indices:
    """Enough random rows that one is almost surely an inlier."""
    return rng.choice(n, min(n, math.ceil(_DRAWS / alpha)), replace=False)


def tail_width(problem: ListProblem, share: float) -> float:
    """In any direction, at most this share of the inliers lie so many sigmas above their mean."""
    return NORMAL.inv_cdf(1 - share) if problem.assume == "subgaussian" else share**-0.5


def survivors(scores: Array, goal: float, rng: np.random.Generator) -> Mask:
    """Remove one row at a time, with chance in proportion to its score, until they sum to `goal`.

    Exponential clocks that run at the scores' rates give the whole order of removal at once.
    """
    order = np.argsort(scores / rng.exponential(size=len(scores)))
    kept = np.zeros(len(scores), bool)
    kept[order] = np.cumsum(scores[order]) <= goal
    return kept


def _balls(problem: ListProblem, radius: float) -> Iterator[tuple[Array, Array]]:
    X, is_covered = problem.X, np.zeros(len(problem.X), bool)
    for seed in likely_an_inlier(len(X), problem.alpha, problem.rng):
        if not is_covered[seed]:
            distances = distances_from(X, X[seed])
            is_covered |= distances <= radius / 2
            if (distances <= radius).sum() >= problem.inliers / 2:
                yield X[seed], X[distances <= radius]
