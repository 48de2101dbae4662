"""Coordinates in which a mixture's rows have scatter I, whatever their units and outliers."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from robustcvx.core.arrays import Array, Mask
from robustcvx.core.scaling import column_medians
from robustcvx.core.univariate import lower_quantile
from robustcvx.estimators.scatter import Whitening

_FARTHEST = 1e4  # in a column's units
_STEPS = 10
_BLUR = 0.7  # of half a step: neighbouring values are then 2.9 deviations apart, and overlap


@dataclass(frozen=True, eq=False)
class Coordinates:
    """Puts each column in its own robust unit, and then whitens the rows."""

    origin: Array
    units: Array
    whitening: Whitening

    @classmethod
    def of(cls, X: Array, eps: float) -> Self:
        """By the Cauchy M-estimate of scatter, which bounds each row's influence."""
        d, origin = X.shape[1], column_medians(X)
        deviations = np.abs(X / 2 - origin / 2).T
        units = np.array(
            [lower_quantile(row[row > 0], 1 - eps) if row.any() else 1 for row in deviations]
        )
        whitening = Whitening(np.zeros(d), np.eye(d) / np.sqrt(d))
        rows = cls(origin, units, whitening).scaled(X)
        for _ in range(_STEPS):
            whitening = Whitening.of(rows, whitening.student_weights(rows, degrees=1))
        return cls(origin, units, whitening)

    def __call__(self, X: Array) -> Array:
        return self.whitening(self.scaled(X))

    def scaled(self, X: Array) -> Array:
        """Each column in its own robust unit, with far values pulled in."""
        with np.errstate(over="ignore"):
            return np.asarray((X / 2 - self.origin / 2) / self.units).clip(-_FARTHEST, _FARTHEST)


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
