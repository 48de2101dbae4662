"""From a method's final weights to an Estimate with its status and certificate."""

import math
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from robustcvx.core.arrays import Array
from robustcvx.core.capped_simplex import removed_share
from robustcvx.core.certificate import Certificate
from robustcvx.core.estimate import Estimate, Round, Status
from robustcvx.core.moments import weighted_mean
from robustcvx.drivers.search import Attempt
from robustcvx.estimators.mean.problem import MeanProblem


def certified_limit(problem: MeanProblem, target: float) -> float:
    """The largest value that inliers could account for, where a clean sample shows `target`.

    An adversary who deletes the central eps share of them raises the value by 1/(1-eps).
    """
    return target * problem.model.tail_allowance / (1 - problem.eps)


def only_if_certified(estimate: Estimate) -> Estimate:
    """For a method that doesn't aim at the threshold, so that missing it refutes nothing."""
    if estimate.status == Status.CERTIFIED:
        return estimate
    return replace(estimate, status=Status.UNCERTIFIED, certificate=None)


def certify(
    problem: MeanProblem,
    attempt: Attempt,
    rounds: Iterable[tuple[float, float]],
    *,
    unit: float,
    budget: float,
    degree: int = 2,
    failure: Status = Status.ABOVE_THRESHOLD,
    mean: Array | None = None,
    kind: type[Certificate] = Certificate,
) -> Estimate:
    """Judge an attempt whose weights cover all of X.

    Args:
        rounds: (value, share removed) for each round.
        unit: The length that the rows were divided by to get the values.
        budget: The share of the weight that the method was allowed to remove.
        degree: The relaxation's degree.
        failure: The status if the value is above the limit.
        mean: The weighted mean, if X isn't a dense float64 array.
        kind: The certificate's class, which decides how `verify` reads X.
    """
    limit = certified_limit(problem, attempt.target)
    is_certified = attempt.value <= limit
    spread = unit * attempt.value ** (1 / degree)
    bound = problem.model.error_bound(spread, removed_share(attempt.weights))

    def in_data_units(value: float) -> float:
        with np.errstate(over="ignore"):
            return float((unit * np.float64(value) ** (1 / degree)) ** degree)

    certificate = kind(
        weights=attempt.weights,
        mean=weighted_mean(problem.X, attempt.weights) if mean is None else mean,
        value=in_data_units(attempt.value),
        threshold=in_data_units(limit),
        error_bound=bound if is_certified else math.inf,
        max_removed=budget,
        assumption=problem.model,
        proof=attempt.proof,
        unit=unit,
        degree=degree,
    )
    return Estimate(
        value=certificate.mean,
        weights=attempt.weights,
        status=Status.CERTIFIED if is_certified else failure,
        certificate=certificate,
        history=tuple(Round(in_data_units(value), removed) for value, removed in rounds),
    )
