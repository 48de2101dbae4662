"""What a covariance's error bound takes for granted, and the bound."""

import math
from dataclasses import dataclass
from typing import Self


@dataclass(frozen=True)
class GaussianFourthMoments:
    """The inliers are (1-eps)n rows whose own `OuterProducts` value is at most `threshold`."""

    n: int
    eps: float
    threshold: float

    def __str__(self) -> str:
        return (
            f"all but {self.eps:g} of the rows are inliers whose whitened outer products have "
            f"variance at most {self.threshold:.3g} in every direction, as a Gaussian sample's do"
        )

    def error_bound(self, value: float, removed: float, /) -> float:
        """On ‖S^(-1/2) Σ S^(-1/2) - I‖_F, for the inliers' covariance S and the weighted one Σ.

        The weighted inliers are most of the weighted data and most of the inliers, so their
        covariance is near both.
        """
        common = 1 - self.eps - removed
        if value > self.threshold or common <= 0:
            return math.inf
        from_weighted = _shift(value, self.eps / common)
        from_inliers = _shift(self.threshold, removed / common)
        if max(from_weighted, from_inliers) >= 1:
            return math.inf
        return from_inliers + (1 + from_inliers) * from_weighted / (1 - from_weighted)

    def witness_bound(self, spread: float, removed: float, widest: float, reach: float, /) -> float:
        """It says nothing about a mean."""
        return math.inf

    def within(self, dimension: float, /) -> Self:
        """It doesn't depend on the dimension."""
        return self


def _shift(value: float, odds: float) -> float:
    """How far a white covariance moves when a part is left out, at these odds to the rest.

    By Cauchy-Schwarz the second moment moves by √(2·value·odds), and the mean by √odds.
    """
    return math.sqrt(2 * value * odds) + odds
