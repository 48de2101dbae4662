"""What every estimator returns."""

import math
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from robustcvx.core.arrays import Array
from robustcvx.core.capped_simplex import removed_share
from robustcvx.core.certificate import Certificate, MeanCertificate


class Status(StrEnum):
    """Whether an estimate is certified, or why not. Members compare equal to their strings."""

    CERTIFIED = "certified"
    ABOVE_THRESHOLD = "above_threshold"
    ASSUMPTION_REFUTED = "assumption_refuted"
    ROUND_LIMIT = "round_limit"
    UNCERTIFIED = "uncertified"

    @property
    def message(self) -> str:
        """What the status means, and what to do about it."""
        return _MESSAGES[self]


_MESSAGES = {
    Status.CERTIFIED: (
        "The weighted data spreads no more than clean data would, so the error bound holds "
        "under the stated assumption."
    ),
    Status.ABOVE_THRESHOLD: (
        "Not certified: with all the weight that eps allows removed, the data still spreads more "
        "than clean data would. Raise eps. If you gave sigma, leave it out, or raise it and pass "
        "assume='bounded'."
    ),
    Status.ASSUMPTION_REFUTED: (
        "Not certified: the data contradicts what was assumed about the inliers."
    ),
    Status.ROUND_LIMIT: (
        "Not certified: the method ran out of rounds while the data still spread more than clean "
        "data would. Raise max_rounds, or use method='auto'."
    ),
    Status.UNCERTIFIED: (
        "Not certified: this method gives no certificate. Use method='auto' to get one."
    ),
}
_NO_FINITE_BOUND = (
    "The weighted data spreads no more than clean data would, but there are too few rows for a "
    "finite error bound at this eps. Give sigma, or more rows."
)


@dataclass(frozen=True)
class Round:
    """One round of a method.

    Attributes:
        value: The relaxation's value on the rows that were tested, at this round's weights. It
            is NaN if the method asks no oracle.
        removed: The share of the data's weight that those weights leave out.
        loss: The method's own measure of how poor its model still is, if it has one.
    """

    value: float
    removed: float
    loss: float | None = None


@dataclass(frozen=True, eq=False)
class Cut:
    """One witness in the separation loop's last master problem.

    Attributes:
        scores: Its score of each row of X. Rows that were dropped as very far have 0.
        dual: Its multiplier, or None if the solver gives none. Unless the objective is your own,
            the multipliers sum to 1, and mix the witnesses into the one that is hardest to meet.
        factor: R with R Rᵀ the witness, or None if the relaxation's oracle doesn't show it.
    """

    scores: Array = field(repr=False)
    dual: float | None
    factor: Array | None = field(repr=False)

    @property
    def witness(self) -> Array | None:
        """The matrix H that scores a centred row y, or its lift, as yᵀ H y."""
        return None if self.factor is None else self.factor @ self.factor.T


@dataclass(frozen=True, eq=False)
class Estimate:
    """An estimate with its evidence.

    Attributes:
        value: The estimate.
        weights: One a row of X, in X's order, summing to 1. None if the method has none.
        status: "certified", or why not. `message` says what to do.
        certificate: The checkable evidence. None if the method has none.
        history: One record a round.
        master: The last cvxpy master problem of `cutting_plane`, or None if it needed none. A
            solved problem can't be pickled, so a pickled or copied estimate has None.
        cuts: The witnesses in that problem.
        reason: How the data refutes the assumption, if it does. It is part of `message`.
    """

    value: Array
    weights: Array | None = field(default=None, repr=False)
    status: Status = Status.UNCERTIFIED
    certificate: Certificate | None = None
    history: tuple[Round, ...] = field(default=(), repr=False)
    master: Any = field(default=None, repr=False, kw_only=True)
    cuts: tuple[Cut, ...] = field(default=(), repr=False, kw_only=True)
    reason: str = field(default="", repr=False, kw_only=True)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"master": None}

    @property
    def message(self) -> str:
        """What the status means, and what to do about it."""
        is_unbounded = self.certificate is not None and self.certificate.error_bound == math.inf
        is_vacuous = self.status == Status.CERTIFIED and is_unbounded
        verdict = _NO_FINITE_BOUND if is_vacuous else self.status.message
        return f"{verdict} {self.reason}".strip() + self._budget_note

    @property
    def _budget_note(self) -> str:
        evidence = self.certificate
        if not isinstance(evidence, MeanCertificate) or self.status == Status.ABOVE_THRESHOLD:
            return ""
        return budget_note(evidence.weights, evidence.assumption.eps)


def budget_note(weights: Array, eps: float) -> str:
    """A further sentence for a message, if the weights leave out all of eps to within one row."""
    removed, n = removed_share(weights), len(weights)
    if removed * n < max(eps * n - 1, 0.5):
        return ""
    return (
        f" The method removed {removed:.1%} of the weight, which spends all of eps={eps:g}. "
        f"If a larger eps changes the answer, there may be more outliers."
    )
