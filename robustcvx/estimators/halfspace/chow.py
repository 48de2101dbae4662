"""The book's reductions of halfspace learning to robust mean estimation (7.3, Exercise 7.7)."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from robustcvx.core.arrays import Array, Mask
from robustcvx.core.checks import require_known
from robustcvx.core.estimate import Estimate, Round
from robustcvx.core.univariate import NORMAL
from robustcvx.estimators.halfspace.features import Features
from robustcvx.estimators.halfspace.problem import HalfspaceProblem
from robustcvx.estimators.halfspace.result import HalfspaceEstimate, certified
from robustcvx.estimators.halfspace.scaled import ScaledRows
from robustcvx.estimators.mean import MEAN_METHODS, robust_mean

_CHOW_ROUNDS = 2
_WIDTHS = 0.7 ** np.arange(1, 13)
_MAX_LOCAL_EPS = 0.35
_LEAST_ROWS = 10  # in the band, for each parameter


@dataclass(frozen=True, eq=False)
class _Halfspace:
    """sign(normal · z - threshold), with the weights that the mean estimator gave the rows."""

    normal: Array
    threshold: float
    weights: Array


def chow(problem: HalfspaceProblem, *, mean_method: str = "auto") -> HalfspaceEstimate:
    """Estimate the Chow parameters E[y x] robustly, which point along the normal (book 7.3.1).

    The threshold follows from the share of positive labels (Exercise 7.7 b). For Gaussian
    features the error is O(eps √log(1/eps)). The book has N(0, I); we first estimate the mean, and
    without sigma the covariance too, from the rows that `robust_mean` keeps. That adds an error
    which the theorem doesn't cover.

    Args:
        problem: The request.
        mean_method: The inner step, any name in `MEAN_METHODS`.
    """
    return _learn(problem, mean_method, widths=np.empty(0))


def localization(problem: HalfspaceProblem, *, mean_method: str = "auto") -> HalfspaceEstimate:
    """Start from `chow`, and repeat it on ever narrower bands about the boundary (book 7.3.2).

    For Gaussian features the error is O(eps). The band is centred on the threshold (Exercise
    7.7 c), and narrows until corrupted rows could make up 35% of it, or too few rows remain. The
    book draws a fresh sample for each round; we reuse the one that there is.

    Args:
        problem: The request.
        mean_method: The inner step, any name in `MEAN_METHODS`.
    """
    return _learn(problem, mean_method, _WIDTHS)


def localized_by(mean_method: str) -> Callable[[HalfspaceProblem], HalfspaceEstimate]:
    """`localization` with a fixed inner step."""

    def method(problem: HalfspaceProblem) -> HalfspaceEstimate:
        return localization(problem, mean_method=mean_method)

    method.__doc__ = f"Localisation (book 7.3.2) with the {mean_method!r} driver as its inner step."
    return method


def _learn(problem: HalfspaceProblem, mean_method: str, widths: Array) -> HalfspaceEstimate:
    require_known("mean_method", [mean_method], MEAN_METHODS)

    def mean_of(rows: Array, eps: float) -> Estimate:
        return robust_mean(rows, eps, sigma=1.0, method=mean_method, rng=problem.rng)

    features, near = _standardized(problem)
    rows, signs = features.rows[near].astype(float), problem.signs[near]
    n, d = rows.shape
    found = _from_chow_parameters(rows, signs, problem.eps, mean_of)
    history = [_record(found, rows, signs)]
    for width in widths:
        accepted = _rejection_sample(rows, found, width)
        local_eps = problem.eps * n / max(accepted.sum(), 1)
        if local_eps > _MAX_LOCAL_EPS or accepted.sum() < _LEAST_ROWS * (d + 1):
            break
        band = _stretched(rows[accepted] - found.threshold * found.normal, found.normal, 1 / width)
        local = _from_chow_parameters(band, signs[accepted], local_eps, mean_of)
        found = _pulled_back(local, found, width, accepted)
        history.append(_record(found, rows, signs))
    return _reported(problem, features, near, found, history)


def _from_chow_parameters(
    rows: Array, signs: Array, eps: float, mean_of: Callable[[Array, float], Estimate]
) -> _Halfspace:
    """Theorem 7.6, for standard normal rows: y z has covariance I - χχᵀ, so estimate and whiten."""
    n, d = rows.shape
    normal: Array = np.zeros(d)
    weights: Array = np.ones(n)
    products, length = rows * signs[:, None], 0.0
    for _ in range(_CHOW_ROUNDS if d else 0):
        deviation = math.sqrt(1 - min(length**2, 2 / math.pi))  # no halfspace has a longer χ
        mean = mean_of(_stretched(products, normal, 1 / deviation), eps)
        parameters = _stretched(mean.value, normal, deviation)
        length = float(np.linalg.norm(parameters))
        normal = parameters / (length or 1.0)
        weights = np.ones(n) if mean.weights is None else mean.weights / mean.weights.max()
    negative = float(np.average(signs < 0, weights=weights))
    return _Halfspace(normal, NORMAL.inv_cdf(min(max(negative, 0.5 / n), 1 - 0.5 / n)), weights)


def _rejection_sample(rows: Array, found: _Halfspace, width: float) -> Mask:
    """Definition 7.10, shifted so that the heights of accepted rows are N(threshold, width²).

    In place of coin tosses, we go up the heights and accept a row whenever the chances add up to
    another whole one. So the rows' order doesn't matter.
    """
    offsets = rows @ found.normal - found.threshold / (1 - width**2)
    order, accepted = np.argsort(offsets), np.empty(len(rows), dtype=bool)
    chances = np.exp(-(1 / width**2 - 1) * offsets[order] ** 2 / 2)
    accepted[order] = np.diff(np.round(np.cumsum(chances)), prepend=0) > 0
    return accepted


def _stretched(rows: Array, normal: Array, factor: float) -> Array:
    """M z for M = I + (factor - 1) v vᵀ. The book prints factor² there, which is M²."""
    return np.asarray(rows + np.multiply.outer((factor - 1) * (rows @ normal), normal))


def _pulled_back(local: _Halfspace, found: _Halfspace, width: float, accepted: Mask) -> _Halfspace:
    """A halfspace of the stretched band as one of the whole space."""
    normal = _stretched(local.normal, found.normal, 1 / width)
    threshold = local.threshold + found.threshold * float(normal @ found.normal)
    length = float(np.linalg.norm(normal)) or 1.0
    weights = found.weights.copy()
    weights[accepted] = local.weights
    return _Halfspace(normal / length, threshold / length, weights)


def _standardized(problem: HalfspaceProblem) -> tuple[Features, Mask]:
    scaled = ScaledRows.of(problem)
    sigma = None if problem.sigma is None else 1.0
    center = robust_mean(scaled.rows[scaled.near], problem.eps, sigma=sigma, rng=problem.rng)
    if sigma is not None:
        return Features.of(scaled, center.value, np.eye(len(center.value))), scaled.near
    weights = scaled.near.astype(float)
    if center.weights is not None:
        weights[scaled.near] = center.weights / center.weights.max()
    return Features.whitened(scaled, weights), scaled.near


def _record(found: _Halfspace, rows: Array, signs: Array) -> Round:
    wrong = np.mean(signs * (rows @ found.normal - found.threshold) <= 0)
    return Round(float(wrong), 1 - float(found.weights.mean()))


def _reported(
    problem: HalfspaceProblem,
    features: Features,
    near: Mask,
    found: _Halfspace,
    history: list[Round],
) -> HalfspaceEstimate:
    parameters = np.append(found.normal, -found.threshold)
    constraint = features.constraint(problem.fit_intercept)
    if constraint is not None:
        parameters -= (parameters @ constraint) * constraint
    weights = np.zeros(len(near))
    weights[near] = found.weights
    halfspace = features.restore(parameters[:-1], parameters[-1], problem.fit_intercept)
    return certified(problem, *halfspace, weights, history)
