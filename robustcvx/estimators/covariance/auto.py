"""The default covariance estimator's plan."""

from functools import cache, partial

import numpy as np

from robustcvx.core.arrays import Array
from robustcvx.estimators.covariance.driven import run_driver
from robustcvx.estimators.covariance.groups import too_long, within_reach, without_groups
from robustcvx.estimators.covariance.margins import dithered, own_variables
from robustcvx.estimators.covariance.peeling import peeled
from robustcvx.estimators.covariance.problem import CovarianceProblem
from robustcvx.estimators.covariance.result import CovarianceEstimate
from robustcvx.estimators.covariance.tails import has_student_lengths
from robustcvx.relaxations.covariance import OuterProducts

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
    weights = clean_weights(problem.rows, problem.spare, problem.relaxation())
    return run_driver(problem, lambda search: search.check(weights), problem.wide_budget)


def clean_weights(
    rows: Array, spare: int, relaxation: OuterProducts, *, unmix: bool = True
) -> Array:
    """Steps 1 to 4, on rows of which at most `spare` are outliers. Each weight is at most 1.

    With `unmix`, step 3's variables may be independent components as well as columns.
    """
    (n, d), resolution = rows.shape, relaxation.resolution
    kept = np.ones(n, dtype=bool)
    if spare <= 0:
        return kept.astype(float)
    if d > 1 and n < _ROWS_PER_COLUMN * d:
        kept = ~too_long(rows, spare)
    smooth = dithered(rows, np.random.default_rng([relaxation.seed, 1]))
    start, eps = without_groups(rows, smooth, kept, spare, resolution).astype(float), spare / n
    peel = partial(peeled, smooth, eps=eps, relaxation=relaxation)
    elliptical = cache(lambda: peel(start, shape="elliptical"))

    gaussian, own = peel(start), None
    if gaussian is not None and np.mean(start - gaussian) <= _NEXT_TO_NOTHING * eps:
        return gaussian
    can_tell = d > 1 or smooth is not rows  # one continuous variable's shape may be the outliers'
    if can_tell and own_variables(smooth, start, resolution, relaxation.seed) is not None:
        # Components can be turned to absorb clusters, so they never overrule a Gaussian fit.
        fits = [peel(start, shape="components" if unmix and gaussian is None else "columns")]
        if (fit := elliptical()) is not None and has_student_lengths(smooth, fit, eps, resolution):
            fits.append(fit)
        own = max((fit for fit in fits if fit is not None), key=lambda fit: fit.sum(), default=None)
    weights = _likelier(gaussian, own, start, eps)
    if weights is None and not start.all() and eps > _MISLEADING_EPS:
        weights = peel(within_reach(rows, spare, resolution).astype(float))
    if weights is None:
        weights = elliptical()
    return start if weights is None else weights


def _likelier(gaussian: Array | None, own: Array | None, start: Array, eps: float) -> Array | None:
    """A free shape can absorb outliers. So it must need none, unless the Gaussian overspends."""
    if gaussian is None or own is None:
        return own if gaussian is None else gaussian
    needs_none = np.mean(start - own) <= _NEXT_TO_NOTHING * eps
    overspends = gaussian.mean() < min(1 - _OVERSPENT * eps, own.mean())
    return own if needs_none or overspends else gaussian
