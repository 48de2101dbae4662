"""Multivariate Student laws: tails so heavy that a ratio of two of them is never overconfident."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from robustcvx.core.arrays import Array
from robustcvx.core.moments import second_moment, squared_norms
from robustcvx.core.scaling import column_medians

DEGREES = 5
_STEPS = 8
_PRIOR_ROWS_PER_COLUMN = 2  # the weight of a round shape against the rows' own
_NARROWEST = 1e-4  # a variance; the rows are white, and copies of one row have none


def log_student(squares: Array, d: int, degrees: float = DEGREES) -> Array:
    """The log density of the standard law in d dimensions, at these squared lengths."""
    constant = math.lgamma((degrees + d) / 2) - math.lgamma(degrees / 2)
    constant -= d / 2 * math.log(degrees * math.pi)
    return np.asarray(constant - (degrees + d) / 2 * np.log1p(squares / degrees))


@dataclass(frozen=True, eq=False)
class Student:
    """A law with scatter matrix axes · diag(variances) · axesᵀ."""

    center: Array
    axes: Array
    variances: Array

    @classmethod
    def fitted(cls, rows: Array, weights: Array) -> Self:
        """The maximum-likelihood law by EM, made rounder as far as the rows are few."""
        d, center = rows.shape[1], column_medians(rows)
        roundness = 1 / (1 + weights.sum() / (_PRIOR_ROWS_PER_COLUMN * d))
        spread = np.median(squared_norms(rows - center)) / d
        law = cls(center, np.eye(d), np.full(d, spread + _NARROWEST))
        for _ in range(_STEPS):
            pulls = weights / (DEGREES + law._squares(rows))
            pulls /= pulls.sum()
            center = pulls @ rows
            variances, axes = np.linalg.eigh(second_moment(rows - center, pulls))
            variances += roundness * (variances.mean() - variances)
            law = cls(center, axes, np.maximum(variances, _NARROWEST))
        return law

    def log_densities(self, rows: Array) -> Array:
        """Each row's log density."""
        standard = log_student(self._squares(rows), len(self.center))
        return np.asarray(standard - np.log(self.variances).sum() / 2)

    def _squares(self, rows: Array) -> Array:
        return squared_norms((rows - self.center) @ (self.axes / np.sqrt(self.variances)))
