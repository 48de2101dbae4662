"""Inliers with heavy tails, skew or ties. All but the Bernoulli product have covariance I."""

import math
from typing import Annotated, Literal, TypeAlias

import numpy as np
from pydantic import Field

from robustcvx.core.arrays import Array
from robustcvx.datasets.laws.base import Inliers
from robustcvx.datasets.options import Count

# Moments exist below this order, so above 2 there is a covariance.
TailIndex: TypeAlias = Annotated[float, Field(gt=2, allow_inf_nan=False)]


def student_t(rng: np.random.Generator, *, n: Count, d: Count, dof: TailIndex = 3.0) -> Inliers:
    """Multivariate Student t with `dof` degrees of freedom: heavy tails in every direction."""
    rows = rng.standard_normal((n, d))
    rows *= np.sqrt((dof - 2) / rng.chisquare(dof, (n, 1)))
    return _at_random_mean(rng, rows)


def log_concave(
    rng: np.random.Generator,
    *,
    n: Count,
    d: Count,
    marginal: Literal["laplace", "exponential", "uniform"] = "laplace",
) -> Inliers:
    """Independent log-concave coordinates: laplace, exponential (skewed) or uniform."""
    if marginal == "laplace":
        rows = rng.laplace(scale=math.sqrt(0.5), size=(n, d))
    elif marginal == "exponential":
        rows = rng.standard_exponential((n, d)) - 1
    else:
        rows = rng.uniform(-math.sqrt(3), math.sqrt(3), (n, d))
    return _at_random_mean(rng, rows)


def pareto(rng: np.random.Generator, *, n: Count, d: Count, tail: TailIndex = 3.0) -> Inliers:
    """Independent Pareto coordinates, P(x > t) ~ t^-tail: heavy and skewed."""
    rows = rng.pareto(tail, (n, d))  # NumPy's starts at 0, with mean 1/(tail-1)
    rows -= 1 / (tail - 1)
    rows *= (tail - 1) * math.sqrt((tail - 2) / tail)
    return _at_random_mean(rng, rows)


def bernoulli(
    rng: np.random.Generator,
    *,
    n: Count,
    d: Count,
    p: Annotated[float, Field(gt=0, lt=1)] | None = None,
) -> Inliers:
    """Independent bits that are 1 with chance `p`; by default each draws its p from [1/3, 2/3]."""
    chances = rng.uniform(1 / 3, 2 / 3, d) if p is None else np.full(d, p)
    variances = chances * (1 - chances)
    rows = (rng.random((n, d)) < chances).astype(np.float64)
    return Inliers(rows, chances, math.sqrt(variances.mean()), lambda: np.diag(variances))


def _at_random_mean(rng: np.random.Generator, standardised: Array) -> Inliers:
    d: int = standardised.shape[1]
    mean = rng.standard_normal(d)
    standardised += mean
    return Inliers(standardised, mean, scale=1.0, covariance=lambda: np.eye(d))
