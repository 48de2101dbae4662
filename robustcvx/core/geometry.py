"""Distances that stay right when clusters differ in size by hundreds of decades."""

from collections.abc import Callable

import numpy as np

from robustcvx.core.arrays import Array, Indices
from robustcvx.core.moments import row_blocks, squared_norms
from robustcvx.core.scaling import column_medians, distances_from

HUGE = np.finfo(float).max
_CANCELLED = 1e-9  # of the squares subtracted: such a difference has under 7 digits left


class PointSet:
    """A copy of some rows, for finding their distances to many centres by one matrix product."""

    def __init__(self, X: Array) -> None:
        self.X, self.origin = X, column_medians(X[:: 1 + len(X) // 64])
        with np.errstate(all="ignore"):
            self._offsets = X - self.origin
            self._unit = float(np.sort(np.abs(self._offsets[:15]).max(axis=1))[-8:][0]) or 1.0
            self._offsets /= self._unit
            self._squares = squared_norms(self._offsets)

    def distances(self, centers: Array) -> Array:
        """Shape (centres, rows). Entries that the product would spoil are computed directly."""
        with np.errstate(all="ignore"):
            offsets = (centers - self.origin) / self._unit
            lengths = squared_norms(offsets)
            sums = lengths[:, None] + self._squares
            found = -2 * offsets @ self._offsets.T
            found += sums
            sound = (sums < 1e300) & (found > 1e-280)
            sound &= found > np.multiply(sums, _CANCELLED, out=sums)
            np.sqrt(found, out=found)
            found *= self._unit
            if (remote := lengths > 1e300).any():  # from there, the other rows are one point
                found[remote] = distances_from(centers[remote], self.origin)[:, None]
                sound[remote] = self._squares < 1e260
            spoiled = np.flatnonzero(~sound)
            for block in row_blocks(len(spoiled), len(self.origin)):
                center, row = np.divmod(spoiled[block], len(self.X))
                found[center, row] = distances_from(self.X[row] - centers[center], 0 * self.origin)
        return np.asarray(np.minimum(found, HUGE, out=found))


def assigned(
    X: Array, centers: Array, merit: Callable[[Array], Array] = np.negative
) -> tuple[Indices, Array]:
    """Each row's best centre, by default the nearest, and its distance. X is not copied."""
    labels, lengths = np.empty(len(X), np.intp), np.empty(len(X))
    for block in row_blocks(len(X), max(*centers.shape)):
        distances = PointSet(X[block]).distances(centers)
        labels[block] = merit(distances).argmax(axis=0)
        lengths[block] = distances[labels[block], np.arange(distances.shape[1])]
    return labels, lengths


def scaled_offsets(rows: Array, center: Array) -> tuple[Array, float]:
    """Offsets from a centre with entries of at most 1, and half the length that counts as 1."""
    offsets = rows * 0.5
    offsets -= center / 2
    half = float(max(offsets.max(), -offsets.min())) or 1.0
    offsets /= half
    return offsets, half


def groups_of(labels: Indices) -> list[Indices]:
    """The rows of each label that occurs."""
    small = labels.astype(np.min_scalar_type(labels.max(initial=0)))  # these sort in linear time
    order, counts = np.argsort(small, kind="stable"), np.bincount(labels)
    return np.split(order, np.cumsum(counts[counts > 0])[:-1]) if len(order) else []
