"""The default covariance estimator's plan."""

import numpy as np

from robustcvx.core.arrays import Array
from robustcvx.estimators.covariance.driven import run_driver
from robustcvx.estimators.covariance.groups import too_long, within_reach, without_groups
from robustcvx.estimators.covariance.peeling import peeled
from robustcvx.estimators.covariance.problem import CovarianceProblem
from robustcvx.estimators.covariance.result import CovarianceEstimate
from robustcvx.relaxations.covariance import OuterProducts

_MISLEADING_EPS = 0.15  # a tight cluster this large can make inliers look like the group apart
_ROWS_PER_COLUMN = 4  # with fewer, whitening hides outliers however far they are


def auto(problem: CovarianceProblem) -> CovarianceEstimate:
    """Remove only the weight that the inliers can't account for, then certify the rest.

    1. Drop rows far beyond any tail, and groups beyond a gap. This assumes no shape.
    2. Whiten, and view the rows by their lengths, along pursued directions and in the worst
       witness's subspaces. Remove what exceeds the Gaussian in each view, and repeat.
    3. If that takes too much, the inliers aren't Gaussian. Try it again with their lengths left
       free, which suits any elliptical law. If that fails too, keep step 1's weights.

    These are heuristics. The certificate depends only on the final weights.
    """
    weights = clean_weights(problem.rows, problem.spare, problem.relaxation())
    return run_driver(problem, lambda search: search.check(weights), problem.wide_budget)


def clean_weights(rows: Array, spare: int, relaxation: OuterProducts) -> Array:
    """Steps 1 to 3, on rows of which at most `spare` are outliers. Each weight is at most 1."""
    n, d = rows.shape
    kept = np.ones(n, dtype=bool)
    if spare <= 0:
        return kept.astype(float)
    if d > 1 and n < _ROWS_PER_COLUMN * d:
        kept = ~too_long(rows, spare)
    kept[kept] = without_groups(rows[kept], spare - int(np.sum(~kept)), relaxation.resolution)
    start, eps = kept.astype(float), spare / n
    budget = min(1.5 * eps, (eps + 0.5) / 2)
    plans = [(start, False), (start, True)]
    if not kept.all() and eps > _MISLEADING_EPS:
        plans.insert(1, (within_reach(rows, spare, relaxation.resolution).astype(float), False))
    for first, elliptical in plans:
        weights = peeled(rows, first, eps, budget, relaxation, elliptical=elliptical)
        if weights is not None:
            return weights
    return start
