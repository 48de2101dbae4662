"""Outlier scores, for the rows at hand and for new ones, from a robust covariance's weights."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from robustcvx.core.arrays import Array
from robustcvx.core.checks import as_nonnegative, as_samples
from robustcvx.core.errors import InputError
from robustcvx.core.moments import squared_norms
from robustcvx.core.scaling import column_medians
from robustcvx.core.univariate import weighted_quantile
from robustcvx.estimators.covariance.api import robust_covariance
from robustcvx.estimators.covariance.metric import standardized
from robustcvx.estimators.covariance.result import CovarianceEstimate
from robustcvx.estimators.scatter import Whitening, log_student

_CORE, _STEPS = 0.75, 15  # the share of the inliers' weight that fixes the shrunk metric
_EDGE = 0.99  # the share of the inliers' weight that lies within distance 1
_EXACT = 1e-13  # a shrinkage that only keeps the distance from a flat finite
_DISCOUNT = 9.0  # narrow axes have heavy tails in real data, so exact squares count this much less
_ROWS_PER_COLUMN = 4  # with fewer, every new row is far in the exact metric
_LEAST_GROUP = 3
_DEGREES = 5  # tails so heavy that a ratio of two Student densities is never overconfident
_EM_STEPS = 8
_PRIOR_ROWS_PER_COLUMN = 2  # the weight of a round shape against the removed rows' own
_NARROWEST = 1e-4  # a variance; the rows are white, and copies of one row have none


@dataclass(frozen=True, eq=False)
class RemovedGroup:
    """A Student law of the removed rows, to compare with a Student law of the inliers.

    Attributes:
        white: Whitens the inliers.
        scatter: Whitens the removed rows, in those white coordinates.
        log_odds: The log of the removed weight over the kept weight.
    """

    white: Whitening
    scatter: Whitening
    log_odds: float

    def chances(self, rows: Array) -> Array:
        """The posterior probability that each row belongs to the group."""
        Z, log_jacobian = self.white(rows), np.linalg.slogdet(self.scatter.basis)[1]
        ratios = log_student(self.scatter(Z), _DEGREES) + log_jacobian - log_student(Z, _DEGREES)
        return np.asarray((1 + np.tanh((ratios + self.log_odds) / 2)) / 2)


@dataclass(frozen=True, eq=False)
class OutlierModel:
    """What `outlier_model` learnt. `estimate` is the robust covariance that it started from."""

    estimate: CovarianceEstimate
    units: Array = field(repr=False)
    shrunk: Whitening = field(repr=False)
    exact: Whitening | None = field(repr=False)
    group: RemovedGroup | None = field(repr=False)

    def scores(self, X: ArrayLike) -> Array:
        """Higher is more suspect. About one inlier in a hundred scores above 1."""
        samples = as_samples(X)
        if samples.shape[1] != len(self.units):
            raise InputError(f"X must have {len(self.units)} columns; it has {samples.shape[1]}.")
        rows = standardized(samples, self.estimate.location, self.units)
        squares = self.shrunk.squares(rows)
        if self.exact is not None:
            squares = np.maximum(squares, self.exact.squares(rows) / _DISCOUNT)
        return np.asarray(squares / rows.shape[1] + (self.group.chances(rows) if self.group else 0))

    def outlier_count(self, scores: Array) -> int:
        """Given the fitted rows' scores, how many of those above 1 the covariance removed."""
        weights = self.estimate.weights
        return 0 if weights is None else round(float((1 - weights / weights.max()) @ (scores > 1)))


def outlier_model(
    X: ArrayLike, eps: float, *, shrinkage: float = 0.1, **keywords: Any
) -> OutlierModel:
    """Learn to score a row by how far it is from the inliers, plus how like the removed rows it is.

    The first term is a squared Mahalanobis distance, scaled to 1 at the inliers' edge. The second
    is a probability. It finds what no distance can: a cluster inside the inliers' range, which
    `robust_covariance` removed because it spoilt their shape. This is a heuristic.

    Args:
        X: One row a sample, shape (n, d). It is never changed.
        eps: An upper bound on the corrupted share, below 0.5.
        shrinkage: From 0 to 1, how far the distance discounts the correlations between columns.
            It is raised to d / (n + d), since few rows can't measure them.
        **keywords: Those of `robust_covariance`.

    Example:
        >>> X = np.random.default_rng(0).standard_normal((2000, 10))
        >>> X[:150] = 0.5 + 0.1 * X[:150]  # nearer to the mean than most inliers
        >>> scores = outlier_model(X, 0.1).scores([[0.5] * 10, [-0.5] * 10, [5] * 10])
        >>> (scores > 1).tolist()
        [True, False, True]
    """
    if as_nonnegative(shrinkage, "shrinkage") > 1:
        raise InputError(f"shrinkage may be at most 1; got {shrinkage!r}.")
    samples = as_samples(X)
    n, d = samples.shape
    estimate = robust_covariance(samples, eps, **keywords)
    kept = np.ones(n) if estimate.weights is None else estimate.weights / estimate.weights.max()
    units = _column_units(samples, estimate)
    rows = standardized(samples, estimate.location, units)
    shrunk = _core_metric(rows, kept, max(shrinkage, d / (n + d))).unit_at(_EDGE, rows, kept)
    exact = None
    if n >= _ROWS_PER_COLUMN * d:
        exact = Whitening.of(rows, kept, _EXACT).unit_at(_EDGE, rows, kept)
    group = _removed_group(rows, kept, (exact or shrunk).unit_at(0.5, rows, kept))
    return OutlierModel(estimate, units, shrunk, exact, group)


def _removed_group(rows: Array, kept: Array, white: Whitening) -> RemovedGroup | None:
    """By EM, with a scatter matrix that is the rounder the fewer rows were removed."""
    d, removed = rows.shape[1], 1 - kept[kept < 1]
    if removed.sum() < _LEAST_GROUP:
        return None
    Z, shrinkage = white(rows[kept < 1]), 1 / (1 + removed.sum() / (_PRIOR_ROWS_PER_COLUMN * d))
    center = column_medians(Z)
    variance = np.median(squared_norms(Z - center)) / d + _NARROWEST
    scatter = Whitening(center, np.eye(d) / np.sqrt(variance))
    for _ in range(_EM_STEPS):
        weights = removed * scatter.student_weights(Z, _DEGREES)
        scatter = Whitening.of(Z, weights, shrinkage, _NARROWEST)
    return RemovedGroup(white, scatter, float(np.log(removed.sum() / kept.sum())))


def _column_units(X: Array, estimate: CovarianceEstimate) -> Array:
    """The inliers' deviation, or for a column of mostly ties, the usual step away from them."""
    units = np.sqrt(estimate.value.diagonal())
    for j, median in enumerate(column_medians(X)):
        is_tied = X[:, j] == median
        if 0.5 <= is_tied.mean() < 1:
            units[j] = max(units[j], np.median(np.abs(X[~is_tied, j] / 2 - median / 2)) * 2)
    return np.where(units > 0, units, units.max() or 1.0)


def _core_metric(rows: Array, kept: Array, shrinkage: float) -> Whitening:
    """Concentration steps, as for the minimum covariance determinant."""
    core = kept
    for _ in range(_STEPS):
        metric = Whitening.of(rows, core, shrinkage)
        squares = metric.squares(rows)
        core, before = kept * (squares <= weighted_quantile(squares, kept, _CORE)), core
        if (core == before).all():
            break
    return metric
