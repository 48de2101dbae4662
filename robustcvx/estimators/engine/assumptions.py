"""What may be assumed about the inliers, and the error bound that each assumption gives.

Every bound is the book's Lemmas 2.7 and 2.10 with the constants worked out; docs/guarantees.md
has the derivation. Weights that remove a share κ put at most b = eps/(1-κ) on outliers, and their
inlier part is the clean sample less a share η = eps + κ. So the error is at most

    shift(η) + √(b/(1-b) · (spread² - (1-b)·variance(η)))

where removing η moves the clean mean by at most shift(η), and leaves at least variance(η).
"""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, field, replace
from typing import ClassVar, Self

from robustcvx.core.univariate import central_variance, slab_error

_DEVIATION = math.sqrt(2 * math.log(100))  # a Gaussian deviation this large has probability 1%


@dataclass(frozen=True)
class InlierModel(ABC):
    """An assumption on n rows, of which an eps share may be corrupted.

    Attributes:
        dimension: The squared Gaussian width of the directions that count: d, if all do.
        tail_allowance: How many times the Gaussian threshold such inliers may show.
    """

    n: int = field(repr=False)
    dimension: float = field(repr=False)
    eps: float
    tail_allowance: ClassVar[float]

    def error_bound(self, spread: float, removed: float, /) -> float:
        """A bound on the error of a weighted mean, which holds with probability about 0.97.

        It is infinite when eps and `removed` leave too few rows to say anything.
        """
        outlier_share, missing = self.eps / (1 - removed), self.eps + removed
        if missing >= 1:
            return math.inf
        sigma = self._sigma(spread, outlier_share, missing)
        if sigma in (0, math.inf):
            return sigma
        ratio = spread / sigma
        excess = max(0.0, ratio * ratio - (1 - outlier_share) * self._least_variance(missing))
        pull = math.sqrt(outlier_share / (1 - outlier_share) * excess)
        return sigma * (self._largest_shift(missing) + pull)

    def witness_bound(self, spread: float, removed: float, widest: float, reach: float, /) -> float:
        """The same for √(eᵀ H e). A witness's trace may be small, so no variance is credited."""
        outlier_share, missing = self.eps / (1 - removed), self.eps + removed
        if missing >= 1:
            return math.inf
        shift = reach * self._sigma(widest, outlier_share, missing) * self._largest_shift(missing)
        return shift + math.sqrt(outlier_share / (1 - outlier_share)) * spread

    def within(self, dimension: float, /) -> Self:
        """The same assumption, where the directions that count have this squared Gaussian width."""
        return replace(self, dimension=dimension)

    @abstractmethod
    def _sigma(self, spread: float, outlier_share: float, missing: float) -> float:
        """A bound on the inliers' standard deviation in any direction."""

    def _least_variance(self, missing: float) -> float:
        return 0.0

    def _largest_shift(self, missing: float) -> float:
        """For sub-Gaussian tails, in units of sigma."""
        tail_mean = math.sqrt(2 * math.log(1 / missing)) if missing > 0 else 0.0
        population = min(missing * tail_mean / (1 - missing), math.sqrt(missing / (1 - missing)))
        return population + self._sampling_error / math.sqrt(1 - missing)

    @property
    def _sampling_error(self) -> float:
        return (math.sqrt(self.dimension) + _DEVIATION) / math.sqrt(self.n)


@dataclass(frozen=True)
class KnownCovariance(InlierModel):
    """Covariance sigma² I, and tails no heavier than the Gaussian's. Error O(σ eps √log(1/eps))."""

    sigma: float
    tail_allowance = 1.0

    def __str__(self) -> str:
        return f"inliers with covariance {self.sigma:g}² I and tails no heavier than a Gaussian's"

    def _sigma(self, spread: float, outlier_share: float, missing: float) -> float:
        return self.sigma

    def least_deviation(self) -> float:
        """What any 1 - eps of the rows show in every direction. 1 - 2·eps of all are inliers."""
        if self.eps >= 0.5:
            return 0.0
        inlier_share = (1 - 2 * self.eps) / (1 - self.eps)
        return self.sigma * math.sqrt(inlier_share * self._least_variance(2 * self.eps))

    def _least_variance(self, missing: float) -> float:
        tail = missing * (2 * math.log(2 / missing) + 2) if missing > 0 else 0.0
        whole = max(0.0, 1 - self._sampling_error) ** 2
        second_moment = (whole - (math.sqrt(tail) + self._sampling_error) ** 2) / (1 - missing)
        return max(0.0, second_moment - self._largest_shift(missing) ** 2)


@dataclass(frozen=True)
class BoundedCovariance(InlierModel):
    """Covariance at most sigma² I, and any tails. Error O(σ √eps)."""

    sigma: float
    tail_allowance = 2.0

    def __str__(self) -> str:
        return f"inliers with covariance at most {self.sigma:g}² I"

    def _sigma(self, spread: float, outlier_share: float, missing: float) -> float:
        return self.sigma

    def within(self, dimension: float, /) -> Self:
        """Heavy tails gain nothing from a Gaussian width, so all d directions still count."""
        return self

    def _largest_shift(self, missing: float) -> float:
        return math.sqrt(missing / (1 - missing)) + 2 * self._sampling_error / (1 - missing)


@dataclass(frozen=True)
class UnknownCovariance(InlierModel):
    """Gaussian, with any covariance Σ. Error O(√(eps ‖Σ‖)).

    No weights can make Gaussian rows look much narrower than they are, so the spread that the
    weights leave bounds ‖Σ‖ from above.
    """

    tail_allowance = 2.0

    def __str__(self) -> str:
        return "Gaussian inliers with any covariance"

    def largest_deviation(self, spread: float, removed: float) -> float:
        """A bound on the root of ‖Σ‖, from the top deviation that some weights leave."""
        return self._sigma(spread, self.eps / (1 - removed), self.eps + removed)

    def _sigma(self, spread: float, outlier_share: float, missing: float) -> float:
        core = 1 - missing - slab_error(self.n, 1)
        if core <= 1e-3:
            return math.inf
        narrowing = (1 - outlier_share) * core / (1 - missing) * central_variance(core)
        return spread / math.sqrt(narrowing)
