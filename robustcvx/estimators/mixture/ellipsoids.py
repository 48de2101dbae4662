"""Gaussians with their own covariances beside a Cauchy law of outliers, and EM for them."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from robustcvx.core.arrays import Array, Indices
from robustcvx.core.moments import squared_norms
from robustcvx.core.univariate import lower_quantile
from robustcvx.estimators.scatter import log_student

_STEPS = 40
_SETTLED = 1e-3  # nats a row
_FLOOR = 1e-8  # the least variance, where that of all the rows is 1
_LEAST_SHARE = 1e-4  # of the outliers, so that EM can raise it again


@dataclass(frozen=True, eq=False)
class Ellipsoids:
    """The mixture Σ sharesⱼ N(centersⱼ, Σⱼ), where whitenersⱼ is Σⱼ's inverse Cholesky factor."""

    centers: Array
    whiteners: Array
    shares: Array

    @classmethod
    def of(cls, rows: Array, memberships: Array) -> Self:
        """The M step. A covariance from m rows moves (d/m)² of the way to the pooled one."""
        (n, d), masses = rows.shape, memberships.sum(axis=1)
        centers, covariances = memberships @ rows / masses[:, None], np.empty((len(masses), d, d))
        for j, membership in enumerate(memberships):
            offsets = (rows - centers[j]) * np.sqrt(membership / masses[j])[:, None]
            covariances[j] = offsets.T @ offsets
        pooled = np.average(covariances, axis=0, weights=masses)
        covariances += np.minimum(d / masses, 1)[:, None, None] ** 2 * (pooled - covariances)
        floors = _FLOOR * (1 + np.trace(covariances, axis1=1, axis2=2) * _FLOOR**0.5)
        factors = np.linalg.cholesky(covariances + floors[:, None, None] * np.eye(d))
        return cls(centers, np.linalg.inv(factors), masses / n)

    def log_densities(self, rows: Array) -> Array:
        """Each component's weighted log density at each row."""
        pairs = zip(self.centers, self.whiteners, strict=True)
        squares = np.array([squared_norms((rows - center) @ W.T) for center, W in pairs])
        heights = np.log(self.shares) + np.log(self.whiteners.diagonal(0, 1, 2)).sum(axis=1)
        return np.asarray(heights[:, None] - (squares + rows.shape[1] * math.log(2 * math.pi)) / 2)


@dataclass(frozen=True, eq=False)
class EllipsoidFit:
    """A mixture fitted to whitened rows.

    Attributes:
        model: The Gaussians.
        log_outlier_share: The logarithm of the Cauchy law's share.
        labels: Each row's likeliest Gaussian, or -1 if the Cauchy law is likelier.
        overlaps: The share of each Gaussian's mass that EM assigns to the other Gaussians.
        score: The log-likelihood of the rows with those labels, less the parameters' `penalty`.
            Unlike the mixture's own likelihood, it gains nothing from components that overlap.
    """

    model: Ellipsoids
    log_outlier_share: float
    labels: Indices
    overlaps: Array
    score: float

    def __len__(self) -> int:
        return len(self.model.shares)


def fitted(rows: Array, start: Indices, eps: float, most: float = 0.5) -> EllipsoidFit:
    """EM from a label for each row, with -1 for none.

    The Cauchy law's share is at most eps, and so low that it labels at most `most` of the rows.
    """
    (n, d), outlying = rows.shape, log_student(rows, degrees=1)
    memberships = (start == np.arange(start.max() + 1)[:, None]).astype(float)
    share, likelihood = eps, -math.inf
    for _ in range(_STEPS):
        masses = memberships.sum(axis=1)
        model = Ellipsoids.of(rows, memberships[masses >= min(1, masses.max())])
        logs = model.log_densities(rows)
        log_share = min(math.log(share), lower_quantile(logs.max(axis=0) - outlying, most))
        logs = np.vstack([outlying + log_share, logs])
        peaks = logs.max(axis=0)
        memberships = np.exp(np.maximum(logs - peaks, -100))
        totals = memberships.sum(axis=0)
        memberships /= totals
        share, memberships = min(max(memberships[0].mean(), _LEAST_SHARE), eps), memberships[1:]
        likelihood, previous = float((peaks + np.log(totals)).sum()), likelihood
        if abs(likelihood - previous) < _SETTLED * n:
            break
    score = peaks.sum() - sum(penalty(mass, d) for mass in n * model.shares)
    overlaps = np.vecdot(memberships, memberships.sum(axis=0) - memberships) / memberships.sum(
        axis=1
    )
    return EllipsoidFit(model, log_share, logs.argmax(axis=0) - 1, overlaps, float(score))


def penalty(m: float, d: int) -> float:
    """The nats by which a Gaussian fits its own m rows better than fresh ones (corrected AIC)."""
    return d * (d + 3) / 2 / max(1 - (d + 2) / m, 0.25)
