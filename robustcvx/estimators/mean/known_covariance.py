"""A known covariance of any shape: whiten, estimate, and map the answer back."""

from collections.abc import Callable
from dataclasses import dataclass, field, fields, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from robustcvx.core.arrays import Array
from robustcvx.core.certificate import MeanCertificate
from robustcvx.core.checks import as_samples, as_symmetric, as_vector
from robustcvx.core.errors import InputError
from robustcvx.core.estimate import Estimate
from robustcvx.core.scaling import column_medians
from robustcvx.estimators.engine.problem import MeanProblem

_SINGULAR = 1e-12  # the least eigenvalue of the correlations
_HUGE = 1e300


@dataclass(frozen=True, eq=False)
class KnownWhitening:
    """Maps covariance Σ to ‖Σ‖ I. It shortens no vector, so an error bound survives the way back.

    Attributes:
        matrix: Shape (d, d), or (d,) for a diagonal one.
        sigma: The root of ‖Σ‖.
    """

    origin: Array
    matrix: Array
    inverse: Array
    sigma: float

    @classmethod
    def of(cls, X: Array, covariance: ArrayLike) -> Self:
        d, origin = X.shape[1], column_medians(X)
        if np.ndim(np.asarray(covariance, dtype=object)) < 2:
            deviations = _roots(as_vector(covariance, d, "covariance"))
            sigma = float(deviations.max())
            return cls(origin, sigma / deviations, deviations / sigma, sigma)
        symmetric = as_symmetric(covariance, "covariance")
        if len(symmetric) != d:
            raise InputError(
                f"covariance must have shape ({d}, {d}) or ({d},), as X has {d} columns."
            )
        units = _roots(symmetric.diagonal())
        correlations = symmetric / units / units[:, None]
        if not np.allclose(np.asarray(covariance) / units / units[:, None], correlations, 0, 1e-6):
            raise InputError("covariance must be symmetric.")
        values, axes = np.linalg.eigh(correlations)  # so that the columns' units cost no digits
        if values[0] <= _SINGULAR:
            raise InputError("covariance must be positive definite. Drop the redundant columns.")
        root = axes * np.sqrt(values) @ axes.T * units
        sigma = float(np.linalg.norm(root, 2))
        return cls(
            origin, axes / np.sqrt(values) @ axes.T * (sigma / units[:, None]), root / sigma, sigma
        )

    def forward(self, X: Array) -> Array:
        with np.errstate(over="ignore", invalid="ignore"):
            return np.nan_to_num(_times(X - self.origin, self.matrix), False, _HUGE, _HUGE, -_HUGE)

    def back(self, point: Array) -> Array:
        return self.origin + _times(point, self.inverse)


@dataclass(frozen=True, eq=False, kw_only=True)
class WhitenedCertificate(MeanCertificate):
    """The certificate of the whitened rows, whose `mean` is in X's coordinates."""

    whitening: KnownWhitening = field(repr=False)
    white: MeanCertificate = field(repr=False)

    def verify(self, X: ArrayLike) -> bool:
        """Recompute every claim from X with NumPy. True only if they all hold."""
        samples, white = as_samples(X), self.white
        if samples.shape[1] != len(self.mean):
            return False
        claims = _claims(self, white.mean)
        is_mapped = np.array_equal(self.mean, self.whitening.back(white.mean))
        return is_mapped and replace(white, **claims).verify(self.whitening.forward(samples))


def with_covariance(
    estimator: Callable[[MeanProblem], Estimate], problem: MeanProblem, covariance: ArrayLike
) -> Estimate:
    """The estimate for inliers with this covariance or, under assume="bounded", at most this."""
    whitening = KnownWhitening.of(problem.X, covariance)
    found = estimator(replace(problem, X=whitening.forward(problem.X), sigma=whitening.sigma))
    certificate = found.certificate
    if isinstance(certificate, MeanCertificate):
        claims = _claims(certificate, whitening.back(certificate.mean))
        certificate = WhitenedCertificate(**claims, whitening=whitening, white=certificate)
    return replace(found, value=whitening.back(found.value), certificate=certificate)


def _claims(certificate: MeanCertificate, mean: Array) -> dict[str, Any]:
    claims = {one.name: getattr(certificate, one.name) for one in fields(MeanCertificate)}
    return claims | {"mean": mean}


def _roots(variances: Array) -> Array:
    if variances.min() <= 0:
        raise InputError("covariance must have every variance above zero.")
    return np.sqrt(variances)


def _times(rows: Array, matrix: Array) -> Array:
    return rows * matrix if matrix.ndim == 1 else rows @ matrix
