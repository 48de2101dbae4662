"""A capped logistic fit to weighted rows, in coordinates that whiten them."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from robustcvx.core.arrays import Array
from robustcvx.core.estimate import Round
from robustcvx.estimators.halfspace.capped_logistic import CappedLogistic, LogisticFit
from robustcvx.estimators.halfspace.problem import HalfspaceProblem
from robustcvx.estimators.halfspace.whitener import Whitener

_FEW_ROWS = 20  # for each coefficient; with more the penalty fades, and the boundary sharpens
_MANY_ROWS = 100  # for each coefficient; with more the penalty's shape hardly matters
_MOST_FLIPS = 0.25
_CLOSE = 3.0  # log-odds; a row that is wrong by more hardly affects the fit
_NEGLIGIBLE = 0.03  # of eps
_SPLIT = 0.25  # a fit that gets more of a class wrong may have taken a cluster for that class


@dataclass(frozen=True, eq=False)
class WeightedFit:
    """The coordinates, the loss in them, the rows' weights in [0, 1], and a local minimum."""

    whitener: Whitener
    model: CappedLogistic
    weights: Array
    fit: LogisticFit

    @classmethod
    def of(cls, problem: HalfspaceProblem, whitener: Whitener, weights: Array) -> Self:
        """From scratch, with the penalty of highest marginal likelihood."""
        weights = weights.astype(np.float32)
        models = _models(problem, whitener, weights)
        fits = [cls(whitener, model, weights, model.fit(weights)) for model in models]
        if len(fits) == 1:
            return fits[0]
        return max(fits, key=lambda one: one.model.evidence(one.fit, weights))

    def extended(self, problem: HalfspaceProblem, weights: Array) -> "WeightedFit":
        """This fit to some of a problem's rows, continued on all of them."""
        old = whitener = self.whitener
        if len(old.variances) < len(old.scales):  # the other rows may vary where these don't
            whitener = Whitener.of(problem.X, old.scales, weights)
        weights, slopes = weights.astype(np.float32), old.basis @ self.fit.coefficients
        model = _models(problem, whitener, weights)[0]
        start = model.at(
            slopes @ whitener.basis * whitener.variances,
            self.fit.intercept + float(slopes @ ((whitener.origin - old.origin) / old.scales)),
        )
        return WeightedFit(whitener, model, weights, model.minimize(start, weights))

    @property
    def has_few_rows(self) -> bool:
        """Whether the model can overfit wrong labels, so that a sharp boundary proves nothing."""
        return len(self.weights) < _FEW_ROWS * len(self.fit.coefficients)

    @property
    def loss(self) -> float:
        """The objective, less the loss that a label has even at an infinite margin."""
        floor = -math.log1p(-self.model.flip) * float(self.weights.sum())
        return self.model.loss(self.fit, self.weights) - floor

    @property
    def removed(self) -> float:
        """The share of the rows that the weights leave out."""
        return 1 - float(self.weights.mean(dtype=float))

    def is_sharp(self, eps: float) -> bool:
        """Whether about eps of the labels are wrong at most, and hardly any near the boundary."""
        margins, signs = self.fit.margins, self.model.signs
        wrong, slack = self.weights * (margins <= 0), _NEGLIGIBLE * eps * len(margins)
        return bool(
            not self.has_few_rows
            and wrong @ (margins > -_CLOSE) <= slack
            and wrong.sum() <= eps * len(margins) + slack + len(self.fit.coefficients)
            and all(
                wrong @ in_class <= _SPLIT * in_class.sum() for in_class in (signs < 0, signs > 0)
            )
        )

    def record(self) -> Round:
        """The share of rows removed, and of labels wrong."""
        return Round(np.nan, self.removed, float(np.mean(self.fit.margins <= 0)))


def _models(problem: HalfspaceProblem, whitener: Whitener, weights: Array) -> list[CappedLogistic]:
    """One for each penalty worth trying.

    The first treats all axes alike, however the columns are mixed. But in real data thin axes
    are mostly noise, so while rows are scarce the usual ridge on scaled columns is tried too.
    """
    rows, signs = whitener.transform(problem.X, weights), problem.signs.astype(np.float32)
    flip, constraint = min(problem.eps, _MOST_FLIPS), whitener.constraint(problem.fit_intercept)
    (n, d), variances = rows.shape, whitener.variances
    ridges = [np.full(d, min(_FEW_ROWS * (d + 1) / n, 1.0))]
    if n <= _MANY_ROWS * (d + 1) and d > 1 and np.ptp(variances) > 1e-6 * variances.max():
        ridges.append(ridges[0] * variances.mean() / variances)
    return [CappedLogistic(rows, signs, flip, ridge, constraint) for ridge in ridges]
