"""The default mean: the density filter, and then a certificate."""

import math
from dataclasses import replace

import numpy as np

from robustcvx.core.arrays import Array
from robustcvx.core.estimate import Estimate
from robustcvx.core.moments import WeightedRows, top_eigenvalue
from robustcvx.core.scaling import FAR
from robustcvx.drivers.density.filter import RESOLUTION, DensityFilter
from robustcvx.drivers.density.sample import WeightedSample, in_their_span
from robustcvx.drivers.search import Attempt, Target
from robustcvx.estimators.engine.certify import certified_limit, certify
from robustcvx.estimators.engine.problem import MeanProblem
from robustcvx.estimators.engine.run import Engine
from robustcvx.estimators.engine.targets import (
    MAX_AXES,
    inlier_target,
    known_target,
    top_inlier_variance,
)
from robustcvx.relaxations import Relaxation, Spectral


def auto(problem: MeanProblem) -> Estimate:
    """Remove only the weight that the inliers can't account for, then certify the rest.

    The density filter is a heuristic. If the spread is still above the threshold, the universal
    filter continues from its weights, with the columns in the same units. The error bound depends
    only on the final weights.

    Args:
        relaxation: A witness set, with which the universal filter continues from these weights.
    """
    density = _density_filter(problem)
    density.run()
    sample = density.sample
    widths = sample.scales / sample.scales.max()
    target = _target(problem, density, widths)
    scaled_value, scaled_target = density.rounds[-1][0], target
    if (widths != 1).any():
        scaled_value = float(np.linalg.eigvalsh(sample.covariance)[-1])
        scaled_target = _target(problem, density, np.ones(len(widths)))
    if scaled_value > _goal(problem, scaled_target):
        scaled = replace(problem, X=sample.scaled(problem.X))
        finished = Engine(start=sample.weights).mean(scaled, _goal_of_the_filter)
        assert finished.weights is not None
        density.reweight(finished.weights / finished.weights.max())
        target = _target(problem, density, widths)
    value = max(density.rounds[-1][0], RESOLUTION**2 if problem.sigma else 0)
    attempt = Attempt(sample.weights / sample.weights.sum(), value, target, top_eigenvalue)
    unit = sample.unit * float(sample.scales.max())
    return certify(problem, attempt, density.rounds, unit=unit, budget=problem.wide_budget)


def _density_filter(problem: MeanProblem) -> DensityFilter:
    X, (n, d), sigma = problem.X, problem.X.shape, problem.sigma
    if sigma is None and d <= n:
        return DensityFilter.on_table(X, problem.eps, problem.rng)
    far = 3 + 3 / math.sqrt(d) if problem.is_spherical else FAR
    rows = X if d <= n else in_their_span(X, problem.eps, sigma or 0.0)
    sample = WeightedSample(rows, problem.eps, sigma or 0.0, far, problem.rng)
    scale = max(sigma / sample.unit, RESOLUTION) if sigma and problem.is_spherical else None
    return DensityFilter(sample, problem.eps, problem.rng, sigma=scale, dimension=d)


def _target(problem: MeanProblem, density: DensityFilter, widths: Array) -> float:
    """The top variance that the inliers alone would show, in columns of these relative widths."""
    sample, weights = density.sample, density.sample.weights[density.subsample]
    if problem.sigma is not None:
        return known_target(problem, Spectral(), sample.unit)
    variances, axes = np.linalg.eigh(sample.covariance * widths * widths[:, None])
    if (top := variances[-1]) <= 0:
        return 0.0
    tested = np.flatnonzero(variances > 1e-10 * top)[::-1][:MAX_AXES]
    basis = axes[:, tested] * widths[:, None] / math.sqrt(top)
    weighted = WeightedRows(sample.project(basis, density.subsample), weights / weights.sum())
    identity = np.eye(len(tested), dtype=np.float32)
    bulk = top * top_inlier_variance(weighted, variances[tested] / top, identity, problem.eps)
    # A discrete column's rare levels are kept. They are bounded, so they need no tail allowance.
    categories = (np.max(density.steps * widths) / 2) ** 2 / certified_limit(problem, 1.0)
    return float(max(bulk, min(categories, top)))


def _goal(problem: MeanProblem, target: float) -> float:
    """The value from which the universal filter takes over.

    A target estimated from the data is too low for heavy tails, so it gets their allowance.
    """
    return certified_limit(problem, target) if problem.sigma is None else target / (1 - problem.eps)


def _goal_of_the_filter(problem: MeanProblem, relaxation: Relaxation, unit: float) -> Target:
    target = inlier_target(problem, relaxation, unit)
    if problem.sigma is not None:
        return target
    return lambda weighted: 0.95 * _goal(problem, target(weighted))
