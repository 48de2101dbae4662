"""The loop for a task whose rows depend on its parameters: fit, test the rows, and fit again."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from robustcvx.core.arrays import Array, Mask
from robustcvx.core.capped_simplex import removed_share
from robustcvx.core.estimate import Round
from robustcvx.core.moments import squared_norms
from robustcvx.estimators.engine.problem import MeanProblem
from robustcvx.estimators.engine.run import Engine

MAX_FITS = 20
SETTLED = 0.5  # of the sampling error


class Settled(NamedTuple):
    """The last weights, at most 1 a row of X, and whether another fit would change them much."""

    kept: Array
    history: tuple[Round, ...]
    is_settled: bool


def alternate(
    test: Callable[[Array], MeanProblem], kept: Array, near: Mask, engine: Engine
) -> Settled:
    """Find weights for the rows at the last fit, until the weights stop moving those rows' mean.

    Each round starts afresh, so inliers that looked odd at a poor fit come back at a better one.

    Args:
        test: From each row's share of weight to the near rows at that fit, with what is known of
            their spread.
        kept: The shares to start from.
        near: The rows of X that aren't so far out that they must be outliers.
    """
    inner, history = engine.inner(near), []
    for _ in range(engine.max_rounds or MAX_FITS):
        problem = test(kept)
        found = inner.mean(problem)
        assert found.weights is not None and found.certificate is not None
        before, kept = kept[near] / kept[near].sum(), np.zeros(len(near))
        kept[near] = found.weights / found.weights.max()
        history.append(Round(found.certificate.value, removed_share(kept)))
        if _has_settled(problem.X, before, found.weights):
            return Settled(kept, tuple(history), True)
    return Settled(kept, tuple(history), False)


def _has_settled(rows: Array, before: Array, after: Array) -> bool:
    used = (before > 0) | (after > 0)
    rows, before, after = rows if used.all() else rows[used], before[used], after[used]
    with np.errstate(over="ignore", invalid="ignore"):
        mean = after @ rows
        variance = after @ squared_norms(rows) - mean @ mean
        shift = np.linalg.norm(before @ rows - mean)
    return bool(shift <= SETTLED * math.sqrt(max(float(variance), 0) / len(rows)))
