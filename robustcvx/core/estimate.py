"""What every estimator returns."""

import math
from dataclasses import dataclass, field
from enum import StrEnum

from robustcvx.core.arrays import Array
from robustcvx.core.certificate import Certificate


class Status(StrEnum):
    """Whether an estimate is certified, or why not. Members compare equal to their strings."""

    CERTIFIED = "certified"
    ABOVE_THRESHOLD = "above_threshold"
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
        "than clean data would. Raise eps; if you gave sigma, raise it or leave it out."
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
        value: The relaxation's value at this round's weights, in the data's units.
        removed: The share of the data's weight that those weights leave out.
    """

    value: float
    removed: float


@dataclass(frozen=True, eq=False)
class Estimate:
    """An estimate with its evidence.

    Attributes:
        value: The estimate.
        weights: One a row of X, in X's order, summing to 1. None if the method has none.
        status: "certified", or why not. `message` says what to do.
        certificate: The checkable evidence. None if the method has none.
        history: One record a round.
    """

    value: Array
    weights: Array | None = field(default=None, repr=False)
    status: Status = Status.UNCERTIFIED
    certificate: Certificate | None = None
    history: tuple[Round, ...] = field(default=(), repr=False)

    @property
    def message(self) -> str:
        """What the status means, and what to do about it."""
        is_unbounded = self.certificate is not None and self.certificate.error_bound == math.inf
        if self.status == Status.CERTIFIED and is_unbounded:
            return _NO_FINITE_BOUND
        return self.status.message
