"""The book's reductions of halfspace learning to robust mean estimation (7.3, Exercise 7.7)."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np

from robustcvx.core.arrays import Array, Mask
from robustcvx.core.checks import as_samples
from robustcvx.core.estimate import Estimate, Round
from robustcvx.core.moments import weighted_mean
from robustcvx.core.univariate import MAD_OF_NORMAL, NORMAL
from robustcvx.estimators.columns import column_scales
from robustcvx.estimators.engine.methods import Method
from robustcvx.estimators.engine.problem import MeanProblem
from robustcvx.estimators.engine.run import MAX_ROUNDS, Engine
from robustcvx.estimators.halfspace.problem import HalfspaceProblem
from robustcvx.estimators.halfspace.result import HalfspaceEstimate, certified
from robustcvx.estimators.halfspace.whitener import Whitener, scales_and_near
from robustcvx.estimators.mean import first_step, require_mean_method, robust_mean

_CHOW_ROUNDS = 2
_SCALING_ROWS = 511
_WIDTHS = 0.7 ** np.arange(1, 13)
_MAX_LOCAL_EPS = 0.35
_LEAST_ROWS = 10  # in the band, for each parameter

# From rows, eps and sigma to their mean. The masks say which rows they are: the near ones of X, and
# those of them in the band. With no band they are the features, and not the products y·x.
_MeanStep: TypeAlias = Callable[[Array, float, float | None, Mask, Mask | None], Estimate]


@dataclass(frozen=True, eq=False)
class _Halfspace:
    """sign(normal · z - threshold), with the weights that the mean estimator gave the rows."""

    normal: Array
    threshold: float
    weights: Array
    value: float = math.nan  # the relaxation's, at those weights


def chow(problem: HalfspaceProblem, *, mean_method: Method = "filter") -> HalfspaceEstimate:
    """Estimate the Chow parameters E[y x] robustly, which point along the normal (book 7.3.1).

    The threshold follows from the share of positive labels (Exercise 7.7 b). For Gaussian
    features the error is O(eps √log(1/eps)). The book has N(0, I); we first estimate the mean, and
    without sigma the covariance too, from the rows that a robust mean keeps. That adds an error
    which the theorem doesn't cover.

    Args:
        mean_method: The inner step: any name in `MEAN_METHODS`, or a driver. The features are
            standardised by the filter, unless this is "auto".
    """
    return _learn(problem, _by_name(problem, mean_method), widths=np.empty(0))


def localization(problem: HalfspaceProblem, *, mean_method: Method = "filter") -> HalfspaceEstimate:
    """Start from `chow`, and repeat it on ever narrower bands about the boundary (book 7.3.2).

    For Gaussian features the error is O(eps). The band is centred on the threshold (Exercise
    7.7 c), and narrows until corrupted rows could make up 35% of it, or too few rows remain. The
    book draws a fresh sample for each round; we reuse the one that there is.

    Args:
        mean_method: The inner step: any name in `MEAN_METHODS`, or a driver. The features are
            standardised by the filter, unless this is "auto".
    """
    return _learn(problem, _by_name(problem, mean_method), _WIDTHS)


def by_engine(problem: HalfspaceProblem, engine: Engine) -> HalfspaceEstimate:
    """`localization`, with a driver for each robust mean. A round is one band."""

    def mean_of(
        rows: Array, eps: float, sigma: float | None, near: Mask, band: Mask | None
    ) -> Estimate:
        inner = engine.inner(near)
        if band is None:  # the features, whose scale a witness set may not suit
            inner = replace(inner, relaxation=None)
        else:
            inner = inner.among(band, others_are_far=False)
        return inner.mean(MeanProblem(as_samples(rows), eps, sigma, "subgaussian", problem.rng))

    widths = _WIDTHS[: (engine.max_rounds or MAX_ROUNDS) - 1]
    return _learn(problem, mean_of, widths, in_columns=engine.relaxation is not None)


def _by_name(problem: HalfspaceProblem, method: Method) -> _MeanStep:
    require_mean_method(method)

    def mean_of(
        rows: Array, eps: float, sigma: float | None, near: Mask, band: Mask | None
    ) -> Estimate:
        chosen = first_step(method) if band is None else method
        return robust_mean(rows, eps, sigma=sigma, method=chosen, rng=problem.rng)

    return mean_of


def _learn(
    problem: HalfspaceProblem, mean_of: _MeanStep, widths: Array, *, in_columns: bool = False
) -> HalfspaceEstimate:
    """`in_columns` rotates the rows from their principal axes back to X's, for a witness set."""
    whitener, near = _standardized(problem, mean_of)

    def within(band: Mask) -> Callable[[Array, float], Estimate]:
        def rotated(rows: Array, eps: float) -> Estimate:
            axes = whitener.basis * np.sqrt(whitener.variances)
            mean = mean_of(rows @ axes.T, eps, 1.0, near, band)
            return replace(mean, value=mean.value @ axes)

        return rotated if in_columns else lambda rows, eps: mean_of(rows, eps, 1.0, near, band)

    rows = whitener.transform(problem.X[near], np.ones(near.sum())).astype(float)
    signs = problem.signs[near]
    n, d = rows.shape
    found = _from_chow_parameters(rows, signs, problem.eps, within(np.ones(n, bool)))
    history = [_record(found, rows, signs)]
    for width in widths:
        accepted = _rejection_sample(rows, found, width)
        local_eps = problem.eps * n / max(accepted.sum(), 1)
        if local_eps > _MAX_LOCAL_EPS or accepted.sum() < _LEAST_ROWS * (d + 1):
            break
        band = _stretched(rows[accepted] - found.threshold * found.normal, found.normal, 1 / width)
        local = _from_chow_parameters(band, signs[accepted], local_eps, within(accepted))
        found = _pulled_back(local, found, width, accepted)
        history.append(_record(found, rows, signs))
    return _reported(problem, whitener, near, found, history)


