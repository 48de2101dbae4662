"""Logistic regression in which any label may be wrong, so that no row costs more than a cap."""

from dataclasses import dataclass

import numpy as np

from robustcvx.core.arrays import Array
from robustcvx.core.moments import second_moment

_MAX_STEPS = 60
_SATURATED = 30.0  # log-odds beyond which nothing changes in single precision
_LEAST_CURVATURE = 2e-3  # rows with less are left out of the Hessian
_TOLERANCE = 0.02  # of log-likelihood for each coefficient; sampling noise is 0.5


@dataclass(frozen=True, eq=False)
class Fit:
    """A linear model and how each row fares under it.

    Attributes:
        coefficients: Their length is the boundary's sharpness.
        intercept: The log-odds at the origin.
        margins: Each row's log-odds for the label that it has.
    """

    coefficients: Array
    intercept: float
    margins: Array


@dataclass(frozen=True, eq=False)
class CappedLogistic:
    """The loss Σ wᵢ · -log(flip + (1 - 2 flip) · sigmoid(marginᵢ)) + ridge/2 · ‖coefficients‖².

    Rows far on either side have no slope, so the fit localises by itself: the sharper the
    boundary, the narrower the band of rows that place it.

    Attributes:
        rows: Whitened, in single precision.
        signs: The labels, likewise.
        flip: The probability that a label is wrong, wherever its row lies.
        ridge: The penalty, which keeps the fit to separable classes finite.
        fit_intercept: False to hold the intercept at 0.
    """

    rows: Array
    signs: Array
    flip: float
    ridge: float
    fit_intercept: bool

    def at(self, coefficients: Array, intercept: float) -> Fit:
        """The model with these parameters."""
        scores = self.rows @ coefficients.astype(np.float32) + float(intercept)
        return Fit(coefficients, float(intercept), self.signs * scores)

    def loss(self, fit: Fit, weights: Array) -> float:
        """The objective."""
        likelihoods = self.flip + (1 - 2 * self.flip) * _sigmoid(fit.margins)
        penalty = self.ridge / 2 * fit.coefficients @ fit.coefficients
        return float(penalty - (weights * np.log(likelihoods)).sum(dtype=float))

    def pulls(self, fit: Fit) -> Array:
        """How hard each row pulls at the boundary: the loss's slope in its margin, negated."""
        right = _sigmoid(fit.margins)
        explained = (1 - 2 * self.flip) * right
        return np.asarray(explained * (1 - right) / (self.flip + explained))

    def trust(self, fit: Fit) -> Array:
        """The probability that each row's label wasn't flipped."""
        right = _sigmoid(fit.margins)
        return np.asarray((1 - self.flip) * right / (self.flip + (1 - 2 * self.flip) * right))

    def minimize(self, fit: Fit, weights: Array) -> Fit:
        """Descend from a fit to a local minimum by Newton's method, with a line search."""
        loss = self.loss(fit, weights)
        for _ in range(_MAX_STEPS):
            fit, lower = self._search(fit, self._newton_step(fit, weights), weights, loss)
            gain, loss = loss - lower, lower
            if gain <= _TOLERANCE * (len(fit.coefficients) + 1):
                break
        return fit

    def _newton_step(self, fit: Fit, weights: Array) -> Fit:
        """The step, with the loss's concave stretch taken as flat."""
        pulls = self.pulls(fit)
        curvatures = pulls * (pulls - 1 + 2 * _sigmoid(fit.margins))
        curvatures *= weights * (curvatures > _LEAST_CURVATURE)
        forces = weights * pulls * self.signs
        d = len(fit.coefficients)
        hessian = np.eye(d + 1) * self.ridge
        hessian[:d, :d] += second_moment(self.rows, curvatures)
        descent = np.append(forces @ self.rows - self.ridge * fit.coefficients, 0)
        if self.fit_intercept:
            hessian[d, :d] = hessian[:d, d] = curvatures @ self.rows
            hessian[d, d] += curvatures.sum()
            descent[d] = forces.sum()
        step = np.linalg.solve(hessian, descent)
        return self.at(step[:d], step[d])

    def _search(self, fit: Fit, step: Fit, weights: Array, loss: float) -> tuple[Fit, float]:
        """Double the step while that helps, or else halve it until it does."""
        best, length = fit, 1.0
        while 1e-3 < length <= 4:
            trial = Fit(
                fit.coefficients + length * step.coefficients,
                fit.intercept + length * step.intercept,
                fit.margins + length * step.margins,
            )
            value = self.loss(trial, weights)
            if value < loss:
                best, loss = trial, value
            if best is not fit and (best is not trial or length < 1):
                break
            length *= 2 if best is trial else 0.5
        return best, loss


def _sigmoid(margins: Array) -> Array:
    return np.asarray(1 / (1 + np.exp(-np.clip(margins, -_SATURATED, _SATURATED))))
