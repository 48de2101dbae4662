"""Telling a heavy-tailed law from a Gaussian with some rows at another scale."""

from typing import Literal, TypeAlias

import numpy as np

from robustcvx.core.arrays import Array
from robustcvx.core.moments import squared_norms
from robustcvx.core.univariate import chi_square_quantile
from robustcvx.estimators.covariance.student import log_student
from robustcvx.estimators.covariance.views import pilot_of, white_rows

Lengths: TypeAlias = Literal["student", "two scales", "neither"]

_DEGREES = np.geomspace(2, 60, 16)
_STEPS = 20
_RARELY = 1e-3
_PILOT_ROWS = 30_000
_PARAMETER = 2.0  # the log-likelihood that one more parameter must gain


def law_of_lengths(rows: Array, weights: Array, eps: float, resolution: float) -> Lengths:
    """Which of two laws explains the rows' lengths clearly better than a Gaussian does."""
    Z = white_rows(rows, weights, resolution)
    chosen = pilot_of(len(Z), _PILOT_ROWS)
    squares, d = squared_norms(Z)[chosen].astype(float) + 1e-12, Z.shape[1]
    weights = weights[weights > 0][chosen]
    if d == 0:
        return "neither"
    student = max(_student_fit(squares, weights, d, degrees) for degrees in _DEGREES)
    variance = np.average(squares, weights=weights) / d
    gaussian = float(weights @ _log_gaussian(squares, d, variance))
    mixed = max(_two_scale_fit(squares, weights, d, eps, ratio) for ratio in (0.1, 4))
    if max(student, mixed - _PARAMETER) <= gaussian + _PARAMETER:
        return "neither"
    return "student" if student > mixed - _PARAMETER / 2 else "two scales"


def is_skewed(rows: Array, weights: Array, resolution: float) -> bool:
    """Whether the long rows lie more on one side than an elliptical law's would."""
    Z = white_rows(rows, weights, resolution)
    squares, d = squared_norms(Z), Z.shape[1]
    pulls = weights[weights > 0] * (squares - d - 2)
    by_chance = chi_square_quantile(1 - _RARELY, d) * (pulls**2 @ squares) / d
    return bool(np.sum((pulls @ Z) ** 2) > by_chance)


def _student_fit(squares: Array, weights: Array, d: int, degrees: float) -> float:
    """The log-likelihood at the best scale."""
    variance = 1.0
    for _ in range(_STEPS // 2):
        pulls = weights / (degrees + squares / variance)
        variance = pulls @ squares / pulls.sum() / d
    return float(weights @ (log_student(squares / variance, d, degrees) - d / 2 * np.log(variance)))


def _two_scale_fit(squares: Array, weights: Array, d: int, eps: float, ratio: float) -> float:
    """The log-likelihood of a mixture whose second part has at most an eps share, by EM."""
    variances, share = np.array([[1.0], [ratio]]), eps
    for _ in range(_STEPS):
        parts = np.log([[1 - share], [share]]) + _log_gaussian(squares, d, variances)
        whole = np.logaddexp(*parts)
        members = np.exp(parts - whole) * weights + 1e-30
        variances = (members @ squares / members.sum(axis=1) / d)[:, None]
        share = min(members[1].sum() / weights.sum(), eps)
    return float(weights @ whole)


def _log_gaussian(squares: Array, d: int, variance: Array | float) -> Array:
    return np.asarray(-(squares / variance + d * np.log(2 * np.pi * variance)) / 2)
