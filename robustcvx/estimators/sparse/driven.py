"""The shared drivers, run on a sparse oracle."""

from dataclasses import replace
from functools import partial

import numpy as np

from robustcvx.core.arrays import Array
from robustcvx.core.capped_simplex import removed_share
from robustcvx.core.estimate import Estimate, Round, Status
from robustcvx.core.moments import WeightedRows, weighted_mean
from robustcvx.core.univariate import count_at_least
from robustcvx.drivers.search import Attempt, Target
from robustcvx.estimators.engine.certify import certified_limit, certify, projected
from robustcvx.estimators.engine.problem import MeanProblem
from robustcvx.estimators.engine.run import Engine
from robustcvx.estimators.engine.targets import inlier_target, top_inlier_variance
from robustcvx.estimators.sparse.certificate import certified, uncertified
from robustcvx.estimators.sparse.problem import SparseProblem
from robustcvx.relaxations import Relaxation, Separation, Sparse
from robustcvx.relaxations.sparse_search import (
    SparseSearch,
    along_axes,
    column_variances,
    sparse_axes,
)
from robustcvx.solvers.sparse_vectors import largest

MAX_SOLVED_COLUMNS = 1000
_SCREENED_COLUMNS = 100
_SAMPLED_ROWS = 20_000
_ROUNDING = 1e-6  # of a float32 covariance's entries, which d like columns can add up
_RESOLUTION = 1e-30  # float32 sums of squares below it may have vanished


class _Screened(Sparse):
    """The witnesses on the columns that covary most with the widest k-sparse directions."""

    def separate(self, centered: Array, weights: Array, level: float | None) -> Separation:
        heights = along_axes(centered, sparse_axes(centered, weights, self.k)[1])
        covariances = np.abs(heights * weights @ centered).max(axis=0)
        columns = largest(covariances, 2 * self.k + _SCREENED_COLUMNS)
        found = super().separate(centered[:, columns], weights, level)
        return found.embedded(columns, centered.shape[1])


def by_engine(problem: SparseProblem, engine: Engine) -> Estimate:
    """Any driver on the sparse relaxation (book 3.6), or on another set.

    Past 1,000 columns an SDP whose value is near the target takes minutes. So the driver first gets
    the relaxation on screened columns. If closed-form duals then certify its weights on all the
    columns, it is done. Otherwise it starts again with the whole relaxation, and with a fresh
    `max_rounds`. The history has both runs.

    Another set's weights are put to the sparse relaxation for a certificate. If it has a
    projection, that takes the place of keeping k entries, and there is no certificate.
    """
    k, d = problem.k, problem.X.shape[1]
    earlier: tuple[Round, ...] = ()
    if engine.relaxation is None and d > MAX_SOLVED_COLUMNS:
        Sparse.require_small(d)
        screened = weights_by(problem, replace(engine, relaxation=_Screened(k)))
        if verdict := _if_certified(problem, Sparse(k, max_steps=0), screened):
            return verdict
        earlier = screened.history
    oracle = engine.relaxation or Sparse(k)
    found = weights_by(problem, replace(engine, relaxation=oracle))
    found = replace(found, history=earlier + found.history)
    if type(oracle) is Sparse and oracle.k == k:
        return certified(problem, found)
    plain = uncertified(problem, found)
    if oracle.has_projection:
        mean = weighted_mean(problem.X, np.asarray(found.weights))
        return projected(replace(plain, value=mean), oracle)
    return plain if d > MAX_SOLVED_COLUMNS else _if_certified(problem, Sparse(k), found) or plain


def _if_certified(problem: SparseProblem, oracle: Sparse, found: Estimate) -> Estimate | None:
    verdict = replace(
        certify_sparse(problem, oracle, np.asarray(found.weights)), history=found.history
    )
    return certified(problem, verdict) if verdict.status == Status.CERTIFIED else None


def by_local_search(problem: SparseProblem, engine: Engine) -> Estimate:
    """Any driver along k-sparse directions of too much variance, with no SDP, for any d.

    Diakonikolas, Kane, Karmalkar, Price and Stewart find them among the largest entries of the
    whole covariance. We start from those of the widest columns, and go on by truncated power
    steps. That takes O(nd) memory, but gives up their guarantee.
    """
    if engine.relaxation is not None:
        return by_engine(problem, engine)
    engine = replace(engine, relaxation=SparseSearch(problem.k))
    return uncertified(problem, weights_by(problem, engine))


def weights_by(problem: SparseProblem, engine: Engine) -> Estimate:
    """The dense mean of the standardized columns, under the engine's relaxation."""
    is_sparse = isinstance(engine.relaxation, Sparse)
    target = partial(sparse_target, problem.k) if is_sparse else inlier_target
    return engine.mean(problem.standardized(), target)


def sparse_target(k: int, problem: MeanProblem, relaxation: Relaxation, unit: float) -> Target:
    """The value that inliers alone would show, on standardized columns.

    With sigma unknown it is that of independent columns or, if correlations make it larger, the
    robust variance along the worst sparse directions.
    """
    if problem.sigma is not None:
        return inlier_target(problem, relaxation, unit)
    n, d = problem.X.shape
    inliers = count_at_least(1 - problem.eps, n)
    clean = relaxation.threshold(inliers, d)
    looseness = max(1.0, clean / SparseSearch(k).threshold(inliers, d))

    def estimated(weighted: WeightedRows) -> float:
        centered, weights = weighted.centered, weighted.weights
        values, axes = sparse_axes(centered, weights, k)
        # Weights that spent eps on the wrong rows must not pass for clean, hence the wider share.
        along = WeightedRows(along_axes(centered, axes).T, weights)
        top = top_inlier_variance(along, values, np.eye(len(axes)), problem.wide_budget)
        return max(clean * float(np.median(column_variances(centered, weights))), looseness * top)

    return estimated


def certify_sparse(problem: SparseProblem, oracle: Sparse, weights: Array) -> Estimate:
    """The relaxation's verdict on the weights. It works only until that is known."""
    standard = problem.standardized(np.float32, weighted_mean(problem.X, weights))
    chosen = problem.rng.permutation(len(weights))[:_SAMPLED_ROWS]
    estimate_target = sparse_target(problem.k, standard, oracle, 1.0)
    target = estimate_target(
        WeightedRows(standard.X[chosen], weights[chosen] / weights[chosen].sum())
    )
    found = oracle.separate(standard.X, weights, certified_limit(standard, target))
    value = found.value * (1 + _ROUNDING * problem.X.shape[1])
    value = max(value, _RESOLUTION) if problem.sigma else value
    removed = removed_share(weights)
    return certify(
        standard,
        Attempt(weights, value, target, found.proof),
        [(value, removed)],
        unit=1.0,
        budget=max(problem.wide_budget, removed),
        mean=np.zeros(problem.X.shape[1]),
    )
