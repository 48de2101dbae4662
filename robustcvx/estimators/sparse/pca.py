"""Sparse PCA in the spiked model: inliers N(μ, σ²(I + ρ·vvᵀ)), for a k-sparse unit vector v."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from robustcvx.core.arrays import Array, Indices, Seed
from robustcvx.core.capped_simplex import removed_share
from robustcvx.core.estimate import Estimate, Round
from robustcvx.core.moments import second_moment
from robustcvx.core.scaling import FAR, Frame
from robustcvx.core.univariate import bulk_variance
from robustcvx.drivers.density.filter import DensityFilter
from robustcvx.drivers.density.sample import WeightedSample
from robustcvx.estimators.engine.methods import Driven, Method
from robustcvx.estimators.engine.run import Engine, near_rows
from robustcvx.estimators.engine.targets import inlier_target
from robustcvx.estimators.sparse.driven import sparse_target
from robustcvx.estimators.sparse.problem import SparseProblem
from robustcvx.estimators.sparse.screening import ROUNDS, compacted, recentered, wide_columns
from robustcvx.relaxations import Sparse
from robustcvx.relaxations.sparse_search import SparseSearch, along_axes, sparse_axes
from robustcvx.solvers.sparse_vectors import truncated

_SAMPLED_ROWS = 20_000  # they give a robust variance to within 2%


@dataclass(frozen=True, eq=False)
class Component(Estimate):
    """An estimate of a direction."""

    @property
    def message(self) -> str:
        return "Not certified: no sparse PCA method gives a certificate."


def auto(problem: SparseProblem) -> Estimate:
    """Run the density filter on the columns of the spike and of other wide sparse directions.

    The spike is estimated as the sparse direction of largest robust variance. Outliers can make
    another direction look wider only by giving it heavy tails, and can tilt the estimate only by
    widening a direction orthogonal to it. So the filter gets the columns of both kinds, until no
    new ones come up. Diakonikolas, Kane, Karmalkar, Price and Stewart filter the products xxᵀ
    instead; their guarantee is lost here.
    """
    frame, near = near_rows(problem)
    rows = compacted(frame.clipped(problem.X, FAR * problem.X.shape[1], np.float32), near)
    k, noise = problem.k, problem.sigma and problem.sigma / frame.unit
    kept: Array = np.ones(len(rows))
    columns, history = np.arange(0), []
    chosen = np.sort(problem.rng.permutation(len(rows))[:_SAMPLED_ROWS])
    for round_ in range(ROUNDS + 1):
        shares = kept / kept.sum()
        recentered(rows, shares)
        values, axes = sparse_axes(rows, shares, k)
        projections = along_axes(rows, axes)[:, chosen[kept[chosen] > 0]]
        best = int(np.argmax([bulk_variance(along) for along in projections]))
        spike = axes[best]
        removed = 1 - near.mean() * (1 - removed_share(kept))
        history.append(Round(float(values[best]) * frame.unit * frame.unit, float(removed)))
        if problem.eps == 0 or round_ == ROUNDS:
            break
        wanted = np.union1d(np.flatnonzero(spike), _wide_beside(spike, rows, shares, 2 * k, noise))
        if np.isin(wanted, columns).all():
            break
        columns = np.union1d(columns, wanted)
        few = WeightedSample(
            rows.take(columns, axis=1), problem.eps, 0.0, FAR, problem.rng, start=kept
        )
        fewer = DensityFilter(few, problem.eps, problem.rng).run()
        if np.array_equal(fewer, kept):
            break
        kept = fewer
    weights = np.zeros(len(near))
    weights[near] = shares
    return Component(_direction(spike, k), weights, history=tuple(history))


def _wide_beside(spike: Array, rows: Array, shares: Array, k: int, noise: float | None) -> Indices:
    """The columns of wide k-sparse axes, once the spike is taken out of its own few columns."""
    support = np.flatnonzero(spike)
    saved = rows.take(support, axis=1)
    rows[:, support] = saved - np.outer(saved @ spike[support], spike[support])
    columns = wide_columns(rows, shares, k, noise)[1]
    rows[:, support] = saved
    return columns


def truncated_power(problem: SparseProblem) -> Estimate:
    """Yuan and Zhang's truncated power method on all the rows. It is not robust."""
    return Component(_direction(sparse_axes(*_all_rows(problem), problem.k)[1][0], problem.k))


