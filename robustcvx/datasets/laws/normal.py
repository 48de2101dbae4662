"""Gaussian inliers, with any mean and covariance."""

import math
from typing import Any, Literal

import numpy as np

from robustcvx.core.arrays import Array
from robustcvx.core.checks import as_symmetric, as_vector
from robustcvx.core.errors import InputError
from robustcvx.datasets.laws.base import Inliers
from robustcvx.datasets.options import Count, LeastVariance

ROUNDING = 1e-10  # an eigenvalue this far below zero, relative to the largest, counts as zero


def gaussian(
    rng: np.random.Generator,
    *,
    n: Count,
    d: Count,
    mean: Any = None,
    least_variance: LeastVariance = 1.0,
    decay: Literal["geometric", "linear"] = "geometric",
    rotate: bool = False,
    covariance: Any = None,
) -> Inliers:
    """N(μ, Σ). By default Σ = I, and μ is drawn from N(0, I) so that zero is a poor estimate.

    Args:
        mean: A vector, or one number for every coordinate.
        least_variance: The variances fall from 1 to this.
        decay: Whether they fall by equal ratios or by equal steps.
        rotate: Turn the principal axes at random, away from the coordinates.
        covariance: Any positive semidefinite d × d matrix, in place of falling variances.
    """
    center = rng.standard_normal(d) if mean is None else _as_mean(mean, d)
    axes: Array | None
    if covariance is not None:
        if least_variance != 1 or rotate:
            raise InputError("covariance settles Σ, so leave out least_variance and rotate.")
        variances, axes = _spectrum(covariance, d)
    else:
        variances = (np.geomspace if decay == "geometric" else np.linspace)(1, least_variance, d)
        axes = random_axes(rng, d, d) if rotate else None
    rows = rng.standard_normal((n, d))
    rows *= np.sqrt(variances)
    if axes is not None:
        rows = rows @ axes
    rows += center

    def build_covariance() -> Array:
        return np.diag(variances) if axes is None else axes.T * variances @ axes

    return Inliers(rows, center, math.sqrt(variances.mean()), build_covariance, is_gaussian=True)


def random_axes(rng: np.random.Generator, count: int, d: int) -> Array:
    """`count` ≤ d uniformly random orthonormal rows."""
    basis, triangle = np.linalg.qr(rng.standard_normal((d, count)))
    return np.asarray((basis * np.sign(np.diag(triangle))).T)


def _as_mean(mean: Any, d: int) -> Array:
    return as_vector(np.full(d, mean) if np.isscalar(mean) else mean, d, "mean")


def _spectrum(covariance: Any, d: int) -> tuple[Array, Array]:
    matrix = as_symmetric(covariance, "covariance")
    if len(matrix) != d:
        raise InputError(f"covariance must have shape ({d}, {d}), not {matrix.shape}.")
    if np.abs(matrix - covariance).max() > math.sqrt(ROUNDING) * np.abs(matrix).max():
        raise InputError("covariance must be symmetric.")
    variances, axes = np.linalg.eigh(matrix)
    if variances[0] < -ROUNDING * abs(variances[-1]):
        raise InputError(
            f"covariance must be positive semidefinite; it has the eigenvalue {variances[0]:.3g}."
        )
    return np.maximum(variances, 0), axes.T