def _from_chow_parameters(
    rows: Array, signs: Array, eps: float, mean_of: Callable[[Array, float], Estimate]
) -> _Halfspace:
    """Theorem 7.6, for standard normal rows: y z has covariance I - χχᵀ, so estimate and whiten."""
    n, d = rows.shape
    normal: Array = np.zeros(d)
    weights: Array = np.ones(n)
    products, length, value = rows * signs[:, None], 0.0, math.nan
    for _ in range(_CHOW_ROUNDS if d else 0):
        deviation = math.sqrt(1 - min(length**2, 2 / math.pi))  # no halfspace has a longer χ
        mean = mean_of(_stretched(products, normal, 1 / deviation), eps)
        parameters = _stretched(mean.value, normal, deviation)
        length = float(np.linalg.norm(parameters))
        normal = parameters / (length or 1.0)
        weights = np.ones(n) if mean.weights is None else mean.weights / mean.weights.max()
        value = mean.certificate.value if mean.certificate else math.nan
    negative = float(np.average(signs < 0, weights=weights))
    threshold = NORMAL.inv_cdf(min(max(negative, 0.5 / n), 1 - 0.5 / n))
    return _Halfspace(normal, threshold, weights, value)


def _rejection_sample(rows: Array, found: _Halfspace, width: float) -> Mask:
    """Definition 7.10, shifted so that the heights of accepted rows are N(threshold, width²).

    It is systematic sampling: in order of height, a row is accepted whenever the probabilities add
    up to another whole number. So the rows' order doesn't matter.
    """
    offsets = rows @ found.normal - found.threshold / (1 - width**2)
    order, accepted = np.argsort(offsets), np.empty(len(rows), dtype=bool)
    probabilities = np.exp(-(1 / width**2 - 1) * offsets[order] ** 2 / 2)
    accepted[order] = np.diff(np.round(np.cumsum(probabilities)), prepend=0) > 0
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
    return _Halfspace(normal / length, threshold / length, weights, local.value)


def _standardized(problem: HalfspaceProblem, mean_of: _MeanStep) -> tuple[Whitener, Mask]:
    scales, weights = scales_and_near(problem.X, problem.eps)
    # The mean step sees outliers by the variance that they add, which deviations would scale away.
    sizes = column_scales(problem.X, _SCALING_ROWS)[1]
    scales = np.where(sizes > 0, sizes / MAD_OF_NORMAL, scales)
    near, d, typical = weights > 0, len(scales), float(np.median(scales))
    if problem.sigma:  # one that is far off mustn't overflow
        scales = np.full(d, min(max(problem.sigma, typical / 1e6), typical * 1e6))
    origin = weighted_mean(problem.X, weights / weights.sum())
    rows = (problem.X[near] - origin) / scales
    center = mean_of(rows, problem.eps, 1.0 if problem.sigma else None, near, None)
    if problem.sigma:
        return Whitener(origin + center.value * scales, scales, np.eye(d)), near
    if center.weights is not None:
        weights[near] = center.weights / center.weights.max()
    return Whitener.of(problem.X, scales, weights), near


def _record(found: _Halfspace, rows: Array, signs: Array) -> Round:
    wrong = np.mean(signs * (rows @ found.normal - found.threshold) <= 0)
    return Round(found.value, 1 - float(found.weights.mean()), float(wrong))


def _reported(
    problem: HalfspaceProblem,
    whitener: Whitener,
    near: Mask,
    found: _Halfspace,
    history: list[Round],
) -> HalfspaceEstimate:
    parameters = np.append(found.normal, -found.threshold)
    constraint = whitener.constraint(problem.fit_intercept)
    if constraint is not None:
        parameters -= (parameters @ constraint) * constraint
    weights = np.zeros(len(near))
    weights[near] = found.weights
    halfspace = whitener.restore(parameters[:-1], parameters[-1], problem.fit_intercept)
    return certified(problem, *halfspace, weights, history)
