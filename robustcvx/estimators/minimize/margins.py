"""A built-in loss as an objective. Each gradient is a number times a row, and fits are exact."""

import numpy as np

from robustcvx.core.arrays import Array, Mask
from robustcvx.estimators.minimize.losses import MarginLoss
from robustcvx.estimators.minimize.objective import Fit, Objective
from robustcvx.estimators.minimize.rows import Rows, far_rows, scale_rows

_THINNING = 11  # a prime, so that it rarely falls in step with the order of the rows
_LEAST_PART = 300  # rows of each class


class MarginObjective(Objective):
    """Points are in the coordinates of the loss's `Design`."""

    def __init__(self, loss: MarginLoss, x0: Array) -> None:
        self.loss, self.design = loss, loss.design
        self.n, self.start = len(loss.signs), loss.design.standardized(x0)

    def fit(self, weights: Array, previous: Fit | None = None) -> Fit:
        rows, signs = self.design.rows, self.loss.signs
        previous = previous or self._rough_fit(weights)
        fit = self.loss.solve(rows, signs, weights, previous.x, self.pulls(previous))
        slopes = -signs * self.loss.pulls(self.margins(fit))
        if fit.slopes is not None:
            slopes = np.where(weights > 0, fit.slopes, slopes)
        return Fit(fit.x, fit.is_converged, slopes)

    def _rough_fit(self, weights: Array) -> Fit:
        """A long table starts from the fit to a part of it, which spares the costliest steps."""
        part, signs = slice(None, None, _THINNING), self.loss.signs
        counts = np.bincount(signs[part] > 0, weights[part], minlength=2)
        if counts.min() < max(_LEAST_PART, 2 * len(self.start)):
            return Fit(self.start, slopes=np.zeros(self.n))
        rows, shares = self.design.rows[part], _THINNING * weights[part]
        return Fit(self.loss.solve(rows, signs[part], shares, self.start, 0 * shares).x)

    def margins(self, fit: Fit) -> Array:
        """Each sample's prediction times its sign."""
        return np.asarray(self.loss.signs * (self.design.rows @ fit.x))

    def pulls(self, fit: Fit) -> Array:
        """How hard each sample pulls on the fit, from 0 to 1."""
        return self.loss.pulls(self.margins(fit)) if fit.slopes is None else np.abs(fit.slopes)

    def gradients(self, fit: Fit) -> Rows:
        return scale_rows(self.design.rows, -self.loss.signs * self.pulls(fit))

    def far(self, eps: float) -> Mask:
        return far_rows(self.design.rows, eps)

    def penalty_gradient(self, x: Array) -> Array:
        return self.design.penalty * x

    def restore(self, x: Array) -> Array:
        return self.design.restore(x)

    def classes(self) -> list[Mask]:
        return [self.loss.signs < 0, self.loss.signs > 0]

    def disputed(self, fit: Fit) -> Mask:
        return self.margins(fit) < 0

    def plain_gradients(self, fit: Fit) -> Rows:
        return scale_rows(self.features(), -self.loss.signs * self.loss.pulls(self.margins(fit)))

    def features(self) -> Rows:
        return self.design.plain_features()

    def losses(self, fit: Fit) -> Array:
        return self.loss.values(self.margins(fit))
