"""The default covariance estimator's plan."""

import math
from functools import cache, partial

import numpy as np

from robustcvx.core.arrays import Array
from robustcvx.core.capped_simplex import removed_share
from robustcvx.core.moments import squared_norms
from robustcvx.drivers.search import Attempt
from robustcvx.estimators.covariance.groups import too_long, within_reach, without_groups
from robustcvx.estimators.covariance.margins import dithered, own_variables
from robustcvx.estimators.covariance.peeling import Fit, peeled
from robustcvx.estimators.covariance.problem import CovarianceProblem
from robustcvx.estimators.covariance.result import CovarianceEstimate, certify, is_simplex
from robustcvx.estimators.covariance.tails import is_skewed, law_of_lengths
from robustcvx.estimators.engine.problem import wide_budget
from robustcvx.relaxations.covariance import BoundAgain, OuterProducts
from robustcvx.relaxations.covariance_whitening import invariant_rows

_MISLEADING_EPS = 0.15  # a tight cluster this large can make inliers look like the group apart
_NEXT_TO_NOTHING, _OVERSPENT = 0.03, 1.25  # times eps
_ROWS_PER_COLUMN = 4  # with fewer, whitening hides outliers however far they are


def auto(problem: CovarianceProblem) -> CovarianceEstimate:
    """Remove only the weight that the inliers can't account for, then certify the rest.

    1. Drop rows far beyond any tail, and groups beyond a gap. This assumes no shape.
    2. Whiten, and view the rows by their lengths, along pursued directions and in the worst
       witness's subspaces. Remove what exceeds the Gaussian in each view, and repeat.
    3. If most variables aren't Gaussian, that may be the inliers' own shape. Try step 2 again with
       each variable's law left free, and with a Student law's lengths, and take the likeliest.
    4. If all of these take too much, leave the lengths wholly free, which suits any elliptical
       law. If that fails too, keep step 1's weights.

    These are heuristics. The certificate depends only on the final weights.
    """
    relaxation = problem.relaxation()
    kept, value, rank = clean_weights(problem.rows, problem.spare, relaxation)
    weights = kept / kept.sum()
    if value is None or value > problem.target(rank):
        Z = invariant_rows(problem.rows, kept, relaxation.resolution)[0]
        rank, value = Z.shape[1], math.inf
        if not is_simplex(rank, kept):
            value = relaxation.worst_forms(Z, kept[kept > 0], problem.target(rank))[0]
    attempt = Attempt(weights, value, problem.target(rank), BoundAgain(relaxation, value))
    rounds = [(value, removed_share(weights))]
    return certify(problem, attempt, rounds, rank=rank, budget=wide_budget(problem.eps))


def clean_weights(rows: Array, spare: int, relaxation: OuterProducts, *, unmix: bool = True) -> Fit:
    """Steps 1 to 4, on rows of which at most `spare` are outliers. Each weight is at most 1.

    With `unmix`, step 3's variables may be independent components as well as columns.
    """
    (n, d), resolution = rows.shape, relaxation.resolution
    kept = np.ones(n, dtype=bool)
    if spare <= 0:
        return Fit(kept.astype(float))
    if d > 1 and n < _ROWS_PER_COLUMN * d:
        kept = ~too_long(squared_norms(rows), spare)
    smooth = dithered(rows, np.random.default_rng([relaxation.seed, 1]))
    start, eps = without_groups(rows, smooth, kept, spare, resolution).astype(float), spare / n
    peel = partial(peeled, smooth, eps=eps, relaxation=relaxation)
    elliptical = cache(lambda: peel(start, shape="elliptical"))

    gaussian, own = peel(start), None
    if gaussian and smooth is not rows:
        gaussian = Fit(gaussian.weights)  # its value is the dithered rows'
    if gaussian and _needs_none(gaussian, start, eps):
        return gaussian
    can_tell = d > 1 or smooth is not rows  # one continuous variable's shape may be the outliers'
    if can_tell and own_variables(smooth, start, resolution, relaxation.seed) is not None:
        # Components can be turned to absorb clusters, so they never overrule a Gaussian fit.
        own = peel(start, shape="components" if unmix and not gaussian else "columns")
        if own and _needs_none(own, start, eps) and is_skewed(smooth, start, resolution):
            return own
        if fit := elliptical():
            lengths = law_of_lengths(smooth, fit.weights, eps, resolution)
            if lengths == "student" and (not own or fit.weights.sum() > own.weights.sum()):
                own = fit
            elif lengths == "two scales" and gaussian and _needs_none(fit, start, eps):
                own = None  # a second scale gives every column a heavy tail
    fit = _likelier(gaussian, own, start, eps)
    if not fit and not start.all() and eps > _MISLEADING_EPS:
        fit = peel(within_reach(rows, spare, resolution).astype(float))
        fit = fit and Fit(fit.weights)
    return fit or elliptical() or Fit(start)


def _likelier(gaussian: Fit | None, own: Fit | None, start: Array, eps: float) -> Fit | None:
    """A free shape can absorb outliers. So it must need none, unless the Gaussian overspends."""
    if not gaussian or not own:
        return gaussian or own
    overspends = gaussian.weights.mean() < min(1 - _OVERSPENT * eps, own.weights.mean())
    return own if _needs_none(own, start, eps) or overspends else gaussian


def _needs_none(fit: Fit, start: Array, eps: float) -> bool:
    return bool(np.mean(start - fit.weights) <= _NEXT_TO_NOTHING * eps)
