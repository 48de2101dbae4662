"""Coordinates in which a mixture's rows have scatter I, whatever their units and outliers."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from robustcvx.core.arrays import Array, Mask
from robustcvx.core.moments import second_moment, squared_norms
from robustcvx.core.psd import inverse_factor
from robustcvx.core.scaling import column_medians
from robustcvx.core.univariate import lower_quantile

_FARTHEST = 1e4  # in a column's units
_STEPS = 10
_BLUR = 0.7  # of half a step: neighbouring values are then 2.9 deviations apart, and overlap
_FLAT = 1e-12  # of the largest variance


@dataclass(frozen=True, eq=False)
class Whitening:
    """The map from x to (scaled(x) - center) @ matrix."""

    origin: Array
    units: Array
    center: Array
    matrix: Array

    @classmethod
    def of(cls, X: Array, eps: float) -> Self:
        """By the Cauchy M-estimate of scatter, which bounds each row's influence."""
        d, origin = X.shape[1], column_medians(X)
        deviations = np.abs(X / 2 - origin / 2).T
        units = np.array(
            [lower_quantile(row[row > 0], 1 - eps) if row.any() else 1 for row in deviations]
        )
        rows = cls(origin, units, np.zeros(d), np.eye(d)).scaled(X)
        weights = 1 / (d + squared_norms(rows))
        for _ in range(_STEPS):
            center = weights @ rows / weights.sum()
            matrix = whitener(rows - center, weights / weights.sum())
            weights = 1 / (1 + squared_norms((rows - center) @ matrix))
        return cls(origin, units, center, matrix)

    def __call__(self, X: Array) -> Array:
        return np.asarray((self.scaled(X) - self.center) @ self.matrix)

    def scaled(self, X: Array) -> Array:
        """Each column in its own robust unit, with far values pulled in."""
        with np.errstate(over="ignore"):
            return np.asarray((X / 2 - self.origin / 2) / self.units).clip(-_FARTHEST, _FARTHEST)


def whitener(centered: Array, weights: Array) -> Array:
    """A matrix that makes the weighted second moment I, and drops the axes with no variance."""
    return inverse_factor(second_moment(centered, weights), _FLAT)


def dequantized(X: Array, clusters: list[Mask], rng: np.random.Generator) -> Array:
    """X with noise on its repeated values, each of which would seem a flat component.

    The noise's scale is the column's usual step, or the value's share of the column's range. Both
    are measured within the clusters, so values that tell those apart stay apart.
    """
    widths = np.empty(X.shape)
    for j, column in enumerate(X.T / 2):
        step = extent = 0.0
        for cluster in clusters:
            if len(gaps := np.diff(np.unique(values := column[cluster]))):
                step = max(step, lower_quantile(gaps, 0.25))
                extent = max(extent, lower_quantile(values, 0.95) - lower_quantile(values, 0.05))
        _, positions, counts = np.unique(column, return_inverse=True, return_counts=True)
        widths[:, j] = ((counts > 1) * np.maximum(step, counts / len(X) * extent))[positions]
    with np.errstate(over="ignore"):
        return np.asarray(X + _BLUR * widths * rng.standard_normal(X.shape))
