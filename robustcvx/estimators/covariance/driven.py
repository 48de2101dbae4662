"""Any driver on whitened outer products: the book's Robust-Covariance (4.2.2).

The book removes the mean by pairing rows (4.4), which halves them and doubles eps. We centre on
the weighted mean of each round, and the error bound allows for that.
"""

import math
from dataclasses import replace
from functools import cached_property

import numpy as np

from robustcvx.core.arrays import Array
from robustcvx.core.errors import TooLargeError
from robustcvx.core.estimate import Status
from robustcvx.core.moments import WeightedRows, symmetric_factor
from robustcvx.drivers import Search, cutting_plane, universal_filter
from robustcvx.drivers.search import Attempt, Violation
from robustcvx.estimators.covariance.problem import CovarianceProblem
from robustcvx.estimators.covariance.pruning import within_reach
from robustcvx.estimators.covariance.result import CovarianceEstimate, certify
from robustcvx.estimators.engine.alternation import alternate
from robustcvx.estimators.engine.problem import MeanProblem, wide_budget
from robustcvx.estimators.engine.run import Engine
from robustcvx.relaxations import Separation, Spectral
from robustcvx.relaxations.covariance import OuterProducts
from robustcvx.relaxations.covariance_whitening import whitener

MAX_CUTTING_PLANE_COLUMNS = 30
MAX_PRODUCTS = 100_000_000  # cells
_CUTTING_PLANE_ROUNDS = 10


def by_engine(problem: CovarianceProblem, engine: Engine) -> CovarianceEstimate:
    """The filter and the separation loop get an oracle that never forms the outer products.

    Any other driver or witness set gets them as its rows.
    """
    d, driver = problem.rows.shape[1], getattr(engine.driver, "func", None)
    if driver is cutting_plane and d > MAX_CUTTING_PLANE_COLUMNS:
        raise TooLargeError(
            f"method='cutting_plane' takes up to {MAX_CUTTING_PLANE_COLUMNS} columns; X has {d}. "
            f"Use method='auto' or method='filter'."
        )
    # Whitening shows a driver one scale a round, so the plainly far rows go first.
    problem = problem.restricted(
        within_reach(problem.rows, problem.max_outliers, problem.resolution)
    )
    is_spectral = engine.relaxation is None or type(engine.relaxation) is Spectral
    if not (is_spectral and driver in (universal_filter, cutting_plane)):
        return _on_products(problem, engine, is_spectral)
    usual = _CUTTING_PLANE_ROUNDS if driver is cutting_plane else None
    limited = replace(engine, max_rounds=engine.max_rounds or usual)
    return engine.within_budget(
        lambda budget: _search(problem, limited, budget), problem.eps, has_light_tails=False
    )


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

    def _improves(self, attempt: Attempt) -> bool:
        return True

    def _has_stalled(self) -> bool:
        return False

    def _violation(self, weights: Array, found: Separation, target: float) -> Violation:
        return _AboutTheMean(self.rows, weights, found.cuts, target, found.factors)


def _search(problem: CovarianceProblem, engine: Engine, budget: float) -> CovarianceEstimate:
    relaxation = problem.relaxation()

    def rank(weights: Array) -> int:
        return len(whitener(problem.rows, weights, relaxation.resolution).T)

    def target(weighted: WeightedRows) -> float:
        return problem.target(rank(weighted.weights))

    settings = (problem.eps, budget, problem.rng)
    search = engine.search(
        problem.rows, problem.near, relaxation, target, *settings, kind=_ToTheEnd
    )
    failure = Status.ROUND_LIMIT if search.is_out_of_rounds else Status.ABOVE_THRESHOLD
    last = search.best
    return certify(
        problem, last, search.attempts, rank=rank(last.weights), budget=budget, failure=failure
    )


def _on_products(
    problem: CovarianceProblem, engine: Engine, is_spectral: bool
) -> CovarianceEstimate:
    """Each round whitens by the symmetric root, which keeps each product with its two columns."""
    (n, d), near = problem.rows.shape, problem.near
    if n * d * (d + 1) // 2 > MAX_PRODUCTS:
        raise TooLargeError(
            f"This driver or relaxation needs every row's outer product, {n * d * (d + 1) // 2:,} "
            f"cells in all; the limit is {MAX_PRODUCTS:,}. Use method='auto' or method='filter'."
        )
    eps = max(problem.max_outliers, 0) / n
    inliers = math.ceil((1 - eps) * n)

    def products(kept: Array) -> MeanProblem:
        weights = kept[near] / kept[near].sum()
        basis = symmetric_factor(whitener(problem.rows, weights, problem.resolution))
        rows = OuterProducts().lift((problem.rows - weights @ problem.rows) @ basis)
        if not is_spectral:
            return MeanProblem(rows, eps, 1.0, "subgaussian", problem.rng, clean=_clean_products)
        variance = problem.target(d) / Spectral().threshold(inliers, rows.shape[1])
        return MeanProblem(rows, eps, math.sqrt(variance), "subgaussian", problem.rng)

    def judged(kept: Array) -> CovarianceEstimate:
        judge = Engine(lambda search: search.check(kept[near]))
        return _search(problem, judge, wide_budget(problem.eps))

    start = near * 1.0 if engine.start is None else engine.start
    kept, history, is_settled = alternate(products, start, near, engine)
    found = judged(kept)
    was_cut_short = found.status == Status.ABOVE_THRESHOLD and engine.max_rounds and not is_settled
    return replace(
        found, status=Status.ROUND_LIMIT if was_cut_short else found.status, history=history
    )


def _clean_products(rng: np.random.Generator, n: int, features: int) -> Array:
    return OuterProducts().lift(rng.standard_normal((n, math.isqrt(2 * features))))