def sdp(problem: SparseProblem) -> Estimate:
    """The top eigenvector of the sparse relaxation's witness on all the rows. It is not robust."""
    oracle = Sparse(problem.k)
    oracle.require_small(problem.X.shape[1])
    witness = oracle.maximize(second_moment(*_all_rows(problem))).witness
    return Component(_direction(np.linalg.eigh(witness)[1][:, -1], problem.k))


def by_engine(problem: SparseProblem, engine: Engine) -> Estimate:
    """Any driver, until no sparse direction owes its variance to its tails. Then the widest one."""
    relaxation = engine.relaxation or SparseSearch(problem.k)
    target = partial(sparse_target, problem.k) if isinstance(relaxation, Sparse) else inlier_target
    found = replace(engine, relaxation=relaxation).mean(
        replace(problem.dense(), sigma=None), target
    )
    weights = np.asarray(found.weights)
    rows = Frame.around(problem.X, problem.eps, origin=found.value).clipped(problem.X, radius=1e30)
    spike = sparse_axes(rows, weights, problem.k)[1][0]
    return Component(_direction(spike, problem.k), weights, history=found.history)


_DRIVEN = Driven(by_engine, auto)
SPARSE_PCA_METHODS: dict[str, Callable[..., Estimate]] = {
    **_DRIVEN.methods(),
    "truncated_power": truncated_power,
    "sdp": sdp,
}


def sparse_pca(
    X: ArrayLike,
    eps: float,
    k: int,
    *,
    sigma: float | None = None,
    method: Method = "auto",
    rng: Seed = 0,
    **options: Any,
) -> Estimate:
    """Estimate the inliers' leading component, if it has at most k non-zeros.

    Args:
        X: One row a sample, shape (n, d), with all columns in the same units. It is never changed.
        eps: An upper bound on the corrupted share, below 0.5.
        k: An upper bound on the component's non-zeros.
        sigma: The standard deviation orthogonal to the component, if it is known.
        method: A name in `SPARSE_PCA_METHODS`, or a driver of your own.
        rng: A seed or a generator. The default makes calls repeatable; None draws a fresh seed.
        **options: The method's own options.

    Returns:
        An `Estimate` whose value is a unit vector of shape (d,), with its largest entry positive.

    Example:
        >>> rng = np.random.default_rng(0)
        >>> X = rng.standard_normal((1000, 50))
        >>> X[:, :2] += rng.standard_normal((1000, 1))
        >>> X[:100, 2:4] += 9 * rng.standard_normal((100, 1))
        >>> np.flatnonzero(sparse_pca(X, 0.1, k=2).value).tolist()
        [0, 1]
    """
    estimator = _DRIVEN.chosen(SPARSE_PCA_METHODS, method, options)
    return estimator(SparseProblem.checked(X, eps, k, sigma, "subgaussian", rng), **options)


def _all_rows(problem: SparseProblem) -> tuple[Array, Array]:
    """The rows about their plain mean, and equal weights."""
    rows = Frame.around(problem.X, problem.eps).clipped(problem.X, radius=1e30)
    return rows - rows.mean(axis=0), np.full(len(rows), 1 / len(rows))


def _direction(vector: Array, k: int) -> Array:
    """The k-sparse unit vector with a fixed sign. Rows with no spread get the first axis."""
    vector = truncated(vector, k) if vector.any() else np.eye(1, len(vector))[0]
    return np.asarray(vector * np.sign(vector[np.abs(vector).argmax()]) / np.linalg.norm(vector))
