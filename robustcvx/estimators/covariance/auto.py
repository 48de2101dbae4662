"""The default covariance: the density filter on whitened rows, and then a certificate."""

import math
from functools import partial

import numpy as np

from robustcvx.core.arrays import Array
from robustcvx.core.capped_simplex import removed_share
from robustcvx.core.scaling import FAR
from robustcvx.drivers.density.filter import DensityFilter
from robustcvx.drivers.density.gaussian import Variable, along, discriminant
from robustcvx.drivers.density.pursuit import toward_waves
from robustcvx.drivers.density.sample import WeightedSample, in_their_span
from robustcvx.drivers.density.whitening import WhiteRows
from robustcvx.drivers.search import Attempt
from robustcvx.estimators.covariance.problem import CovarianceProblem
from robustcvx.estimators.covariance.pruning import within_reach
from robustcvx.estimators.covariance.result import CovarianceEstimate, certify, is_simplex
from robustcvx.estimators.engine.problem import wide_budget
from robustcvx.estimators.engine.run import budget_left
from robustcvx.relaxations.covariance import BoundAgain, OuterProducts
from robustcvx.relaxations.covariance_whitening import invariant_axes, whitened, whitener

_WHITENINGS = 4
_COLLAPSED = 1e-3  # a white direction's variance; outliers held the rest, and hid its detail
# A misfit a row. A direction above it leads to another round, so the costly searches can wait.
_PLAIN = 0.1
_ROWS_PER_COLUMN = 4  # with fewer, whitening hides outliers however far they are


def auto(problem: CovarianceProblem) -> CovarianceEstimate:
    """Remove only the weight that the inliers can't account for, then certify the rest.

    It is the density filter, which here also looks along the worst fourth-moment
    witnesses. That is a heuristic. The certificate depends only on the final weights.
    """
    relaxation, budget = problem.relaxation(), wide_budget(problem.eps)
    most = budget_left(budget, problem.near)
    kept = clean_weights(problem.rows, problem.max_outliers, relaxation, problem.rng, most)
    weights = kept / kept.sum()
    mean, covariance = moments = problem.scaled_moments(weights)
    basis = whitener(problem.rows, weights, relaxation.resolution, covariance)
    rank, value = basis.shape[1], math.inf
    if not is_simplex(rank, kept):
        Z = whitened(problem.rows, np.flatnonzero(kept), mean, basis)
        value = relaxation.upper_bound(Z, kept[kept > 0], problem.target(rank))
    attempt = Attempt(weights, value, problem.target(rank), BoundAgain(relaxation, value))
    rounds = [(value, removed_share(weights))]
    return certify(problem, attempt, rounds, rank=rank, budget=budget, scaled_moments=moments)


def clean_weights(
    rows: Array, max_outliers: int, relaxation: OuterProducts, rng: np.random.Generator, most: float
) -> Array:
    """Weights, each at most 1, for rows of which at most `max_outliers` are outliers.

    No more than the share `most` of the weight is removed.

    A covariance's narrow directions count as much as its wide ones. So Gaussian rows are whitened
    in double precision, before the filter sees them in single.
    """
    (n, d), eps = rows.shape, max_outliers / len(rows)
    if max_outliers <= 0:
        return np.ones(n)
    table = DensityFilter.on_table(rows if d <= n else in_their_span(rows, eps), eps, rng)
    table.most = most
    if n < _ROWS_PER_COLUMN * d:
        return table.run()
    kept, is_gaussian = table.sample.weights, table.could_be_gaussian()
    if is_gaussian:
        near = kept * within_reach(rows, max_outliers, relaxation.resolution)
        kept = near if near.sum() >= n - max_outliers else kept
    for _ in range(_WHITENINGS if is_gaussian else 0):
        shares, some = kept / kept.sum(), table.subsample[kept[table.subsample] > 0]
        center, basis = shares @ rows, whitener(rows, shares, relaxation.resolution)
        basis = basis @ invariant_axes(whitened(rows, some, center, basis), shares[some])
        # Were the variances exactly equal, rounding would choose the axes of the search.
        Z = whitened(rows, np.arange(n), center, basis * np.linspace(1, 0.99, len(basis.T)))
        if not Z.size:
            break
        sample = WeightedSample(Z, eps, 0.0, FAR, rng, start=kept)
        is_gaussian = DensityFilter(
            sample, eps, rng, more_variables=partial(_fourth_moments, relaxation), most=most
        ).as_gaussian()
        kept = sample.weights
        narrowest = np.linalg.eigvalsh(sample.covariance)[0] * sample.unit**2
        if not is_gaussian or narrowest > _COLLAPSED:
            break
    if is_gaussian:  # whitening hid the columns and the principal axes, where outliers may show
        table.sample.reweight(kept)
        table.as_gaussian()
    else:
        table.as_unknown()
    return table.sample.weights


def _fourth_moments(relaxation: OuterProducts, white: WhiteRows) -> list[Variable]:
    """The two worst witnesses and their extreme axes, and directions that match four moments.

    A quadratic's law is known only if the whitening is right, and a distant cluster distorts that.
    So where a direction shows nearly as much, the direction is used instead.
    """
    Z, weights = white.Z, white.sample.weights[white.subsample]
    alive = weights > 0
    forms = relaxation.worst_forms(np.asfortranarray(Z[alive]), weights[alive], 0.0)[1][:2]
    linear = [along(white, axes[:, j]) for axes in np.linalg.eigh(forms)[1] for j in (0, -1)]
    if max(one.surplus for one in linear) < _PLAIN * weights.sum():
        linear += [along(white, v) for v in toward_waves(Z, weights)]
    least = 2 * max(one.surplus for one in linear)
    quadratic = (discriminant(white, A) for A in (*forms, *-forms))
    return linear + [one for one in quadratic if one.surplus > least]
