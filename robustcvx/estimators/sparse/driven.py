"""The shared drivers, run on a sparse oracle."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from robustcvx import drivers
from robustcvx.core.arrays import Array
from robustcvx.core.checks import as_count
from robustcvx.core.estimate import Estimate
from robustcvx.drivers.search import Search, Target
from robustcvx.estimators.mean.driven import MAX_ROUNDS, run_driver, run_within_budget
from robustcvx.estimators.mean.problem import MeanProblem
from robustcvx.estimators.mean.targets import inlier_target, top_inlier_variance
from robustcvx.estimators.sparse.certificate import certified, uncertified
from robustcvx.estimators.sparse.problem import SparseProblem
from robustcvx.relaxations import Relaxation, Sparse
from robustcvx.relaxations.sparse_search import (
    SparseSearch,
    column_variances,
    projected,
    sparse_axes,
)


def relaxed_filter(
    problem: SparseProblem, *, removal: str = "weighted", max_rounds: int = MAX_ROUNDS
) -> Estimate:
    """The universal filter, scoring rows by the relaxation's worst witness (book 3.6)."""
    driver = partial(drivers.universal_filter, removal=removal)
    found = _run(problem, driver, Sparse(problem.k), max_rounds, loses_inliers=True)
    return certified(problem, found)


def cutting_plane(
    problem: SparseProblem, *, solver: str | None = None, max_rounds: int = MAX_ROUNDS
) -> Estimate:
    """The separation loop of book Theorem 3.25: each witness is a cut on the weights."""
    driver = partial(drivers.cutting_plane, solver=solver)
    return certified(problem, _run(problem, driver, Sparse(problem.k), max_rounds))


def primal_dual(problem: SparseProblem, *, max_rounds: int = MAX_ROUNDS) -> Estimate:
    """The primal-dual iteration, with the reweighting SDP taken over the sparse set."""
    return certified(problem, _run(problem, drivers.primal_dual, Sparse(problem.k), max_rounds))


def sparse_filter(
    problem: SparseProblem, *, removal: str = "weighted", max_rounds: int = MAX_ROUNDS
) -> Estimate:
    """An SDP-free filter along k-sparse directions of too much variance, for any d.

    Diakonikolas, Kane, Karmalkar, Price and Stewart find them among the largest entries of the
    whole covariance. We start from those of the widest columns, and go on by truncated power
    steps. That takes O(nd) memory, but gives up their guarantee.
    """
    driver = partial(drivers.universal_filter, removal=removal)
    found = _run(problem, driver, SparseSearch(problem.k), max_rounds, loses_inliers=True)
    return uncertified(problem, found)


def descent(problem: SparseProblem, *, max_rounds: int = MAX_ROUNDS) -> Estimate:
    """SDP-free projected descent on the largest k-sparse variance that a local search finds."""
    return uncertified(problem, _run(problem, drivers.descent, SparseSearch(problem.k), max_rounds))


def sparse_target(k: int, problem: MeanProblem, relaxation: Relaxation, unit: float) -> Target:
    """The value that inliers alone would show, on standardized columns.

    With sigma unknown it is that of independent columns or, if correlations make it larger, the
    robust variance along the worst sparse directions.
    """
    if problem.sigma is not None:
        return inlier_target(problem, relaxation, unit)
    n, d = problem.X.shape
    inliers = math.ceil((1 - problem.eps) * n)
    clean = relaxation.threshold(inliers, d)
    looseness = max(1.0, clean / SparseSearch(k).threshold(inliers, d))

    def estimated(centered: Array, weights: Array) -> float:
        values, axes = sparse_axes(centered, weights, k)
        # Weights that spent eps on the wrong rows must not pass for clean, hence the wider share.
        along = projected(centered, axes).T
        top = top_inlier_variance(along, weights, values, np.eye(len(axes)), problem.wide_budget)
        return max(clean * float(np.median(column_variances(centered, weights))), looseness * top)

    return estimated


def _run(
    problem: SparseProblem,
    driver: Callable[[Search], object],
    oracle: Sparse,
    max_rounds: int,
    *,
    loses_inliers: bool = False,
) -> Estimate:
    run = partial(
        run_driver,
        problem.standardized(),
        driver,
        oracle,
        max_rounds=as_count(max_rounds, "max_rounds"),
        target=partial(sparse_target, problem.k),
    )
    return run_within_budget(problem, run, loses_inliers=loses_inliers)
