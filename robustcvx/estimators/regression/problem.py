"""A checked request for a regression, as every method receives it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from robustcvx.core.arrays import Array, Mask
from robustcvx.core.linear import LinearEstimate
from robustcvx.estimators.regression.design import RESOLUTION, Design
from robustcvx.estimators.regression.result import RegressionEstimate
from robustcvx.estimators.regression.ridge import RidgeFit


@dataclass(frozen=True, eq=False)
class RegressionProblem:
    """The data and all that the caller knows about it.

    Attributes:
        X: Finite float64 rows, shape (n, d). It may be the caller's array: never write to it.
        y: Finite float64 responses, shape (n,), or (n, k) with k > 1. Likewise.
        eps: An upper bound on the corrupted share.
        sigma: The noise's standard deviation, or None if unknown.
        ridge: The fit minimises Σ residual² + ridge·‖β‖² over the kept rows.
        fit_intercept: Whether the model has an intercept, which is never penalised.
        rng: The only source of randomness.
    """

    X: Array
    y: Array
    eps: float
    sigma: float | None
    ridge: float
    fit_intercept: bool
    rng: np.random.Generator

    @cached_property
    def design(self) -> Design:
        """The data in standard coordinates."""
        return Design.of(self.X, self.y, self.eps, self.ridge, self.fit_intercept)

    @property
    def noise(self) -> float | None:
        """sigma in the design's units, if it is known."""
        if self.sigma is None:
            return None
        return min(max(self.sigma / float(self.design.units[-1]), RESOLUTION), 1 / RESOLUTION)

    @property
    def n(self) -> int:
        return len(self.y)

    def fit(self, kept: Array | Mask) -> RidgeFit:
        """Ridge regression that counts this share of each row, from 0 to 1."""
        return RidgeFit(self.design, kept)

    def estimate(self, fit: RidgeFit, coefficients: Array | None = None) -> LinearEstimate:
        """A fit's weights in the data's units, with its coefficients unless others are given."""
        slopes, intercept = fit.design.restore(
            fit.refined() if coefficients is None else coefficients
        )
        return RegressionEstimate(slopes, fit.weights / fit.weights.sum(), intercept=intercept)
