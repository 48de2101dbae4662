"""What a relaxation's value says about the error, and in which norm.

Each norm turns the same facts into two bounds: on the Euclidean error, and on the error in its own
terms. docs/guarantees.md has the derivations.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol, Self


class Assumption(Protocol):
    """What is taken for granted about the inliers. `str` states it in words."""

    @property
    def n(self) -> int:
        """The number of rows that the bound is stated for."""
        ...

    @property
    def eps(self) -> float:
        """The corrupted share that it allows for."""
        ...

    def error_bound(self, spread: float, removed: float, /) -> float:
        """How far a weighted mean can be from the true mean.

        `spread` bounds the weighted standard deviation in every direction that counts, and
        `removed` is the share of the weight that was left out.
        """
        ...

    def witness_bound(self, spread: float, removed: float, widest: float, reach: float, /) -> float:
        """A bound on √(eᵀ H e), for the error e and any H ⪰ 0 with ‖H‖ ≤ reach².

        `spread`² bounds H's weighted mean score, and `widest` the deviation in every direction.
        """
        ...

    def within(self, dimension: float, /) -> Self:
        """The same assumption, where the directions that count have this squared Gaussian width."""
        ...


class Norm(Protocol):
    """The norm in which a relaxation controls the error. `str` names it."""

    @property
    def reach(self) -> float:
        """The square root of the largest trace of any witness."""
        ...

    def bounds(
        self, assumption: Assumption, spread: float, removed: float, widest: Callable[[], float], /
    ) -> tuple[float, float]:
        """Bounds on the error: in the Euclidean norm, and in this one.

        `spread` is the value's root, in the data's units. `widest` measures the weighted standard
        deviation along the top principal axis, at the cost of a covariance matrix.
        """
        ...


@dataclass(frozen=True)
class UnitDirections:
    """The largest v·e over some unit vectors v, along each of which the value bounds the spread.

    Attributes:
        name: The norm, in words.
        dimension: The squared Gaussian width of those vectors. None stands for d.
        to_euclidean: No vector is longer than this many times its norm. It may be infinite.
    """

    name: str
    dimension: float | None = None
    to_euclidean: float = 1.0
    reach = 1.0

    def __str__(self) -> str:
        return self.name

    def bounds(
        self, assumption: Assumption, spread: float, removed: float, widest: Callable[[], float], /
    ) -> tuple[float, float]:
        if self.dimension is not None:
            assumption = assumption.within(self.dimension)
        bound = assumption.error_bound(spread, removed)
        is_blind = self.to_euclidean == float("inf")
        return self.to_euclidean if is_blind else bound * self.to_euclidean, bound


@dataclass(frozen=True)
class WitnessNorm:
    """The largest √(eᵀ H e) over any set of witnesses.

    The set may be blind to some directions, so the Euclidean bound comes from the top eigenvalue of
    the weighted covariance, and not from the value.
    """

    reach: float
    name: str = "the largest √(eᵀ H e) of any witness H"

    def __str__(self) -> str:
        return self.name

    def bounds(
        self, assumption: Assumption, spread: float, removed: float, widest: Callable[[], float], /
    ) -> tuple[float, float]:
        top = widest()
        euclidean = assumption.error_bound(top, removed)
        own = assumption.witness_bound(spread, removed, top, self.reach)
        return euclidean, min(own, self.reach * euclidean)


@dataclass(frozen=True)
class MeasuredEuclidean:
    """The Euclidean norm, bounded from the weighted covariance and with no use of the value."""

    reach: float = float("inf")

    def __str__(self) -> str:
        return str(EUCLIDEAN)

    def bounds(
        self, assumption: Assumption, spread: float, removed: float, widest: Callable[[], float], /
    ) -> tuple[float, float]:
        return EUCLIDEAN.bounds(assumption, widest(), removed, widest)


@dataclass(frozen=True)
class MomentNorm:
    """The Euclidean norm, from a bound on the p-th moment in every direction (book Lemma 6.19).

    Attributes:
        power: p.
        is_whitened: Whether the value is in units of each direction's own deviation.
    """

    power: int
    is_whitened: bool
    reach = 1.0

    def __str__(self) -> str:
        return str(EUCLIDEAN)

    def bounds(
        self, assumption: Assumption, spread: float, removed: float, widest: Callable[[], float], /
    ) -> tuple[float, float]:
        top, share = widest(), assumption.eps / (1 - removed)
        bound = assumption.error_bound(top, removed)
        if share < 1:
            root = spread ** (1 / self.power) * top if self.is_whitened else spread
            # A share b pulls by b^(1-1/p)·root/(1-b), as if the deviation were this small.
            effective = root * share ** (1 / 2 - 1 / self.power) / (1 - share) ** 0.5
            bound = min(bound, assumption.witness_bound(effective, removed, top, 1.0))
        return bound, bound


EUCLIDEAN = UnitDirections("Euclidean")
