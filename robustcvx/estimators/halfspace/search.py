"""A capped logistic fit, freed of planted clusters. Both default classifiers start from it."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from robustcvx.core.arrays import Array, Indices
from robustcvx.core.estimate import Round
from robustcvx.estimators.halfspace.capped_logistic import CappedLogistic, Fit
from robustcvx.estimators.halfspace.clusters import Cluster, planted_clusters, regrown
from robustcvx.estimators.halfspace.features import Features
from robustcvx.estimators.halfspace.problem import HalfspaceProblem
from robustcvx.estimators.halfspace.ridge import ridges
from robustcvx.estimators.halfspace.rivals import splits_a_class
from robustcvx.estimators.halfspace.scaled import ScaledRows

_MAX_ROUNDS = 6
_PILOT_ROWS, _PILOT_ROWS_PER_COLUMN = 10_000, 50
_FEW_ROWS = 20  # for each coefficient
_PRICE = 3.5  # a removed row must save this many times a kept row's loss, overall and in its class
_MAX_PRICE = 0.95  # or else this much for each bit of its label, which costs 0.69 if guessed
_REFUTED = 0.6  # of a cluster's labels
_CLOSE = 3.0  # log-odds; a row that is wrong by more has stopped pulling
_NEGLIGIBLE = 0.03  # times eps; so few wrong labels aren't worth a search
_SLACK = 0.7  # wrong labels for each parameter, which the smooth loss leaves on clean data too


@dataclass(frozen=True, eq=False)
class Attempt:
    """A fit to weighted rows, in coordinates that whiten them.

    Attributes:
        removed: The clusters that the weights leave out.
    """

    features: Features
    model: CappedLogistic
    weights: Array
    fit: Fit
    removed: tuple[Cluster, ...] = ()

    @classmethod
    def on(cls, problem: HalfspaceProblem, features: Features, weights: Array) -> Self:
        """From scratch."""
        models = _models(problem, features)
        attempts = [cls(features, model, weights, model.fit(weights)) for model in models]
        if len(attempts) == 1:
            return attempts[0]
        return max(attempts, key=lambda one: one.model.evidence(one.fit, weights))

    @property
    def loss(self) -> float:
        """The objective, above the floor that even a surely right label costs."""
        floor = -math.log1p(-self.model.flip) * float(self.weights.sum())
        return self.model.loss(self.fit, self.weights) - floor

    @property
    def has_few_rows(self) -> bool:
        """Whether a fit can suit wrong labels too, so that a sharp boundary proves nothing."""
        return len(self.weights) < _FEW_ROWS * len(self.fit.coefficients)

    def allowed(self, eps: float) -> float:
        """The share of the labels that a fit to the true halfspace may get wrong."""
        n, d = self.model.rows.shape
        return eps + max(_SLACK * (d + 1) / n, _NEGLIGIBLE * eps)

    def is_worth(self, before: Self) -> bool:
        """Whether the rows removed since then cost more than a natural clump of a class would.

        A cluster of one label need only be refuted by the fit that was made without it. A rare
        label is costly and unlikely wherever it lies, so both tests allow for its class's share.
        """
        gone, new = before.weights - self.weights, self.removed[len(before.removed) :]
        signs = self.model.signs
        positive = float(np.mean(signs > 0))
        priors = np.minimum(np.where(signs > 0, positive, 1 - positive), 0.5)
        is_unlikely = self.fit.margins < np.log(priors / (1 - priors))
        is_refuted = gone @ is_unlikely > _REFUTED * gone.sum()
        # Once most of a rare class is gone, any fit refutes it.
        is_minor = all(gone @ mine < self.weights @ mine for mine in (signs < 0, signs > 0))
        usual = np.maximum(self._class_losses(), self.loss / self.weights.sum())
        prices = np.minimum(_PRICE * usual, -_MAX_PRICE * np.log2(priors))
        if is_refuted and is_minor and all(cluster.is_pure for cluster in new):
            prices *= 0
        return bool(before.loss - self.loss > gone @ prices)

    def _class_losses(self) -> Array:
        """For each row, the mean of `loss` over the kept rows that have its label."""
        labels = (self.model.signs > 0).astype(int)
        sizes = np.bincount(labels, self.weights, 2)
        sums = np.array([self.model.loss(self.fit, self.weights * (labels == k)) for k in (0, 1)])
        # The penalty and the floor are shared evenly among all the rows.
        means = (sums - self.model.loss(self.fit, 0 * self.weights)) / np.maximum(sizes, 1)
        return np.asarray((means + (self.loss - means @ sizes) / sizes.sum())[labels])

    def record(self) -> Round:
        """The share of labels wrong, and of rows removed."""
        return Round(np.nan, 1 - float(self.weights.mean()), self.fit.wrong)

    def is_disputed(self, eps: float) -> bool:
        """False if the boundary is as sharp as on clean data, and leaves both classes whole."""
        margins, allowed = self.fit.margins, self.allowed(eps)
        wrong = (margins <= 0) & (self.weights > 0.5)
        close = np.count_nonzero(wrong & (margins > -_CLOSE))
        is_sharp = close <= _NEGLIGIBLE * eps * len(margins) and self.fit.wrong <= allowed
        return bool(self.fit.coefficients.any()) and (
            self.has_few_rows or not is_sharp or splits_a_class(self.model, wrong)
        )


def without_clusters(problem: HalfspaceProblem) -> tuple[Attempt, list[Round]]:
    """The best attempt, and a record of each. A long table is searched on a random part of it."""
    scaled, (n, d) = ScaledRows.of(problem), problem.X.shape
    size = max(_PILOT_ROWS, _PILOT_ROWS_PER_COLUMN * d)
    chosen = np.sort(problem.rng.choice(n, size, replace=False)) if n > 2 * size else None
    # A class too rare to show in the part needs the whole.
    if chosen is None or min(np.sum(problem.signs[chosen] == sign) for sign in (-1, 1)) < d + 20:
        return _search(problem, scaled)
    pilot, history = _search(replace(problem, signs=problem.signs[chosen]), scaled.part(chosen))
    whole = _extended(problem, scaled, pilot, chosen)
    return whole, [*history, whole.record()]


def _search(problem: HalfspaceProblem, scaled: ScaledRows) -> tuple[Attempt, list[Round]]:
    """While the boundary is in dispute, fit again without the clusters that pull at it."""
    (n, d), near = scaled.rows.shape, scaled.near.astype(np.float32)
    best = now = Attempt.on(problem, Features.whitened(scaled, near), near)
    history, eps = [now.record()], problem.eps
    while eps > 0 and len(history) < _MAX_ROUNDS and now.is_disputed(eps):
        planted = planted_clusters(now.model, now.fit, now.weights, eps)
        rest = now.weights - sum(cluster.shares for cluster in planted)
        if not planted or rest.mean() < max(1 - 2 * eps, 0.5):
            break
        features = now.features if n < d else Features.whitened(scaled, rest)  # a span will do
        now = replace(Attempt.on(problem, features, rest), removed=(*now.removed, *planted))
        history.append(now.record())
        if now.is_worth(best):
            best = now
        elif np.mean(best.weights - rest) > eps / 2:  # a smaller one may be a decoy
            break
    return best, history


def _extended(
    problem: HalfspaceProblem, scaled: ScaledRows, pilot: Attempt, chosen: Indices
) -> Attempt:
    """The attempt on the chosen rows, carried over to all. It uses up the scaled rows."""
    weights = scaled.near.astype(np.float32)
    if pilot.features.basis.shape[1] == len(scaled.scales):
        mean = (pilot.features.origin - scaled.origin) / scaled.scales
        features = Features.of(scaled, mean, pilot.features.basis, in_place=True)
    else:  # the other rows may vary where the chosen ones don't
        features = Features.whitened(scaled, weights)
    model = _models(problem, features)[0]
    coefficients = pilot.features.basis @ pilot.fit.coefficients @ features.basis
    coefficients *= features.variances
    offsets = model.signs[chosen] * pilot.fit.margins - model.rows[chosen] @ coefficients
    fit = model.at(coefficients, float(np.median(offsets)))
    for cluster in pilot.removed:
        seed = np.zeros_like(weights)
        seed[chosen] = cluster.shares
        weights -= regrown(model, fit, weights, seed, problem.eps)
    return Attempt(features, model, weights, model.minimize(model.feasible(fit), weights))


def _models(problem: HalfspaceProblem, features: Features) -> list[CappedLogistic]:
    signs, flip = problem.signs.astype(np.float32), min(problem.eps, 0.25)
    constraint = features.constraint(problem.fit_intercept)
    return [CappedLogistic(features.rows, signs, flip, one, constraint) for one in ridges(features)]
