"""What `robust_regression` returns, and the evidence in it."""

import math
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from robustcvx.core.arrays import Array
from robustcvx.core.capped_simplex import trimmed_score
from robustcvx.core.certificate import TOLERANCE
from robustcvx.core.checks import as_samples
from robustcvx.core.estimate import Status
from robustcvx.core.linear import LinearEstimate, as_responses
from robustcvx.core.univariate import central_variance

_DEVIATION = 2 * math.sqrt(math.log(200))  # Gordon's bound is off by this with probability 1%
_MESSAGES = {
    Status.CERTIFIED: (
        "All but an eps share of the residuals are no larger than noise of deviation sigma, so the "
        "error bound holds under the stated assumption."
    ),
    Status.ABOVE_THRESHOLD: (
        "Not certified: even without the largest eps share, the residuals are larger than noise "
        "of deviation sigma. Either the fit is poor, or eps or sigma is too low."
    ),
    Status.UNCERTIFIED: (
        "Not certified: a regression's certificate needs sigma, the noise's deviation, enough "
        "rows, and a method other than a baseline. Look at the rows of least weight, and compare "
        "with the fit at a larger eps."
    ),
}


@dataclass(frozen=True, eq=False)
class ResidualCertificate:
    """A model with small residuals on most rows predicts nearly as the true one does.

    For Gaussian features and noise, a clean row's residual has mean square σ² + e², where e is the
    root mean squared error of the predictions. The smallest 1 - eps of the residuals include a
    share c = 1 - 2·eps of the clean rows. Their norm is at least that of a Gaussian's central share
    c, less about √d for the fit's freedom to follow the noise (Gordon's inequality). That bounds e
    by O(σ √eps), as the book's 7.2.2 does, and needs nothing of the features' covariance.

    Attributes:
        value: The mean of the smallest 1 - eps of the squared residuals, over sigma².
        threshold: The most that the true model's would be.
        error_bound: On e. It is infinite if there are too few rows for this eps.
    """

    coefficients: Array = field(repr=False)
    intercept: float = field(repr=False)
    eps: float
    sigma: float
    value: float
    threshold: float
    error_bound: float

    @classmethod
    def of(cls, X: Array, y: Array, model: LinearEstimate, eps: float, sigma: float) -> Self:
        """Measure the model's residuals, and draw the conclusion."""
        n, d = X.shape
        with np.errstate(over="ignore", invalid="ignore"):
            squares = ((y - X @ model.value - model.intercept) / sigma) ** 2
            value = trimmed_score(np.nan_to_num(squares, nan=np.inf, posinf=np.inf), eps)
        threshold = (1 + 4 * math.sqrt(2 / n)) / (1 - eps)
        core, bound = 1 - 2 * eps, math.inf
        least = math.sqrt(core * central_variance(core)) - (math.sqrt(d + 2) + _DEVIATION) / n**0.5
        if least > 0 and value <= threshold:
            bound = sigma * math.sqrt(max(value * (1 - eps) / least**2 - 1, 0))
        return cls(model.value, model.intercept, eps, sigma, value, threshold, bound)

    @property
    def assumption(self) -> str:
        return (
            f"Gaussian features with any covariance, and Gaussian noise of deviation {self.sigma:g}"
        )

    def verify(self, X: ArrayLike, y: ArrayLike) -> bool:
        """Recompute every claim from X and y with NumPy. True only if they all hold."""
        rows = as_samples(X)
        if rows.shape[1] != len(self.coefficients):
            return False
        model = LinearEstimate(self.coefficients, intercept=self.intercept)
        found = self.of(rows, as_responses(y, len(rows)), model, self.eps, self.sigma)
        return (
            found.value * (1 - TOLERANCE) <= self.value <= self.threshold <= found.threshold
            and found.error_bound * (1 - TOLERANCE) <= self.error_bound
        )


class RegressionEstimate(LinearEstimate):
    """A linear model of a real response."""

    @property
    def message(self) -> str:
        """What the status means, and what to do about it."""
        return _MESSAGES[self.status]


def certified(
    found: LinearEstimate, X: Array, y: Array, eps: float, sigma: float
) -> LinearEstimate:
    """The estimate with its certificate, and the status that follows."""
    certificate = ResidualCertificate.of(X, y, found, eps, sigma)
    if certificate.value > certificate.threshold:
        return replace(found, status=Status.ABOVE_THRESHOLD, certificate=certificate)
    is_bounded = certificate.error_bound < math.inf
    return replace(found, status=Status.CERTIFIED, certificate=certificate) if is_bounded else found
