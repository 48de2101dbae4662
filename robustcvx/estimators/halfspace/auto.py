"""The default method: a capped logistic fit, freed of planted clusters and of bad local minima."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from robustcvx.core.arrays import Array
from robustcvx.core.estimate import Round
from robustcvx.estimators.halfspace.capped_logistic import CappedLogistic, Fit
from robustcvx.estimators.halfspace.clusters import planted_rows
from robustcvx.estimators.halfspace.features import Features
from robustcvx.estimators.halfspace.problem import HalfspaceProblem
from robustcvx.estimators.halfspace.result import HalfspaceEstimate, certified
from robustcvx.estimators.halfspace.ridge import ridges
from robustcvx.estimators.halfspace.rivals import between_rivals, splits_a_class
from robustcvx.estimators.halfspace.scaled import ScaledRows

_MAX_ROUNDS = 6
_PRICE = 3.5  # a removed row must save this many times a kept row's loss
_MAX_PRICE = 0.95  # or else this much; a label that is a coin's toss costs 0.69
_CLOSE = 3.0  # log-odds; a row that is wrong by more has stopped pulling
_NEGLIGIBLE = 0.03  # times eps; so few wrong labels aren't worth a search
_SLACK = 0.7  # wrong labels for each parameter, which the smooth loss leaves on clean data too


def auto(problem: HalfspaceProblem) -> HalfspaceEstimate:
    """Localisation (book 7.3.2) by a bounded loss, where the book samples a band and filters it.

    1. Fit a logistic model in which each label is wrong with probability eps. Its boundary
       sharpens as far as the labels allow, so it suits separable and overlapping classes alike.
    2. While the boundary is in dispute, look for a planted cluster among the rows that pull at it.
       Fit again without them, and keep that fit if the loss falls far enough.
    3. If more than an eps share of the labels is still wrong, look for halfspaces that do better,
       and take their midpoint.

    The loss isn't convex, so the book's O(eps) bound isn't proved for this method. The
    certificate bounds the error afterwards.
    """
    scaled = ScaledRows.of(problem)
    best = now = _Attempt.on(problem, scaled, scaled.near.astype(np.float32))
    history = [now.record()]
    n, d = now.model.rows.shape
    allowed = problem.eps + max(_SLACK * (d + 1) / n, _NEGLIGIBLE * problem.eps)
    while problem.eps > 0 and len(history) < _MAX_ROUNDS and now.is_disputed(allowed):
        planted = planted_rows(now.model, now.fit, now.weights, problem.eps)
        rest = now.weights - planted
        if not planted.any() or rest.mean() < max(1 - 2 * problem.eps, 0.5):
            break
        now = _Attempt.on(problem, scaled, rest)
        history.append(now.record())
        if now.is_worth(best):
            best = now
        elif np.mean(best.weights - rest) > problem.eps / 2:  # a smaller one may be a decoy
            break
    fit = between_rivals(best.model, best.fit, best.weights, problem.eps, allowed)
    halfspace = best.features.restore(fit.coefficients, fit.intercept, problem.fit_intercept)
    return certified(problem, *halfspace, best.weights * best.model.trust(fit), history)


@dataclass(frozen=True, eq=False)
class _Attempt:
    """A fit from scratch to weighted rows, in coordinates that whiten those rows."""

    features: Features
    model: CappedLogistic
    weights: Array
    fit: Fit

    @classmethod
    def on(cls, problem: HalfspaceProblem, scaled: ScaledRows, weights: Array) -> Self:
        features = Features.whitened(scaled, weights)
        signs = problem.signs.astype(np.float32)
        flip, constraint = min(problem.eps, 0.25), features.constraint(problem.fit_intercept)
        models = [
            CappedLogistic(features.rows, signs, flip, ridge, constraint)
            for ridge in ridges(features)
        ]
        attempts = [cls(features, model, weights, model.fit(weights)) for model in models]
        if len(attempts) == 1:
            return attempts[0]
        return max(attempts, key=lambda one: one.model.evidence(one.fit, weights))

    @property
    def loss(self) -> float:
        """The objective, above the floor that even a surely right label costs."""
        floor = -math.log1p(-self.model.flip) * float(self.weights.sum())
        return self.model.loss(self.fit, self.weights) - floor

    def is_worth(self, before: Self) -> bool:
        """Whether the rows removed since then cost more than a natural clump of a class would."""
        price = min(_PRICE * self.loss / self.weights.sum(), _MAX_PRICE)
        return bool(before.loss - self.loss > price * (before.weights - self.weights).sum())

    def record(self) -> Round:
        return Round(self.fit.wrong, 1 - float(self.weights.mean()))

    def is_disputed(self, allowed: float) -> bool:
        """False if the boundary is as sharp as on clean data, and leaves both classes whole."""
        margins = self.fit.margins
        wrong = (margins <= 0) & (self.weights > 0.5)
        close = np.count_nonzero(wrong & (margins > -_CLOSE))
        few = max(len(self.fit.coefficients), _NEGLIGIBLE * allowed * len(margins))
        is_sharp = close <= few and self.fit.wrong <= allowed
        return bool(self.fit.coefficients.any()) and (
            not is_sharp or splits_a_class(self.model, wrong)
        )
