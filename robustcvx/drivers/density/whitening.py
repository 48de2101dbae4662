"""White coordinates in which to look for outliers, with sigma known and unknown."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from robustcvx.core.arrays import Array, Indices
from robustcvx.core.moments import squared_norms
from robustcvx.drivers.density.sample import WeightedSample
from robustcvx.relaxations import Spectral

FEW_DIMENSIONS = 8  # from here on, a squared length's cube root is nearly Gaussian
_ROWS_PER_AXIS = 12  # with fewer, a search among the axes finds only noise
_NULL_VARIANCE = 1e-5  # of the columns' own; float32 products resolve nothing smaller
_NULL_SPREAD = 1e-7  # of the widest column: a white column shrinks to this once its outliers go


@dataclass(frozen=True, eq=False)
class WhiteRows:
    """The sample on its k most suspect principal axes, each scaled to unit variance.

    Attributes:
        subsample: The rows on which directions are searched for.
        variances: The variance along every principal axis, largest first.
        basis: Maps a centred row to its k coordinates, shape (d, k).
        metric: Maps it to the coordinates in which its length is measured. None stands for its
            plain distance from the sample's first centre.
        inlier_scales: The inliers' standard deviation in each coordinate, if known.
        too_wide: How many of the axes have more variance than such inliers could.
    """

    sample: WeightedSample
    subsample: Indices
    variances: Array
    basis: Array
    metric: Array | None
    inlier_scales: Array | None = None
    too_wide: int = 0

    @classmethod
    def of(cls, sample: WeightedSample, subsample: Indices, floor: Array | float = 0.0) -> Self:
        """As many axes as the rows can support. `floor` is added to their covariance."""
        covariance = sample.covariance
        variances, whitener = _whiten(covariance + floor)
        k = min(len(variances), max(1, int(sample.weights[subsample].sum() / _ROWS_PER_AXIS)))
        # Axes past the k-th are too poorly estimated to be stretched any further than it.
        damping = np.ones(len(variances))
        damping[k:] = np.sqrt(variances[k:] / (variances[k - 1] or 1)) if k else 1
        variances = variances if k else np.zeros(1)
        return cls(sample, subsample, variances, whitener[:, :k], whitener * damping)

    @classmethod
    def given(cls, sample: WeightedSample, subsample: Indices, sigma: float, d: int) -> Self:
        """The axes whose variance is above what N(μ, sigma² I) in d dimensions would show."""
        total, covariance = float(sample.weights.sum()), sample.covariance
        variances = np.maximum(np.linalg.eigvalsh(covariance)[::-1], 0)
        too_wide = int(np.sum(variances > sigma**2 * Spectral().threshold(round(total), d)))
        # In a few dimensions it costs nothing to look at the shape along every axis too.
        k = int(np.sum(variances > 0.3 * sigma**2)) if d < FEW_DIMENSIONS else too_wide
        axes = np.linalg.eigh(covariance)[1][:, ::-1][:, :k] if k else covariance[:, :0]
        # Rows spread more along an axis that was fitted to them: by λ/ℓ, for a true spike ℓ.
        seen = variances[:too_wide] / sigma**2
        half = (seen + 1 - d / total) / 2
        inflation = seen / (half + np.sqrt(np.maximum(half**2 - seen, 0)))
        scales = sigma * np.pad(inflation, (0, k - too_wide), constant_values=1)
        spreads = np.sqrt(variances[:k])
        return cls(sample, subsample, variances, axes / spreads, None, scales / spreads, too_wide)

    @cached_property
    def Z(self) -> Array:
        """The subsample's coordinates."""
        return self.sample.project(self.basis, None if self.is_whole else self.subsample)

    @property
    def is_whole(self) -> bool:
        """Whether the subsample is all the rows."""
        return len(self.subsample) == len(self.sample.weights)

    @cached_property
    def squared_lengths(self) -> Array:
        """Every row's, in the `metric`."""
        if self.metric is None:
            return self.sample.squared_distances
        if self.is_whole and self.metric.shape == self.basis.shape:
            return squared_norms(self.Z)
        return self.sample.squared_lengths(self.metric, self.sample.mean)

    @property
    def subsample_squares(self) -> Array:
        """The same for the subsample, at less cost."""
        if self.metric is not None and self.metric.shape == self.basis.shape:
            return squared_norms(self.Z)
        return self.squared_lengths[self.subsample]

    def along(self, directions: Array) -> Array:
        """Every row's coordinates along a white direction, or along several, one a column."""
        directions = directions.astype(np.float32)
        return (
            self.Z @ directions if self.is_whole else self.sample.project(self.basis @ directions)
        )

    def scales_along(self, directions: Array) -> Array | None:
        """The inliers' standard deviation along each direction, one a row, if known."""
        known = self.inlier_scales
        return None if known is None else np.sqrt(directions**2 @ known**2)


def _whiten(covariance: Array) -> tuple[Array, Array]:
    """The non-zero principal variances, largest first, and the axes scaled to variance 1."""
    spreads = np.sqrt(np.maximum(covariance.diagonal(), 0))
    varying = spreads > max(1e-15, _NULL_SPREAD * spreads.max())
    if spreads.max() <= 1e3 * spreads[varying].min(initial=np.inf):
        variances, axes = np.linalg.eigh(covariance)
        resolved = variances > _NULL_VARIANCE * (spreads**2 @ axes**2) + 1e-12 * spreads.max() ** 2
        kept = np.flatnonzero(resolved)[::-1]
        return variances[kept], axes[:, kept] / np.sqrt(variances[kept])
    # Columns in very different units would lose their small axes, so whiten the correlations.
    inverse = np.divide(1, spreads, out=np.zeros_like(spreads), where=varying)
    values, axes = _whiten(covariance * inverse * inverse[:, None])
    colouring = spreads[:, None] * axes * values
    variances, rotation = np.linalg.eigh(colouring.T @ colouring)
    return np.maximum(variances[::-1], 0), inverse[:, None] * axes @ rotation[:, ::-1]
