"""From a method's final weights to an Estimate with its status and certificate."""

import math
import sys
from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from typing import TypeVar

import numpy as np

from robustcvx.core.arrays import Array
from robustcvx.core.capped_simplex import removed_share
from robustcvx.core.certificate import (
    Certificate,
    MeanCertificate,
    in_data_units,
    spread_of,
    widest_deviation,
)
from robustcvx.core.checks import as_vector
from robustcvx.core.estimate import Estimate, Round, Status
from robustcvx.core.moments import weighted_mean
from robustcvx.core.norms import EUCLIDEAN, Norm
from robustcvx.drivers.search import Attempt
from robustcvx.estimators.engine.problem import MeanProblem
from robustcvx.estimators.engine.refutation import refutation
from robustcvx.relaxations import Relaxation

AnyEstimate = TypeVar("AnyEstimate", bound=Estimate)


def certified_limit(problem: MeanProblem, target: float) -> float:
    """The largest value that inliers could account for, where a clean sample shows `target`.

    An adversary who deletes the central eps share of them raises the value by 1/(1-eps).
    """
    return target * problem.model.tail_allowance / (1 - problem.eps)


def unless_refuted(
    problem: MeanProblem, estimate: Estimate, columns: Iterable[int] = ()
) -> Estimate:
    """A mean's final estimate, which stays certified only if the rows allow its assumption.

    A refuted sigma leaves the bound that takes it as an upper limit. Refuted Gaussian inliers leave
    none. This is apart from `certify` because inner steps, whose rows are gradients or products,
    act on the spread alone. `columns` are tested before the widest ones.
    """
    evidence = estimate.certificate
    # Without sigma, too much spread may be the inliers' own skew, which no eps would remove.
    may_be_skew = problem.sigma is None and estimate.status == Status.ABOVE_THRESHOLD
    is_tested = estimate.status == Status.CERTIFIED or may_be_skew
    if not (is_tested and isinstance(evidence, MeanCertificate)):
        return estimate
    X, weights, unit = problem.X, evidence.weights, evidence.unit
    reason = refutation(X, weights, unit, problem.model, columns)
    if reason is None:
        return estimate
    if problem.sigma is None:
        weaker = replace(evidence, is_refuted=True, error_bound=math.inf, norm_bound=math.inf)
    else:
        model = replace(problem, assume="bounded").model
        # A value that underflowed in the data's units was below the least normal float.
        spread = spread_of(max(evidence.value, sys.float_info.min), 1.0, evidence.degree)
        widest = partial(widest_deviation, X, weights, evidence.mean, unit)
        bounds = evidence.norm.bounds(model, spread, removed_share(weights), widest)
        weaker = replace(evidence, assumption=model, error_bound=bounds[0], norm_bound=bounds[1])
    return moved(replace(refuted(estimate, reason, weaker), value=evidence.mean), estimate.value)


def refuted(estimate: AnyEstimate, reason: str, weaker: Certificate | None) -> AnyEstimate:
    """The estimate whose rows contradict its assumption, with what is left of its certificate."""
    return replace(estimate, status=Status.ASSUMPTION_REFUTED, certificate=weaker, reason=reason)


def only_if_certified(estimate: Estimate) -> Estimate:
    """For a method that doesn't aim at the threshold, so that missing it refutes nothing."""
    if estimate.status == Status.CERTIFIED:
        return estimate
    return replace(estimate, status=Status.UNCERTIFIED, certificate=None)


def projected(estimate: Estimate, relaxation: Relaxation | None) -> Estimate:
    """A mean's estimate under the relaxation's projection, if it has one."""
    if relaxation is None or not relaxation.has_projection:
        return estimate
    value = relaxation.project(estimate.value.copy())
    return moved(
        estimate, as_vector(value, len(estimate.value), f"The projection of {relaxation!r}")
    )


def moved(estimate: Estimate, value: Array) -> Estimate:
    """A mean's estimate with another value. Its error bound grows by the distance between them."""
    certificate = estimate.certificate
    if isinstance(certificate, MeanCertificate):
        distance = float(np.hypot.reduce(value - estimate.value, initial=0.0))
        certificate = replace(certificate, error_bound=certificate.error_bound + distance)
    return replace(estimate, value=value, certificate=certificate)


def certify(
    problem: MeanProblem,
    attempt: Attempt,
    rounds: Iterable[tuple[float, float]],
    *,
    unit: float,
    budget: float,
    degree: int = 2,
    norm: Norm = EUCLIDEAN,
    failure: Status = Status.ABOVE_THRESHOLD,
    mean: Array | None = None,
    kind: type[MeanCertificate] = MeanCertificate,
) -> Estimate:
    """Judge an attempt whose weights cover all of X.

    Args:
        rounds: (value, share removed) for each round.
        unit: The length that the rows were divided by to get the values.
        budget: The share of the weight that the method was allowed to remove.
        degree: The relaxation's degree.
        norm: What the relaxation's value says about the error.
        failure: The status if the value is above the limit.
        mean: The weighted mean, if X isn't a dense float64 array.
        kind: The certificate's class, which decides how `verify` reads X.
    """
    limit = certified_limit(problem, attempt.target)
    is_certified = attempt.value <= limit
    spread = spread_of(attempt.value, unit, degree)
    mean = weighted_mean(problem.X, attempt.weights) if mean is None else mean
    widest = partial(widest_deviation, problem.X, attempt.weights, mean, unit)
    error_bound = norm_bound = math.inf
    if is_certified:
        removed = removed_share(attempt.weights)
        error_bound, norm_bound = norm.bounds(problem.model, spread, removed, widest)

    restored = partial(in_data_units, unit=unit, degree=degree)
    certificate = kind(
        weights=attempt.weights,
        mean=mean,
        value=restored(attempt.value),
        threshold=restored(limit),
        error_bound=error_bound,
        max_removed=budget,
        assumption=problem.model,
        proof=attempt.proof,
        unit=unit,
        degree=degree,
        norm=norm,
        norm_bound=norm_bound,
    )
    return Estimate(
        value=certificate.mean,
        weights=attempt.weights,
        status=Status.CERTIFIED if is_certified else failure,
        certificate=certificate,
        history=tuple(Round(restored(value), removed) for value, removed in rounds),
    )
