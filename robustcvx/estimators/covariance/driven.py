"""The book's drivers on whitened outer products."""

from collections.abc import Callable
from functools import cached_property, partial

import numpy as np

from robustcvx.core.arrays import Array
from robustcvx.core.checks import as_count
from robustcvx.core.errors import TooLargeError
from robustcvx.core.estimate import Status
from robustcvx.drivers import Search, cutting_plane, universal_filter
from robustcvx.drivers.search import Attempt, Violation
from robustcvx.estimators.covariance.groups import within_reach
from robustcvx.estimators.covariance.problem import CovarianceProblem
from robustcvx.estimators.covariance.result import CovarianceEstimate, certify
from robustcvx.estimators.mean.driven import MAX_ROUNDS, budget_left
from robustcvx.relaxations import Separation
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
    return _run(problem, driver, problem.wide_budget, max_rounds)


def by_cutting_plane(
    problem: CovarianceProblem, *, solver: str | None = None, max_rounds: int = 10
) -> CovarianceEstimate:
    """The separation loop (book 2.3) on the same witnesses, for up to 30 columns.

    Each cut keeps the whitening of the round that found it. If a run within eps isn't
    certified, the inliers' tails may be heavy, and a second run may remove 2·eps.

    Args:
        solver: For the master LP.
        max_rounds: How many times the oracle may be asked in each run.
    """
    if (d := problem.rows.shape[1]) > MAX_CUTTING_PLANE_COLUMNS:
        raise TooLargeError(
            f"method='cutting_plane' takes up to {MAX_CUTTING_PLANE_COLUMNS} columns; X has {d}. "
            f"Use method='auto' or method='filter'."
        )
    run = partial(_run, problem, partial(cutting_plane, solver=solver), max_rounds=max_rounds)
    first = run(problem.eps)
    return first if first.status == Status.CERTIFIED else run(problem.wide_budget)


class _AboutTheMean(Violation):
    """A quadratic witness is found about the weighted mean, and holds only there."""

    @cached_property
    def center(self) -> Array:
        return np.asarray(self.weights @ self.rows)


class _ToTheEnd(Search):
    """A search whose answer is its last weights, as the book's is.

    A cluster's whitened fourth moment grows as its share shrinks, so the value rises while it is
    being removed. A lower value is then no sign of better weights, nor a higher one of a stall.
    """

    last: Attempt

    def check(self, weights: Array, *, primal_value: float = 0.0) -> Violation | None:
        found = super().check(weights, primal_value=primal_value)
        return found and _AboutTheMean(found.rows, found.weights, found.cuts, found.target)

    def ask_oracle(self, weights: Array) -> tuple[Separation, float]:
        found, target = super().ask_oracle(weights)
        self.last = Attempt(weights, found.value, target, found.proof)
        return found, target

    def _has_stalled(self) -> bool:
        return False


def _run(
    problem: CovarianceProblem, driver: Callable[[Search], object], budget: float, max_rounds: int
) -> CovarianceEstimate:
    """Whitening shows a driver one scale a round, so the plainly far rows go first."""
    problem = problem.restricted(within_reach(problem.rows, problem.spare, problem.resolution))
    relaxation = problem.relaxation()

    def rank(weights: Array) -> int:
        return len(whitener(problem.rows, weights, relaxation.resolution).T)

    search = _ToTheEnd(
        rows=problem.rows,
        relaxation=relaxation,
        target=lambda _, weights: problem.target(rank(weights)),
        eps=problem.eps,
        budget=budget_left(budget, problem.near),
        rng=problem.rng,
        max_rounds=as_count(max_rounds, "max_rounds"),
    )
    driver(search)
    failure = Status.ROUND_LIMIT if search.is_out_of_rounds else Status.ABOVE_THRESHOLD
    last = search.last
    return certify(
        problem, last, search.attempts, rank=rank(last.weights), budget=budget, failure=failure
    )
