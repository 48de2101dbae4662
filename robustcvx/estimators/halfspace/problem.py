"""A checked request for a halfspace, as every method receives it."""

from dataclasses import dataclass

import numpy as np

from robustcvx.core.arrays import Array


@dataclass(frozen=True, eq=False)
class HalfspaceProblem:
    """The data and all that the caller knows about it.

    Attributes:
        X: Finite float64 rows, shape (n, d). It may be the caller's array: never write to it.
        signs: The labels, as -1 and +1.
        eps: An upper bound on the share of rows whose features or label are corrupted.
        sigma: The features' covariance is sigma² I. None if it is unknown.
        fit_intercept: False if the boundary passes through the origin.
        rng: The only source of randomness.
    """

    X: Array
    signs: Array
    eps: float
    sigma: float | None
    fit_intercept: bool
    rng: np.random.Generator

    @property
    def n(self) -> int:
        return len(self.signs)
