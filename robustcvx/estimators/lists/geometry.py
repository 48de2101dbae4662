"""Distances and spreads that stay right when clusters differ in size by hundreds of decades."""

import math

import numpy as np

from robustcvx.core.arrays import Array, Indices
from robustcvx.core.moments import squared_norms, weighted_mean
from robustcvx.core.scaling import column_medians, distances_from

HUGE = np.finfo(float).max
_CANCELLED = 1e-9  # of the squares subtracted: such a difference has under 7 digits left


class Cloud:
    """Rows, prepared for finding their distances to many centres by one matrix product."""

    def __init__(self, X: Array) -> None:
        self.X, self.origin = X, column_medians(X[:: 1 + len(X) // 256])
        with np.errstate(all="ignore"):
            self._offsets = X - self.origin
            self._unit = float(np.median(np.abs(self._offsets[:256]).max(axis=1))) or 1.0
            self._offsets /= self._unit
            self._squares = squared_norms(self._offsets)

    def distances(self, centers: Array) -> Array:
        """Shape (centres, rows). Entries that the product would spoil are computed directly."""
        with np.errstate(all="ignore"):
            offsets = (centers - self.origin) / self._unit
            sums = squared_norms(offsets)[:, None] + self._squares
            squares = sums - 2 * offsets @ self._offsets.T
            spoiled = ~((squares > _CANCELLED * sums + 1e-280) & (sums < 1e300))
            distances = self._unit * np.sqrt(squares)
        for j in np.flatnonzero(spoiled.any(axis=1)):
            distances[j, spoiled[j]] = distances_from(self.X[spoiled[j]], centers[j])
        return np.asarray(np.minimum(distances, HUGE))

    def nearest(self, centers: Array) -> Indices:
        """Each row's nearest centre."""
        return np.asarray(self.distances(centers).argmin(axis=0))


def mean_of(rows: Array) -> Array:
    """The mean, exact where all rows agree."""
    return 2 * weighted_mean(rows / 2, np.full(len(rows), 1 / len(rows)))


def shrunk(rows: Array, center: Array) -> tuple[Array, float]:
    """Offsets from a centre with entries of at most 2, and the length that counts as 1."""
    halves = rows / 2 - center / 2
    unit = float(np.abs(halves).max()) or 1.0
    return halves / unit * 2, unit


def scale_of(rows: Array, center: Array) -> float:
    """The root mean square of the offsets' entries."""
    offsets, unit = shrunk(rows, center)
    return unit * math.sqrt(squared_norms(offsets).mean() / rows.shape[1])


def groups_of(labels: Indices) -> list[Indices]:
    """The rows of each label that occurs."""
    return [np.flatnonzero(labels == label) for label in np.unique(labels)]
