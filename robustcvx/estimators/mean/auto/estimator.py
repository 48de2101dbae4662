"""The default estimator's plan, from the data to a certificate."""

import itertools
import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from robustcvx.core.arrays import Array, Indices
from robustcvx.core.capped_simplex import removed_share
from robustcvx.core.estimate import Estimate
from robustcvx.core.moments import top_eigenvalue
from robustcvx.drivers.density.normality import is_jointly_skewed_or_heavy
from robustcvx.drivers.search import Attempt, Target
from robustcvx.estimators.engine.certify import certified_limit, certify
from robustcvx.estimators.engine.problem import MeanProblem
from robustcvx.estimators.engine.run import FAR, Engine, near_rows
from robustcvx.estimators.engine.targets import inlier_target, top_inlier_variance
from robustcvx.estimators.mean.auto.concentration import concentrated_weights
from robustcvx.estimators.mean.auto.peeling import Peeling
from robustcvx.estimators.mean.auto.sample import WeightedSample
from robustcvx.estimators.mean.auto.views import View, known_scale_view, unknown_scale_view
from robustcvx.relaxations import Relaxation, Spectral

_RESOLUTION = 1e-15  # of the unit: float32 squares of anything smaller may vanish
_PEELING_ROUNDS = 4
_PILOT_ROWS = 20_000
_PILOT_ROWS_PER_COLUMN = 100
_NOT_GAUSSIAN = 0.02  # misfit a row; what is left of an attack on Gaussian inliers is smaller
_OVERSPENT = 1.15  # times eps; Gaussian inliers show themselves before this much is removed


def auto(problem: MeanProblem) -> Estimate:
    """Remove only the weight that the inliers can't account for, then certify the rest.

    1. Find suspect directions: the axes with too much variance if sigma is known, and otherwise
       those in which the whitened data is skewed, heavy-tailed or two-humped.
    2. Along each, and among the rows' lengths, fit the bell curve that the inliers could be, and
       remove what exceeds it (see `excess`). This refines book 3.4, which takes a median there.
    3. If sigma is unknown and what remains isn't Gaussian, or more than eps had to go, the shape
       is the inliers' own. Start again: drop the most harmful group that lies apart and the rows
       far outside the most concentrated subset, and test only the axes.
    4. If the spread is still above the threshold, run the universal filter from these weights.

    Steps 1 to 3 are heuristics. The error bound depends only on the final weights.
    """
    far = 3 + 3 / math.sqrt(problem.X.shape[1]) if problem.is_spherical else FAR
    sample = WeightedSample(_narrowed(problem), problem.eps, problem.sigma or 0.0, far, problem.rng)
    rounds: list[tuple[float, float]] = []
    view = _clean(problem, sample, rounds)

    weights, value = sample.weights / sample.weights.sum(), float(view.variances[0])
    value = max(value, _RESOLUTION**2) if problem.sigma else value
    attempt = Attempt(weights, value, _target(problem, view), top_eigenvalue)
    cleaned = certify(problem, attempt, rounds, unit=sample.unit, budget=problem.wide_budget)
    if value <= _goal(problem, attempt.target):
        return cleaned
    finished = _finish(problem, sample.weights)
    return replace(finished, history=cleaned.history + finished.history[1:])


def _clean(problem: MeanProblem, sample: WeightedSample, rounds: list[tuple[float, float]]) -> View:
    """Steps 1 to 3. Leaves the weights in the sample, and returns the view under them."""
    pilot = _pilot(problem)
    look = partial(unknown_scale_view, sample, pilot)
    if problem.sigma and problem.is_spherical:
        sigma = max(problem.sigma / sample.unit, _RESOLUTION)
        look = partial(known_scale_view, sample, pilot, sigma, problem.X.shape[1])

    untouched = sample.weights
    view, leftover = _peel(problem, look, rounds, is_gaussian=True)
    if problem.is_spherical or not view.basis.size:
        return view
    peeled = sample.weights
    is_affordable = np.sum(1 - peeled) <= _OVERSPENT * problem.eps * len(peeled) + 1
    fits = is_affordable and leftover < _NOT_GAUSSIAN
    if fits and not is_jointly_skewed_or_heavy(view.Z, peeled[pilot]):
        return view
    sample.reweight(untouched)
    sample.reweight(concentrated_weights(sample, pilot, problem.eps, hint=peeled))
    return _peel(problem, look, rounds, is_gaussian=False)[0]


def _peel(
    problem: MeanProblem,
    look: Callable[[], View],
    rounds: list[tuple[float, float]],
    *,
    is_gaussian: bool,
) -> tuple[View, float]:
    """Rounds of removal until one removes nothing. Returns the last view and its leftover."""
    leftover, is_done = 0.0, problem.eps == 0
    for round_ in itertools.count():
        view = look()
        sample = view.sample
        rounds.append((float(view.variances[0]), removed_share(sample.weights)))
        if is_done:
            break
        peeling = Peeling(view, problem.eps, problem.wide_budget)
        peeling.run(is_gaussian=is_gaussian)
        leftover, removed = peeling.leftover, float(np.mean(sample.weights - peeling.weights))
        if removed == 0:
            break
        sample.reweight(peeling.weights)
        is_slight = round_ > 0 and removed < 0.1 * problem.eps
        is_done = is_slight or peeling.is_spent or round_ + 1 == _PEELING_ROUNDS
    return view, leftover


def _target(problem: MeanProblem, view: View) -> float:
    """The top variance that the inliers alone would show."""
    weights = view.sample.weights[view.pilot]
    if problem.sigma is not None:
        return inlier_target(problem, Spectral(), view.sample.unit)(view.basis, weights)
    k = view.basis.shape[1]
    if k == 0:
        return 0.0
    variances = view.variances[:k]
    rows = view.Z * np.sqrt(variances).astype(np.float32)
    axes = np.eye(k, dtype=np.float32)
    return top_inlier_variance(rows, weights / weights.sum(), variances, axes, problem.eps)


def _goal(problem: MeanProblem, target: float) -> float:
    """The value from which the filter takes over.

    A target estimated from the data is too low for heavy tails, so it gets their allowance.
    """
    return certified_limit(problem, target) if problem.sigma is None else target / (1 - problem.eps)


def _finish(problem: MeanProblem, start: Array) -> Estimate:
    """Step 4."""

    def goal(problem: MeanProblem, relaxation: Relaxation, unit: float) -> Target:
        target = inlier_target(problem, relaxation, unit)
        if problem.sigma is not None:
            return target
        return lambda centered, weights: 0.95 * _goal(problem, target(centered, weights))

    return Engine(start=start).mean(problem, goal)


def _pilot(problem: MeanProblem) -> Indices:
    n, d = problem.X.shape
    size = max(_PILOT_ROWS, _PILOT_ROWS_PER_COLUMN * d)
    if n <= 1.5 * size:
        return np.arange(n)
    return np.sort(problem.rng.choice(n, size, replace=False))


def _narrowed(problem: MeanProblem) -> Array:
    """X or, if it has more columns than rows, its coordinates in the span of its rows."""
    n, d = problem.X.shape
    if d <= n:
        return problem.X
    frame, _ = near_rows(problem)
    rows = frame.clipped(problem.X, radius=10 * FAR * max(frame.radius, math.sqrt(d)))
    triangle = np.asarray(np.linalg.qr(rows.T, mode="r"))
    return np.ascontiguousarray(frame.unit * triangle.T)
