"""The default sparse mean: the dense default, on the few columns that matter."""

from dataclasses import replace
from functools import partial

import numpy as np

from robustcvx.core.arrays import Array
from robustcvx.core.capped_simplex import removed_share
from robustcvx.core.estimate import Estimate, Round, Status
from robustcvx.estimators.engine.run import Engine
from robustcvx.estimators.mean import MEAN_METHODS
from robustcvx.estimators.sparse.certificate import certified, uncertified
from robustcvx.estimators.sparse.driven import MAX_SOLVED_COLUMNS, certify_sparse, sparse_target
from robustcvx.estimators.sparse.problem import SparseProblem
from robustcvx.estimators.sparse.screening import (
    ROUNDS,
    compacted,
    of_usual_length,
    recentered,
    usual_in_other_columns,
    wide_columns,
)
from robustcvx.relaxations import Sparse
from robustcvx.relaxations.sparse_search import SparseSearch
from robustcvx.solvers.sparse_vectors import largest

MAX_CERTIFIED_COLUMNS = 2000


def auto(problem: SparseProblem) -> Estimate:
    """Find the columns that matter, clean them with the dense default, then certify.

    1. Drop far rows. Run the density filter on the rows' lengths and the wide dense axes.
    2. Collect the columns of largest mean or median, and those of any k-sparse direction with too
       much variance. Run `robust_mean` on them alone. Repeat while its weights bring up new ones.
    3. On up to 2,000 columns, put the weights to the sparse relaxation, and filter on from them if
       they fail. Past 1,000 it gets only closed-form duals, and the filter only a local search.
       Weights that neither of those can decide have no certificate.

    Steps 1 and 2 are heuristics. The error bound depends only on the final weights.
    """
    weights, history = _cleaned(problem)
    k, d = problem.k, problem.X.shape[1]
    if d > MAX_CERTIFIED_COLUMNS:
        return uncertified(problem, Estimate(problem.medians, weights, history=history))
    is_solved = d <= MAX_SOLVED_COLUMNS
    oracle = Sparse(k) if is_solved else Sparse(k, max_steps=0)
    found = certify_sparse(problem, oracle, weights)
    if found.status == Status.CERTIFIED:
        return certified(problem, replace(found, history=history + found.history))

    engine = Engine(relaxation=oracle if is_solved else SparseSearch(k), start=weights)
    budget = max(problem.wide_budget, removed_share(weights))
    filtered = engine.mean_within(problem.standardized(), budget, partial(sparse_target, k))
    if is_solved:
        found = filtered
    elif len(filtered.history) > 1:
        found = certify_sparse(problem, oracle, np.asarray(filtered.weights))
    is_undecided = filtered.status == Status.CERTIFIED and found.status != Status.CERTIFIED
    verdict = uncertified if is_undecided else certified
    return verdict(problem, replace(found, history=history + filtered.history))


def _cleaned(problem: SparseProblem) -> tuple[Array, tuple[Round, ...]]:
    """Steps 1 and 2, on one float32 copy of the data."""
    standard, k = problem.standardized(np.float32), problem.k
    origin = problem.medians / problem.scales
    columns, short = largest(np.abs(origin), k), of_usual_length(standard)
    rows = compacted(standard.X, short)
    origin += recentered(rows, np.full(len(rows), 1 / len(rows)))
    usual = usual_in_other_columns(rows, columns, problem.eps, problem.rng)
    rows, kept = compacted(rows, usual), np.flatnonzero(short)[usual]

    shares, weights, history = np.full(len(kept), 1 / len(kept)), np.zeros(len(problem.X)), []
    for round_ in range(ROUNDS):
        origin += recentered(rows, shares)
        value, suspects = wide_columns(rows, shares, k, standard.sigma)
        history.append(Round(value, 1 - (1 - removed_share(shares)) * len(kept) / len(weights)))
        wanted = np.union1d(largest(np.abs(origin), k), suspects)
        if round_ > 0 and np.isin(wanted, columns).all():
            break
        columns = np.union1d(columns, wanted)
        few = replace(standard, X=rows.take(columns, axis=1).astype(float))
        shares = np.asarray(MEAN_METHODS["auto"](few).weights)
    weights[kept] = shares
    return weights, tuple(history)
