"""A halfspace with a bound on its error that holds for any law of the features."""

import math
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from robustcvx.core.arrays import Array
from robustcvx.core.checks import as_samples
from robustcvx.core.estimate import Round, Status, budget_note
from robustcvx.core.linear import LinearEstimate, as_signs
from robustcvx.estimators.halfspace.problem import HalfspaceProblem

FAILURE_PROBABILITY = 0.01


@dataclass(frozen=True, eq=False)
class DisagreementCertificate:
    """A halfspace that gets few of the given labels wrong gets few clean labels wrong.

    Corruption changed at most an eps share of the sample, so the halfspace errs on at most
    `value + eps` of the sample as it was drawn. Vapnik and Chervonenkis's relative bound carries
    that over to fresh rows. It needs independent rows, and nothing else of their law or labels.

    Attributes:
        normal: The halfspace's normal.
        intercept: Its intercept.
        eps: The corrupted share that the bounds allow for.
        value: The share of the given labels that the halfspace gets wrong.
        threshold: The largest value that counts as certified, 2 eps + (d + 1)/n. The true
            halfspace has at most eps, and one midway between two that the data can't tell apart
            has at most 2 eps.
        sample_bound: A sure bound on the share of the uncorrupted sample that it gets wrong.
        error_bound: A bound on its error on fresh clean rows, with probability 0.99.
    """

    normal: Array = field(repr=False)
    intercept: float = field(repr=False)
    eps: float
    value: float
    threshold: float
    sample_bound: float
    error_bound: float

    @property
    def assumption(self) -> str:
        return "independent rows, of any law"

    @classmethod
    def of(cls, X: Array, signs: Array, normal: Array, intercept: float, eps: float) -> Self:
        """Count the labels that the halfspace gets wrong, and draw the conclusions."""
        n, d = X.shape
        with np.errstate(over="ignore", invalid="ignore"):
            value = 1 - float(np.mean(signs * (X @ normal + intercept) > 0))
        on_sample = min(value + eps, 1.0)
        threshold = min(2 * eps + (d + 1) / n, 0.5)
        return cls(normal, intercept, eps, value, threshold, on_sample, _on_fresh(on_sample, n, d))

    def verify(self, X: ArrayLike, y: ArrayLike) -> bool:
        """Recompute every claim from X and y with NumPy. True only if they all hold."""
        rows = as_samples(X)
        if rows.shape[1] != len(self.normal):
            return False
        found = self.of(rows, as_signs(y, len(rows)), self.normal, self.intercept, self.eps)
        return (
            found.value <= self.value <= self.threshold <= found.threshold
            and found.sample_bound <= self.sample_bound
            and found.error_bound <= self.error_bound
        )


@dataclass(frozen=True, eq=False)
class HalfspaceEstimate(LinearEstimate):
    """A classifier, sign(X @ value + intercept), whose `value` is a unit normal."""

    certificate: DisagreementCertificate | None = None

    @property
    def message(self) -> str:
        """What the status means, and what to do about it."""
        if self.certificate is None or self.weights is None:
            return self.status.message
        spent = budget_note(self.weights, self.certificate.eps)
        wrong = f"halfspace gets {self.certificate.value:.1%} of the given labels wrong"
        if self.status != Status.CERTIFIED:
            return (
                f"Not certified: the {wrong}, more than corruption accounts for. The classes may "
                f"overlap, which does the fit no harm. If they should not, raise eps or use "
                f"method='auto'.{spent}"
            )
        sure = (
            f"The {wrong}, so at most {self.certificate.sample_bound:.1%} of the uncorrupted ones"
        )
        if self.certificate.error_bound >= 0.5:
            return f"{sure}. There are too few rows for a useful bound on fresh ones.{spent}"
        return f"{sure}, and at most {self.certificate.error_bound:.1%} of fresh ones.{spent}"


def uncertified(coefficients: Array, intercept: float, weights: Array | None) -> HalfspaceEstimate:
    """The halfspace scaled to a unit normal. A constant classifier gets a huge intercept."""
    length = float(np.hypot.reduce(coefficients, initial=0.0))
    if length > 0 and math.isfinite(float(intercept) / length):
        normal, intercept = coefficients / length, float(intercept) / length
    else:
        normal, intercept = np.eye(1, len(coefficients))[0], float(np.sign(intercept)) * 1e300
    shares = None if weights is None else weights / weights.sum(dtype=float)
    return HalfspaceEstimate(normal, shares, intercept=intercept)


def certified(
    problem: HalfspaceProblem,
    coefficients: Array,
    intercept: float,
    weights: Array,
    history: list[Round],
) -> HalfspaceEstimate:
    """The halfspace with its certificate, and the status that follows."""
    plain = uncertified(coefficients, intercept, weights.astype(float))
    certificate = DisagreementCertificate.of(
        problem.X, problem.signs, plain.value, plain.intercept, problem.eps
    )
    holds = certificate.value <= certificate.threshold
    status = Status.CERTIFIED if holds else Status.ABOVE_THRESHOLD
    return replace(plain, status=status, certificate=certificate, history=tuple(history))


def _on_fresh(on_sample: float, n: int, d: int) -> float:
    """The largest R with R - on_sample ≤ 2 √(R c), where c = log(4 · labellings / δ) / n."""
    dimension = min(d + 1, 2 * n)
    log_labellings = dimension * math.log(2 * math.e * n / dimension)  # Sauer's lemma, at 2n rows
    capacity = (log_labellings + math.log(4 / FAILURE_PROBABILITY)) / n
    return min((math.sqrt(capacity) + math.sqrt(capacity + on_sample)) ** 2, 1.0)
