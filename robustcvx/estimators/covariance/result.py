"""What `robust_covariance` returns, and the evidence in it."""

import math
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from robustcvx.core.arrays import Array
from robustcvx.core.capped_simplex import removed_share
from robustcvx.core.certificate import TOLERANCE, MeanCertificate
from robustcvx.core.estimate import Estimate, Round, Status
from robustcvx.drivers.search import Attempt
from robustcvx.estimators.covariance.assumption import GaussianFourthMoments
from robustcvx.estimators.covariance.problem import CovarianceProblem
from robustcvx.estimators.engine.certify import refuted
from robustcvx.estimators.engine.refutation import gaussian_refutation

_MESSAGES = {
    Status.CERTIFIED: (
        "The weighted data's fourth moments are no larger than clean Gaussian data's would be."
    ),
    Status.ABOVE_THRESHOLD: (
        "Not certified: the weighted data's fourth moments are larger than a Gaussian's. Either "
        "the inliers aren't Gaussian, as is usual for real data, or eps is too low."
    ),
    Status.UNCERTIFIED: (
        "Not certified: a certificate needs a method other than a baseline, and more rows than "
        "the data has dimensions, plus one."
    ),
}
_NO_FINITE_BOUND = " There is no finite error bound, which needs a smaller eps or more rows."


@dataclass(frozen=True, eq=False, kw_only=True)
class CovarianceEstimate(Estimate):
    """An `Estimate` of a covariance.

    Attributes:
        location: The mean that goes with it.
    """

    location: Array = field(repr=False)

    @property
    def message(self) -> str:
        """What the status means, and what to do about it."""
        message = f"{_MESSAGES.get(self.status, self.status.message)} {self.reason}".strip()
        is_unbounded = self.certificate is not None and self.certificate.error_bound == math.inf
        is_vacuous = self.status == Status.CERTIFIED and is_unbounded
        return message + _NO_FINITE_BOUND * is_vacuous + self._budget_note


@dataclass(frozen=True, eq=False, kw_only=True)
class CovarianceCertificate(MeanCertificate):
    """A `MeanCertificate` whose value is that of `OuterProducts`.

    Attributes:
        covariance: The weighted covariance, without Bessel's correction.
        error_bound: On its relative Frobenius distance from the inliers' own covariance.
    """

    covariance: Array = field(repr=False)

    def verify(self, X: ArrayLike) -> bool:
        """Recompute every claim from X with NumPy. True only if they all hold."""
        samples, weights = self._read(X), np.asarray(self.weights, dtype=float)
        if samples.shape != (weights.size, self.mean.size) or not self._is_feasible(weights):
            return False
        problem = CovarianceProblem.of(samples, self.assumption.eps, np.random.default_rng(0))
        if weights[~problem.near].any():
            return False
        kept = weights[problem.near]
        mean, covariance = problem.moments(kept)
        margins = TOLERANCE * np.sqrt(covariance.diagonal())
        value = self.proof(problem.rows, kept) * (1 - 100 * TOLERANCE)
        bound = self.assumption.error_bound(value, removed_share(weights))
        return bool(
            (np.abs(mean - self.mean) <= margins + 4 * np.spacing(np.abs(mean))).all()
            and (
                np.abs(covariance - self.covariance) * TOLERANCE <= np.outer(margins, margins)
            ).all()
            and value <= self.value <= self.threshold
            and bound <= self.error_bound
        )


def is_simplex(rank: int, weights: Array) -> bool:
    """Whether the rows with weight are so few that all such sets look alike once whitened."""
    return bool(0 < rank >= np.count_nonzero(weights) - 1)


def unless_refuted(found: CovarianceEstimate, X: Array, eps: float) -> CovarianceEstimate:
    """The final estimate, which stays certified only if the inliers could be Gaussian.

    The threshold is a Gaussian's, so lighter tails leave outliers room below it. The bound itself
    needs only the inliers' fourth moments, and stands.
    """
    if found.status != Status.CERTIFIED:
        return found
    unit = math.sqrt(found.value.diagonal().max()) or 1.0
    if (reason := gaussian_refutation(X, np.asarray(found.weights), unit, eps)) is None:
        return found
    advice = (
        "If the inliers aren't Gaussian, a cluster near them may have stayed. The error bound "
        "then holds only if their fourth moments are no larger than a Gaussian's."
    )
    return refuted(found, f"{reason} {advice}", found.certificate)


def certify(
    problem: CovarianceProblem,
    attempt: Attempt,
    rounds: list[tuple[float, float]],
    *,
    rank: int,
    budget: float,
    failure: Status = Status.ABOVE_THRESHOLD,
    scaled_moments: tuple[Array, Array] | None = None,
) -> CovarianceEstimate:
    """The estimate from weights on the near rows, under which they span `rank` dimensions."""
    weights = problem.on_all_rows(attempt.weights)
    mean, covariance = problem.moments(attempt.weights, scaled_moments)
    near_share = float(problem.near.mean())
    history = tuple(Round(value, 1 - near_share * (1 - removed)) for value, removed in rounds)
    unbiased = covariance / (1 - float(weights @ weights) or 1)
    if is_simplex(rank, weights):
        return CovarianceEstimate(unbiased, weights, history=history, location=mean)
    assumption = GaussianFourthMoments(len(weights), problem.eps, attempt.target)
    certificate = CovarianceCertificate(
        weights=weights,
        mean=mean,
        covariance=covariance,
        value=attempt.value,
        threshold=attempt.target,
        error_bound=assumption.error_bound(attempt.value, removed_share(weights)),
        max_removed=budget,
        assumption=assumption,
        proof=attempt.proof,
        unit=1.0,
        degree=0,
    )
    status = Status.CERTIFIED if attempt.value <= attempt.target else failure
    return CovarianceEstimate(unbiased, weights, status, certificate, history, location=mean)
