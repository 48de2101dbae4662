"""The glue that makes a covariance estimator of a driver."""

from collections.abc import Callable
from functools import partial

import numpy as np

from robustcvx.core.arrays import Array
from robustcvx.core.checks import as_count
from robustcvx.core.errors import TooLargeError
from robustcvx.core.estimate import Status
from robustcvx.drivers import Search, cutting_plane, universal_filter
from robustcvx.estimators.covariance.groups import within_reach
from robustcvx.estimators.covariance.problem import CovarianceProblem
from robustcvx.estimators.covariance.result import CovarianceEstimate, certify
from robustcvx.estimators.mean.driven import MAX_ROUNDS, budget_left
from robustcvx.relaxations.covariance_whitening import whitener

MAX_CUTTING_PLANE_COLUMNS = 30


def by_filter(
    problem: CovarianceProblem, *, removal: str = "weighted", max_rounds: int = MAX_ROUNDS
) -> CovarianceEstimate:
    """The book's Robust-Covariance (4.2.2): the universal filter on whitened outer products.

    The book removes the mean by pairing rows (4.4), which halves them and doubles eps. We centre on
    the weighted mean of each round, and the error bound allows for that.

    Args:
        removal: As for the universal filter.
        max_rounds: How many times the oracle may be asked.
    """
    driver = partial(universal_filter, removal=removal)
    return run_driver(_pruned(problem), driver, problem.wide_budget, max_rounds)


def by_cutting_plane(
    problem: CovarianceProblem, *, solver: str | None = None, max_rounds: int = 10
) -> CovarianceEstimate:
    """The separation loop (book 2.3) on the same witnesses, for up to 30 columns.

    Each cut keeps the whitening of the round that found it.

    Args:
        solver: For the master LP.
        max_rounds: How many times the oracle may be asked.
    """
    if (d := problem.rows.shape[1]) > MAX_CUTTING_PLANE_COLUMNS:
        raise TooLargeError(
            f"method='cutting_plane' takes up to {MAX_CUTTING_PLANE_COLUMNS} columns; X has {d}. "
            f"Use method='auto' or method='filter'."
        )
    return run_driver(
        _pruned(problem), partial(cutting_plane, solver=solver), problem.eps, max_rounds
    )


def _pruned(problem: CovarianceProblem) -> CovarianceProblem:
    """Whitening shows a driver one scale a round, so the plainly far rows go first."""
    return problem.restricted(within_reach(problem.rows, problem.spare, problem.resolution))


def run_driver(
    problem: CovarianceProblem,
    driver: Callable[[Search], object],
    budget: float,
    max_rounds: int = MAX_ROUNDS,
) -> CovarianceEstimate:
    """Run the driver on the near rows, and certify its best weights."""
    relaxation = problem.relaxation()

    def rank(centered: Array, weights: Array) -> int:
        return len(whitener(centered, weights, relaxation.resolution).T)

    def target(centered: Array, weights: Array) -> float:
        inliers = max(round((1 - problem.eps) * len(problem.near)), 1)
        return relaxation.threshold(inliers, rank(centered, weights))

    search = Search(
        rows=problem.rows,
        relaxation=relaxation,
        target=target,
        eps=problem.eps,
        budget=budget_left(budget, problem.near),
        rng=problem.rng,
        max_rounds=as_count(max_rounds, "max_rounds"),
    )
    driver(search)
    weights = search.best.weights
    return certify(
        problem,
        search.best,
        search.attempts,
        rank=rank(problem.rows - np.dot(weights, problem.rows), weights),
        budget=budget,
        failure=Status.ROUND_LIMIT if search.is_out_of_rounds else Status.ABOVE_THRESHOLD,
    )
