"""A checked request for several means, as every list decoder and clustering method receives it."""

import math
import numbers
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from robustcvx.core.arrays import Array, Indices
from robustcvx.core.errors import InputError, TooLargeError
from robustcvx.core.estimate import Estimate
from robustcvx.estimators.engine.problem import Assume
from robustcvx.estimators.mean import require_mean_method, robust_mean
from robustcvx.relaxations import Relaxation

MAX_CLUSTERS = 1000

MeanMethod: TypeAlias = str | Callable[..., Any]


@dataclass(frozen=True)
class MeanStep:
    """How a group of rows becomes a centre: `robust_mean`'s method, and its relaxation if any."""

    method: MeanMethod
    relaxation: Relaxation | None = None

    def __post_init__(self) -> None:
        require_mean_method(self.method)


@dataclass(frozen=True, eq=False)
class ListProblem:
    """The data and all that the caller knows about it.

    Attributes:
        X: Finite float64 rows, shape (n, d). It may be the caller's array: never write to it.
        alpha: A lower bound on the inliers' share.
        sigma: The inliers' scale, or None if unknown.
        assume: "subgaussian" or "bounded", as for the mean.
        rng: The only source of randomness.
    """

    X: Array
    alpha: float
    sigma: float | None
    assume: Assume
    rng: np.random.Generator

    @property
    def inliers(self) -> float:
        """The least number of inliers."""
        return self.alpha * len(self.X)

    @property
    def longest_list(self) -> int:
        """No method returns more candidates than this."""
        return math.floor(2 / self.alpha + 1e-9)

    def required_sigma(self, method: str) -> float:
        """sigma, for a method that can't do without it."""
        if self.sigma is None:
            raise InputError(
                f"method={method!r} needs sigma, the inliers' standard deviation. "
                f"If it is unknown, use method='auto'."
            )
        return self.sigma

    def refined(self, members: Indices, eps: float, step: MeanStep) -> Estimate:
        """The robust mean of some rows."""
        options: dict[str, Any] = {"sigma": self.sigma, "assume": self.assume, "rng": self.rng}
        if step.relaxation is not None:
            options["relaxation"] = step.relaxation
        return robust_mean(self.X[members], eps, method=step.method, **options)


def require_few(clusters: float, name: str) -> None:
    """Refuse more clusters than can be compared with every row, and with each other."""
    if clusters > MAX_CLUSTERS:
        raise TooLargeError(
            f"{name} asks for {clusters:,.0f} clusters; the limit is {MAX_CLUSTERS:,}, since time "
            f"and memory grow with the square of that number. Split the rows into coarse "
            f"clusters first, and work on each."
        )


def as_alpha(alpha: object) -> float:
    """The inliers' share, in (0, 1]."""
    if isinstance(alpha, bool) or not (isinstance(alpha, numbers.Real) and 0 < float(alpha) <= 1):
        raise InputError(
            f"alpha is the least share of rows that are inliers, and must be a number with "
            f"0 < alpha <= 1; got {alpha!r}."
        )
    return float(alpha)
