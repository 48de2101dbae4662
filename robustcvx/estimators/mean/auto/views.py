"""Whitened coordinates in which to look for outliers, with sigma known and unknown."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import TypeAlias

import numpy as np

from robustcvx.core.arrays import Array, Indices
from robustcvx.core.univariate import MAD_OF_NORMAL
from robustcvx.drivers.density.normality import FIXED_DIRECTION, pursued_threshold
from robustcvx.drivers.density.pursuit import pursue
from robustcvx.estimators.mean.auto.sample import WeightedSample
from robustcvx.relaxations import Spectral

# Unit directions, one a row, and the misfit that chance gives each.
Candidates: TypeAlias = tuple[Array, Array]

_ROWS_PER_DIMENSION = 12  # with fewer, pursuit finds only noise
_INFLATED = 1.15
_LEADING = 8  # axes that are also searched on their own, where chance finds less
_MAX_AXES = 32
_RADIAL_DIMENSIONS = 8  # from here on, a squared length's cube root is nearly Gaussian
_NULL_VARIANCE = 1e-5  # of the columns' own; float32 products resolve nothing smaller


@dataclass(frozen=True, eq=False)
class View:
    """The sample's k most suspect principal axes, scaled to unit variance.

    Attributes:
        pilot: The rows on which directions are searched for and compared.
        variances: The variance along every principal axis, largest first.
        basis: Maps a centred row to its k coordinates, shape (d, k).
        inlier_scales: The inliers' standard deviation in each coordinate, if known.
        too_wide: How many of the axes have more variance than inliers could.
        radii: Each gives the squared length of every row, in a metric of its own.
    """

    sample: WeightedSample
    pilot: Indices
    variances: Array
    basis: Array
    inlier_scales: Array | None
    too_wide: int
    radii: list[Callable[[], Array]]

    @cached_property
    def Z(self) -> Array:
        """The pilot rows' coordinates."""
        is_all = len(self.pilot) == len(self.sample.weights)
        return self.sample.project(self.basis, None if is_all else self.pilot)

    def scales_along(self, directions: Array) -> Array | None:
        """The inliers' standard deviation along each direction, if known."""
        return (
            None if self.inlier_scales is None else np.sqrt(directions**2 @ self.inlier_scales**2)
        )

    def pursued_directions(self, weights: Array) -> Candidates:
        """The outer axes, and the least Gaussian directions that pursuit finds."""
        k = self.basis.shape[1]
        ranks = np.union1d(np.arange(k)[:_LEADING], np.arange(k)[-2:])
        directions = [np.eye(k, dtype=np.float32)[ranks]]
        thresholds = [np.where(ranks < self.too_wide, 0, FIXED_DIRECTION)]
        for span in sorted({min(_LEADING, k), k} - {1}):
            found = pursue(np.ascontiguousarray(self.Z[:, :span]), weights)
            directions.append(np.pad(found, ((0, 0), (0, k - span))))
            thresholds.append(np.full(len(found), pursued_threshold(span)))
        return np.vstack(directions), np.concatenate(thresholds)

    def inflated_axes(self, weights: Array) -> Candidates:
        """The top axes, as far as they stand out and owe more to their tails than is usual here."""
        axes = np.eye(self.basis.shape[1], dtype=np.float32)[:_MAX_AXES]
        values = axes @ self.Z[weights > 0.5].T
        spreads = np.diff(np.quantile(values, [0.25, 0.75], axis=1), axis=0)[0] / 2 / MAD_OF_NORMAL
        bulk_shares = spreads**2 / (values.var(axis=1) + 1e-30)
        usual = min(1.0, float(np.median(bulk_shares[1:]))) if len(axes) > 1 else 1.0
        margin = _INFLATED + 4 / np.sqrt(weights.sum())
        count = int(np.cumprod(bulk_shares * margin < usual).sum())
        axes = axes[:count][self.variances[:count] > margin * np.append(self.variances, 0)[count]]
        return axes, np.full(len(axes), FIXED_DIRECTION)


def known_scale_view(sample: WeightedSample, pilot: Indices, sigma: float, d: int) -> View:
    """The axes whose variance is above what N(μ, sigma² I) in d dimensions would show."""
    total, covariance = float(sample.weights.sum()), sample.covariance
    variances = np.maximum(np.linalg.eigvalsh(covariance)[::-1], 0)
    too_wide = int(np.sum(variances > sigma**2 * Spectral().threshold(round(total), d)))
    # In a few dimensions it costs nothing to look at the shape along every axis too.
    k = int(np.sum(variances > 0.3 * sigma**2)) if d < _RADIAL_DIMENSIONS else too_wide
    axes = np.linalg.eigh(covariance)[1][:, ::-1][:, :k] if k else covariance[:, :0]

    # Rows spread more along an axis that was fitted to them: by λ/ℓ, for a true spike ℓ.
    seen = variances[:too_wide] / sigma**2
    half = (seen + 1 - d / total) / 2
    inflation = seen / (half + np.sqrt(np.maximum(half**2 - seen, 0)))
    scales = sigma * np.pad(inflation, (0, k - too_wide), constant_values=1)

    radii: list[Callable[[], Array]] = []
    if d >= _RADIAL_DIMENSIONS:
        radii.append(lambda: sample.squared_distances)
    if too_wide >= _RADIAL_DIMENSIONS / 2:
        radii.append(partial(sample.squared_lengths, axes[:, :too_wide], sample.mean))
    spreads = np.sqrt(variances[:k])
    return View(sample, pilot, variances, axes / spreads, scales / spreads, too_wide, radii)


def unknown_scale_view(sample: WeightedSample, pilot: Indices) -> View:
    """As many principal axes as the rows can support."""
    variances, whitener = _whiten(sample.covariance)
    rank = len(variances)
    k = min(rank, max(1, int(sample.weights[pilot].sum() / _ROWS_PER_DIMENSION)))
    radii: list[Callable[[], Array]] = []
    if rank >= _RADIAL_DIMENSIONS:
        # Axes past the k-th are too poorly estimated to be stretched any further than it.
        damping = (
            np.sqrt(np.minimum(1, variances / max(variances[k - 1], 1e-300))) if k < rank else 1
        )
        radii.append(partial(sample.squared_lengths, whitener * damping, sample.mean))
    variances = variances if rank else np.zeros(1)
    return View(sample, pilot, variances, whitener[:, :k], None, 0, radii)


def _whiten(covariance: Array) -> tuple[Array, Array]:
    """The non-zero principal variances, largest first, and the axes scaled to variance 1."""
    spreads = np.sqrt(np.maximum(covariance.diagonal(), 0))
    varying = spreads > 1e-15
    if spreads.max() <= 1e3 * spreads[varying].min(initial=np.inf):
        variances, axes = np.linalg.eigh(covariance)
        resolved = variances > _NULL_VARIANCE * (spreads**2 @ axes**2) + 1e-12 * spreads.max() ** 2
        return variances[resolved][::-1], (axes[:, resolved] / np.sqrt(variances[resolved]))[
            :, ::-1
        ]
    # Columns in very different units would lose their small axes, so whiten the correlations.
    inverse = np.divide(1, spreads, out=np.zeros_like(spreads), where=varying)
    values, axes = _whiten(covariance * inverse * inverse[:, None])
    colouring = spreads[:, None] * axes * values
    variances, rotation = np.linalg.eigh(colouring.T @ colouring)
    return np.maximum(variances[::-1], 0), inverse[:, None] * axes @ rotation[:, ::-1]
