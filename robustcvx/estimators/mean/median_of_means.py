"""Bucketing, which gives heavy-tailed inliers the sampling error of sub-Gaussian ones."""

import math
from dataclasses import replace

import numpy as np

from robustcvx.core.capped_simplex import removed_share
from robustcvx.core.checks import as_count
from robustcvx.core.errors import InputError
from robustcvx.core.estimate import Estimate
from robustcvx.core.univariate import count_at_most
from robustcvx.estimators.engine.certify import only_if_certified
from robustcvx.estimators.engine.problem import MeanProblem
from robustcvx.estimators.engine.run import Engine, certify_weights, near_rows

_CORRUPTED = 0.2  # the share of buckets that outliers may spoil, at the default size
_UNLUCKY = 0.05  # the share of clean buckets that may be far out
_LEAST_BUCKETS = 100


def median_of_means(problem: MeanProblem, *, buckets: int | None = None) -> Estimate:
    """The universal filter on the means of random buckets, where it plays the median's part.

    With k buckets and covariance ⪯ σ² I, the error is O(σ (√(d/n) + √(k/n))) except with
    probability exp(-Ω(k)), however heavy the tails. Each outlier can spoil a bucket, so k must be
    a multiple of eps·n, and with a large eps the buckets are single rows. A row has its bucket's
    weight. The result is certified only if those weights pass the test on the rows themselves.

    Args:
        buckets: How many, above 2·eps·n. By default 5·eps·n, and at least 100 and 2·d.
    """
    n, d = problem.X.shape
    outliers = count_at_most(problem.eps, n)
    if buckets is None:
        buckets = min(max(math.ceil(outliers / _CORRUPTED), _LEAST_BUCKETS, 2 * d), n)
    elif not 2 * outliers < as_count(buckets, "buckets") <= n:
        raise InputError(
            f"buckets must be above {2 * outliers} (twice the outliers, each of which can spoil "
            f"one) and at most the {n} rows; got {buckets}."
        )
    frame, near = near_rows(problem)
    order = problem.rng.permutation(np.flatnonzero(near))
    buckets = min(buckets, len(order))
    starts = np.arange(buckets) * len(order) // buckets
    sizes = np.diff(starts, append=len(order))
    means = np.add.reduceat(frame.standardized(problem.X[order]), starts) / sizes[:, None]

    corrupted = max(outliers - (n - len(order)), 0) / buckets
    inner = replace(
        problem,
        X=means,
        eps=min(corrupted + _UNLUCKY, max(corrupted, 0.45), 0.499),
        sigma=problem.sigma and problem.sigma / frame.unit / math.sqrt(sizes.min()),
    )
    filtered = Engine().mean(inner)
    assert filtered.weights is not None
    weights = np.zeros(n)
    weights[order] = np.repeat(filtered.weights, sizes)
    weights /= weights.sum()
    budget = max(problem.wide_budget, removed_share(weights))
    return only_if_certified(certify_weights(problem, weights, budget))
