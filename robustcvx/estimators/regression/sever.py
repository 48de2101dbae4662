"""Sever and its paper's baseline defences, for ridge regression."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from robustcvx.core.arrays import Array, Mask
from robustcvx.core.linear import LinearEstimate
from robustcvx.estimators.minimize import (
    SCORES,
    MinimizeProblem,
    Objective,
    Parameters,
    Score,
    along_top_axis,
    highest,
    trim,
)
from robustcvx.estimators.regression.problem import RegressionProblem

_CENTRING_ROUNDS = 4


class _SquaredLoss(Objective):
    """Ridge regression, whose gradients are taken about a robust centre of the features."""

    def __init__(self, problem: RegressionProblem) -> None:
        self._design = design = problem.design
        self.latest = problem.fit(design.near)
        self.n, self.start = len(problem.y), self.latest.coefficients
        units = design.units[: design.width]
        self._features = design.features[:, : design.width] * (units / units.max())
        if problem.fit_intercept:
            self._features -= _robust_centre(self._features, design.near, problem.eps)

    def fit(self, weights: Array, previous: Parameters | None = None) -> Parameters:
        self.latest = self.latest.reweighted(weights)
        return Parameters(self.latest.coefficients)

    def gradients(self, fit: Parameters) -> Array:
        return np.asarray(self._design.features * -self._design.residuals(fit.x)[:, None])

    def far(self, eps: float) -> Mask:
        return ~self._design.near

    def unscaled_gradients(self, fit: Parameters) -> Array:
        return np.asarray(self._features * -self._design.residuals(fit.x)[:, None])

    def unscaled_features(self) -> Array:
        return np.asarray(self._features)

    def losses(self, fit: Parameters) -> Array:
        return self._design.residuals(fit.x) ** 2


def _robust_centre(rows: Array, near: Mask, eps: float) -> Array:
    kept = np.flatnonzero(near)
    for _ in range(_CENTRING_ROUNDS):
        kept = np.delete(kept, highest(along_top_axis(rows[kept]), eps / 2))
    return np.asarray(rows[kept].mean(axis=0))


def _trimming(score: Score) -> Callable[..., LinearEstimate]:
    def method(problem: RegressionProblem, *, rounds: int = 3) -> LinearEstimate:
        """Fit, remove the eps/2 share of highest score, and repeat. There is no guarantee.

        Args:
            rounds: How many removals. The authors' four fits have three between them.
        """
        objective = _SquaredLoss(problem)
        found = trim(MinimizeProblem(objective, problem.eps, problem.rng), score, rounds)
        return replace(problem.estimate(objective.latest), history=found.history)

    return method


TRIMMING_METHODS = {name: _trimming(score) for name, score in SCORES.items()}
