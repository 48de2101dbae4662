"""A built-in loss as an objective. Each gradient is a number times a row, and fits are exact."""

from dataclasses import replace

import numpy as np

from robustcvx.core.arrays import Array, Mask
from robustcvx.core.rows import Rows, far_rows, scale_columns, scale_rows
from robustcvx.estimators.minimize.losses import MarginLoss
from robustcvx.estimators.minimize.problem import Objective, Parameters

_THINNING = 11  # a prime, so that it rarely falls in step with the order of the rows
_LEAST_PART = 300  # rows of each class


class MarginObjective(Objective):
    """Points are in the coordinates of the loss's `Design`."""

    def __init__(self, loss: MarginLoss, x0: Array) -> None:
        self.loss, self.design = loss, loss.design
        self.n, self.start = len(loss.signs), loss.design.standardized(x0)

    def fit(self, weights: Array, previous: Parameters | None = None) -> Parameters:
        previous = previous or self._first_iterate(weights)
        rows, signs = self.design.rows, self.loss.signs
        fit = self.loss.solve(rows, signs, weights, previous.x, self._duals(previous))
        if fit.duals is None:
            return fit
        return replace(fit, duals=np.where(weights > 0, fit.duals, self._duals(Parameters(fit.x))))

    def gradients(self, fit: Parameters) -> Rows:
        return scale_rows(self.design.rows, -self.loss.signs * self._duals(fit))

    def mean_gradient(self, x: Array, weights: Array) -> Array:
        return np.asarray(
            -weights * self.loss.signs * self._duals(Parameters(x)) @ self.design.rows
        )

    def far(self, eps: float) -> Mask:
        return far_rows(self.design.rows, eps)

    def penalty_gradient(self, x: Array) -> Array:
        return self.design.penalty * x

    def restore(self, x: Array) -> Array:
        return self.design.restore(x)

    def classes(self) -> list[Mask]:
        return [self.loss.signs < 0, self.loss.signs > 0]

    def misclassified(self, fit: Parameters) -> Mask:
        return self._margins(fit) < 0

    def unscaled_gradients(self, fit: Parameters) -> Rows:
        return scale_rows(
            self.unscaled_features(), -self.loss.signs * self._duals(Parameters(fit.x))
        )

    def unscaled_features(self) -> Rows:
        units = self.design.units
        return scale_columns(self.design.rows[:, : len(units)], units / units.max())

    def losses(self, fit: Parameters) -> Array:
        return self.loss.values(self._margins(fit))

    def _first_iterate(self, weights: Array) -> Parameters:
        """A long table starts from the fit to a part of it, which spares the costliest steps."""
        part, signs = slice(None, None, _THINNING), self.loss.signs
        counts = np.bincount(signs[part] > 0, weights[part], minlength=2)
        if counts.min() < max(_LEAST_PART, 2 * len(self.start)):
            return Parameters(self.start, duals=np.zeros(self.n))
        rows, shares = self.design.rows[part], _THINNING * weights[part]
        return Parameters(self.loss.solve(rows, signs[part], shares, self.start, 0 * shares).x)

    def _margins(self, fit: Parameters) -> Array:
        return np.asarray(self.loss.signs * (self.design.rows @ fit.x))

    def _duals(self, fit: Parameters) -> Array:
        return self.loss.duals(self._margins(fit)) if fit.duals is None else fit.duals
