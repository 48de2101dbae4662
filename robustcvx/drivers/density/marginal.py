"""Weighted values along one direction, and the bell curves that they are compared with."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from robustcvx.core.arrays import Array

POINTS = np.sinh(np.linspace(-5, 5, 2001))  # dense near the centre, yet reaching ±74


@dataclass(frozen=True, eq=False)
class Bell:
    """A symmetric law of scale 1, tabulated so that SciPy needn't be loaded."""

    table: Array

    @classmethod
    def with_density(cls, density: Array) -> Self:
        masses = np.diff(POINTS) * (density[1:] + density[:-1])
        return cls(np.concatenate([[0], np.cumsum(masses)]) / masses.sum())

    def cdf(self, points: Array) -> Array:
        """The mass below each point."""
        return np.asarray(np.interp(points, POINTS, self.table))

    def quantile(self, share: float) -> float:
        """The point that has this share of the mass below it."""
        return float(np.interp(share, self.table, POINTS))


GAUSSIAN = Bell.with_density(np.exp(-np.minimum(POINTS**2, 1e3) / 2))


class Marginal:
    """Weighted values, sorted once so that the weight of any interval is cheap."""

    def __init__(self, values: Array, weights: Array) -> None:
        self.values, self.weights = values, weights
        order = np.argsort(values)
        self._sorted = values[order]
        self._below = np.concatenate([[0], np.cumsum(weights[order])])
        self.total = float(self._below[-1])
        # In scales. Finer bins follow the curve more closely, and wider ones have less noise.
        self.bin_width = float(np.clip(2.4 * self.total**-0.25, 0.15, 0.6))

    def below(self, edges: Array) -> Array:
        """The weight below each edge."""
        return self._below[np.searchsorted(self._sorted, edges.astype(self._sorted.dtype))]

    def quantiles(self, shares: Array) -> Array:
        """The values that have these shares of the weight at or below them."""
        ranks = np.searchsorted(self._below[1:], shares * self.total)
        return self._sorted[np.minimum(ranks, len(self._sorted) - 1)].astype(float)
