"""Lanczos with a bound that follows the spectrum, for maps whose products are expensive."""

import math
from collections.abc import Callable

import numpy as np

from robustcvx.core.arrays import Array

SLACK = 1 / 0.9  # no bound of an estimator's is closer to the estimate than this
_MOST_SLACK, _TRIALS = 1.35, 600  # the bounds that are tried, over the estimate
_PAIRS = 4
_MAX_STEPS = 100  # by Chebyshev's polynomials, enough for a slack of 1.03 on any spectrum


def top_pairs(
    times: Callable[[Array], Array],
    start: Array,
    level: float,
    failure: float,
    slack: float = SLACK,
) -> tuple[float, Array, Array]:
    """A bound on a semidefinite map's top eigenvalue, and Ritz values and vectors, largest first.

    The Lanczos vectors are pₖ(M)v for orthonormal polynomials pₖ, so v has a squared component of
    at most 1/Σpₖ(λ)² along an eigenvalue λ. That falls as λ rises past the Ritz values, and a
    uniformly random v is rarely so short along the top one (van Dorsselaer, Hochstenbach and van
    der Vorst, 2000). This one event, of probability `failure`, covers every step, so we may stop
    once the bound is below `level`. If the estimate settles above `level`, it stands in for the
    bound. No bound is less than `slack` times the estimate.
    """
    shortest = failure**2 * math.pi / (2 * len(start))
    slacks = np.geomspace(slack, _MOST_SLACK, _TRIALS)
    basis = np.empty((_MAX_STEPS + 1, len(start)))
    basis[0] = start / np.linalg.norm(start)
    T, top = np.zeros((_MAX_STEPS + 1,) * 2), 0.0
    for k in range(1, _MAX_STEPS + 1):
        image = times(basis[k - 1])
        T[k - 1, k - 1] = image @ basis[k - 1]
        for _ in range(2):  # the second pass removes the first one's rounding
            image -= basis[:k] @ image @ basis[:k]
        values, mixtures = np.linalg.eigh(T[:k, :k])
        T[k, k - 1] = max(float(np.linalg.norm(image)), 1e-30)
        basis[k] = image / T[k, k - 1]
        trials, squares = slacks * max(values[-1], 1e-30), 1.0
        last, polynomial = np.zeros(len(trials)), np.ones(len(trials))
        for j in range(k):
            step = (trials - T[j, j]) * polynomial - T[j, j - 1] * last
            last, polynomial = polynomial, step / T[j + 1, j]
            squares = squares + polynomial**2
        bound = float(trials.min(where=squares * shortest >= 1, initial=np.inf))
        if level < values[-1] < 1.05 * top:
            bound = float(trials[0])
        if bound < level or bound <= trials[0]:
            break
        top = values[-1]
    return bound, values[: -_PAIRS - 1 : -1], mixtures.T[: -_PAIRS - 1 : -1] @ basis[:k]
