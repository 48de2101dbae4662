"""A checked request for a mean, as every method receives it."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from robustcvx.core.arrays import Array

Assume: TypeAlias = Literal["subgaussian", "bounded"]


@dataclass(frozen=True, eq=False)
class MeanProblem:
    """The data and all that the caller knows about it.

    Attributes:
        X: Finite float64 rows, shape (n, d). It may be the caller's array: never write to it.
        eps: An upper bound on the corrupted share.
        sigma: The inliers' scale, or None if unknown.
        assume: "subgaussian" (covariance sigma² I, if sigma is given) or "bounded"
            (covariance ⪯ sigma² I, any tails).
        rng: The only source of randomness.
    """

    X: Array
    eps: float
    sigma: float | None
    assume: Assume
    rng: np.random.Generator
