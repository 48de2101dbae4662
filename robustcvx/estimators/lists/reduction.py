"""Shorten a list without losing its good candidate (book 5.3.3)."""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from robustcvx.core.arrays import Array, Mask
from robustcvx.core.capped_simplex import lightest_weights
from robustcvx.core.checks import as_positive, as_samples
from robustcvx.core.errors import InputError
from robustcvx.core.scaling import distances_from
from robustcvx.estimators.lists.problem import as_alpha

if TYPE_CHECKING:
    import cvxpy as cp

TAIL = 0.1  # times alpha: the share of the inliers that may lie beyond the radius
_GREEDY_ROUNDS = 20


def reduce_list(X: ArrayLike, candidates: ArrayLike, alpha: float, radius: float) -> Array:
    """The candidates that the data supports, thinned to be 2·radius apart (Theorem 5.30).

    O(1/alpha) remain. Take `radius` to be the best candidate's error plus the distance beyond which
    an alpha/10 share of the inliers lies in any direction. One that remains is then near it.

    Example:
        >>> X = np.random.default_rng(0).standard_normal((400, 2))
        >>> reduce_list(X, [[0, 0], [0.5, 0], [20, 0]], 0.5, radius=2.5).tolist()
        [[0.0, 0.0]]
    """
    rows, points = as_samples(X), as_samples(candidates, "candidates")
    share, radius = as_alpha(alpha), as_positive(radius, "radius")
    if points.shape[1] != rows.shape[1]:
        raise InputError(f"candidates must have {rows.shape[1]} columns, not {points.shape[1]}.")
    return thinned(supported(rows, points, share, radius), 2 * radius, len(points))


def supported(X: Array, candidates: Array, alpha: float, radius: float) -> Array:
    """Those around which an alpha share of the rows is concentrated toward each other candidate."""
    tails = (_beyond(X, center, candidates, radius) for center in candidates)
    return candidates[[_has_support(beyond, alpha) for beyond in tails]]


def support_problem(beyond: Mask, alpha: float) -> "cp.Problem":
    """The LP of Theorem 5.30. The candidate is supported if its value reaches 1.

    Rows that lie beyond the radius in the same directions share one weight.

    Args:
        beyond: Whether each row lies beyond the radius in each direction, shape (n, directions).
        alpha: The inliers' share.
    """
    import cvxpy as cp
    from scipy.sparse import csr_array

    packed = np.ascontiguousarray(np.packbits(beyond, axis=1))
    codes = packed.view(f"V{packed.shape[1]}")
    _, first, counts = np.unique(codes, return_index=True, return_counts=True)
    weights = cp.Variable(len(first), nonneg=True, name="weights")
    tails = csr_array(beyond[first].T, dtype=float) @ weights
    caps = counts / (alpha * len(beyond))
    return cp.Problem(cp.Maximize(cp.sum(weights)), [weights <= caps, tails <= TAIL * alpha])


def thinned(candidates: Array, gap: float, most: int) -> Array:
    """Each in turn, unless it is within `gap` of one kept (Proposition 5.29).

    The gap grows until at most `most` remain.
    """
    kept, distances = [], np.full(len(candidates), np.inf)
    while (distances > gap).any():
        kept.append(int((distances > gap).argmax()))
        distances = np.minimum(distances, distances_from(candidates, candidates[kept[-1]]))
        if len(kept) > most:
            gap, kept, distances = 1.1 * gap, [], np.full(len(candidates), np.inf)
    return candidates[kept]


def _beyond(X: Array, center: Array, candidates: Array, radius: float) -> Mask:
    lengths = distances_from(candidates, center)
    directions = (candidates - center) / np.where(lengths > 0, lengths, 1)[:, None]
    with np.errstate(all="ignore"):
        return np.asarray(np.abs((X - center) @ directions.T) > radius)


def _has_support(beyond: Mask, alpha: float) -> bool:
    """At some prices of the tails, the cheapest rows often solve the LP or refute it."""
    prices: Array = np.ones(beyond.shape[1])
    for _ in range(_GREEDY_ROUNDS):
        tails = lightest_weights(beyond @ prices, 1 - alpha) @ beyond
        if tails.max() <= TAIL * alpha:
            return True
        if tails @ prices > TAIL * alpha * prices.sum():
            return False
        prices = prices / 2 + prices.sum() / 2 * tails / tails.sum()
    from robustcvx.solvers import conic

    problem = support_problem(beyond, alpha)
    conic.solve_feasible(problem)
    return bool(problem.value >= 1 - 1e-6)
