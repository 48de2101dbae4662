"""Robust centring and scaling, so that no answer depends on the data's units or on far rows."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from robustcvx.core.arrays import Array
from robustcvx.core.errors import InputError
from robustcvx.core.moments import row_blocks, squared_norms
from robustcvx.core.univariate import lower_quantile

# A row this many times farther out than all but an eps share of the rows must be an outlier.
FAR = 10


def column_medians(X: Array) -> Array:
    """The median of each column."""
    n, d = X.shape
    medians = np.empty(d)
    for block in row_blocks(d, n) if n < 2**12 else (slice(j, j + 16) for j in range(0, d, 16)):
        columns = X[:, block].T.copy()  # selection is much faster along contiguous memory
        columns.partition(n // 2, axis=1)
        upper = columns[:, n // 2]
        lower = upper if n % 2 else columns[:, : n // 2].max(axis=1)
        medians[block] = lower / 2 + upper / 2
    return medians


def distances_from(X: Array, center: Array) -> Array:
    """Each row's distance from the centre, even where its square would overflow or vanish."""
    distances = np.empty(len(X))
    with np.errstate(over="ignore", under="ignore"):
        for block in row_blocks(*X.shape):
            offsets = X[block] - center
            lengths = np.sqrt(squared_norms(offsets))
            extreme = ~((lengths > 1e-140) & (lengths < 1e140))
            lengths[extreme] = np.hypot.reduce(offsets[extreme], axis=1, initial=0.0)
            distances[block] = np.minimum(lengths, np.finfo(float).max)
    return distances


@dataclass(frozen=True, eq=False)
class Frame:
    """Coordinates in which the bulk of the data has entries of about 1.

    Attributes:
        origin: The centre, in the data's units.
        unit: The length that counts as 1.
        distances: Each row's distance from the origin, in that unit.
        radius: All but an eps share of the rows are within this distance.
    """

    origin: Array
    unit: float
    distances: Array
    radius: float

    @classmethod
    def around(
        cls, X: Array, eps: float, *, origin: Array | None = None, least_unit: float = 0.0
    ) -> Self:
        """The frame of X. The origin defaults to the coordinate median."""
        origin = column_medians(X) if origin is None else origin
        return cls.of_distances(origin, distances_from(X, origin), eps, least_unit)

    @classmethod
    def of_distances(
        cls, origin: Array, distances: Array, eps: float, least_unit: float = 0.0
    ) -> Self:
        """The frame of rows that lie this far from the origin."""
        radius = lower_quantile(distances, 1 - eps)
        if radius == np.finfo(float).max:
            raise InputError("The distances between most rows of X overflow a float. Rescale X.")
        unit = max(radius / math.sqrt(len(origin)), least_unit) or 1.0
        with np.errstate(over="ignore"):
            return cls(origin, unit, distances / unit, radius / unit)

    def standardized(self, X: Array) -> Array:
        """Rows in these coordinates. Leave out far rows first, or use `clipped`."""
        rows = X - self.origin
        rows /= self.unit
        return np.asarray(rows)

    def clipped(self, X: Array, radius: float, dtype: type = np.float64) -> Array:
        """All of the frame's rows in these coordinates, the far ones pulled in to `radius`."""
        rows: Array = np.empty(X.shape, dtype)
        with np.errstate(over="ignore"):
            for block in row_blocks(*X.shape):
                rows[block] = self.standardized(X[block])
        far = np.flatnonzero(self.distances > radius)
        offsets = X[far] / 2 - self.origin / 2
        offsets /= np.abs(offsets).max(axis=1, keepdims=True)
        rows[far] = offsets * (radius / np.sqrt(squared_norms(offsets)))[:, None]
        return rows

    def restore(self, point: Array) -> Array:
        """A point of this frame, back in the data's coordinates."""
        return self.origin + self.unit * point
