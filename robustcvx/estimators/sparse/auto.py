"""The default sparse mean: the dense default, on the few columns that matter."""

from dataclasses import replace
from functools import partial

import numpy as np

from robustcvx.core.arrays import Array
from robustcvx.core.capped_simplex import removed_share
from robustcvx.core.estimate import Estimate, Round
from robustcvx.drivers import universal_filter
from robustcvx.drivers.search import Search
from robustcvx.estimators.mean.auto import auto as dense_auto
from robustcvx.estimators.mean.certify import certified_limit
from robustcvx.estimators.mean.driven import run_driver
from robustcvx.estimators.mean.problem import MeanProblem
from robustcvx.estimators.sparse.certificate import certified, uncertified
from robustcvx.estimators.sparse.driven import sparse_target
from robustcvx.estimators.sparse.problem import SparseProblem
from robustcvx.estimators.sparse.screening import (
    of_usual_length,
    usual_along_dense_axes,
    wide_sparse_axes,
)
from robustcvx.relaxations import Sparse
from robustcvx.solvers.sparse_vectors import largest

MAX_CERTIFIED_COLUMNS = 2000
_ROUNDS = 4
_SUSPECT_AXES = 4


def auto(problem: SparseProblem) -> Estimate:
    """Find the columns that matter, clean them with the dense default, then certify.

    1. Drop rows that are far too long, or that stand out along a dense principal axis.
    2. Collect the columns of largest mean or median, and those of any k-sparse direction with too
       much variance. Run `robust_mean` on them alone. Repeat while its weights bring up new ones.
    3. On up to 2,000 columns, put the weights to the sparse relaxation, and filter on from them if
       they fail. On more, return them with no certificate.

    Steps 1 and 2 are heuristics. The error bound depends only on the final weights.
    """
    standard = problem.standardized()
    weights, history = _cleaned(problem, standard)
    if problem.X.shape[1] > MAX_CERTIFIED_COLUMNS:
        return uncertified(problem, Estimate(problem.medians, weights, history=history))

    def filter_if_refuted(search: Search) -> None:
        assert search.start is not None
        violation = search.check(search.start)
        if violation and search.best.value > certified_limit(standard, violation.target):
            universal_filter(search)

    found = run_driver(
        standard,
        filter_if_refuted,
        Sparse(problem.k),
        max(problem.wide_budget, removed_share(weights)),
        start=weights / weights.max(),
        target=partial(sparse_target, problem.k),
    )
    return certified(problem, replace(found, history=history + found.history))


def _cleaned(problem: SparseProblem, standard: MeanProblem) -> tuple[Array, tuple[Round, ...]]:
    """Steps 1 and 2."""
    k, origin = problem.k, problem.medians / problem.scales
    columns = largest(np.abs(origin), k)
    kept = np.flatnonzero(of_usual_length(standard))
    centered = standard.X[kept]
    centered -= centered.mean(axis=0)
    kept = kept[usual_along_dense_axes(centered, columns, problem.eps, problem.rng)]
    del centered

    centered, shares = standard.X[kept], np.full(len(kept), 1 / len(kept))
    weights, history = np.zeros(len(problem.X)), []
    for round_ in range(_ROUNDS):
        shift = shares @ centered
        centered -= shift
        origin = origin + shift
        value, axes = wide_sparse_axes(centered, shares, k, standard.sigma)
        suspects = np.flatnonzero(axes[:_SUSPECT_AXES].any(axis=0))
        history.append(Round(value, 1 - (1 - removed_share(shares)) * len(kept) / len(weights)))
        wanted = np.union1d(largest(np.abs(origin), k), suspects)
        if round_ > 0 and np.isin(wanted, columns).all():
            break
        columns = np.union1d(columns, wanted)
        shares = np.asarray(dense_auto(replace(standard, X=centered.take(columns, axis=1))).weights)
    weights[kept] = shares
    return weights, tuple(history)
