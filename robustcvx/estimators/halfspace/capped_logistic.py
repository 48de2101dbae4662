"""Logistic regression in which any label may be wrong, so that no row costs more than a cap."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from robustcvx.core.arrays import Array
from robustcvx.core.moments import second_moment

_MAX_STEPS = 60
_SATURATED = 30.0  # log-odds beyond which nothing changes in single precision
_LEAST_CURVATURE = 2e-3  # rows with less are left out of the Hessian
_TOLERANCE = 0.02  # of log-likelihood for each coefficient; sampling noise is 0.5


@dataclass(frozen=True, eq=False)
class LogisticFit:
    """A linear model, with its margins on the rows.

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
    """The loss Σ wᵢ · -log(flip + (1 - 2 flip) · sigmoid(marginᵢ)) + Σ ridgeⱼ coefficientⱼ² / 2.

    Rows far on either side have no slope, so the fit localises by itself: the sharper the
    boundary, the narrower the band of rows that place it.

    Attributes:
        rows: Whitened, in single precision.
        signs: The labels, likewise.
        flip: The probability that a label is wrong, wherever its row lies.
        ridge: Each coefficient's penalty, which keeps the fit to separable classes finite.
        constraint: A vector that (coefficients, intercept) stays orthogonal to, or None.
        asymmetry: Added to `flip` for flips into the positive label, and subtracted for the other.
    """

    rows: Array
    signs: Array
    flip: float
    ridge: Array
    constraint: Array | None
    asymmetry: float = 0.0

    def at(self, coefficients: Array, intercept: float) -> LogisticFit:
        """The model with these parameters."""
        scores = self.rows @ coefficients.astype(np.float32) + float(intercept)
        return LogisticFit(coefficients, float(intercept), self.signs * scores)

    def loss(self, fit: LogisticFit, weights: Array) -> float:
        """The objective."""
        penalty = self.ridge @ fit.coefficients**2 / 2
        return float(penalty - (weights * np.log(self.likelihoods(fit))).sum(dtype=float))

    def likelihoods(self, fit: LogisticFit) -> Array:
        """The probability of each row's label."""
        return self._likelihoods(sigmoid(fit.margins))

    def _slopes(self, fit: LogisticFit) -> Array:
        """Minus the derivative of each row's loss in its margin."""
        right = sigmoid(fit.margins)
        return np.asarray((1 - 2 * self.flip) * right * (1 - right) / self._likelihoods(right))

    def posteriors(self, fit: LogisticFit) -> Array:
        """The probability that each row's label wasn't flipped."""
        right = sigmoid(fit.margins)
        return np.asarray((1 - 2 * self.flip + self._floors) * right / self._likelihoods(right))

    def fit(self, weights: Array) -> LogisticFit:
        """The local minimum that is reached from all zeros."""
        return self.minimize(self.at(np.zeros(self.rows.shape[1]), 0), weights)

    def minimize(self, fit: LogisticFit, weights: Array) -> LogisticFit:
        """Descend from a fit to a local minimum by Newton's method, with a line search."""
        loss = self.loss(fit, weights)
        for _ in range(_MAX_STEPS):
            fit, lower = self._search(fit, self._newton_step(fit, weights), weights, loss)
            gain, loss = loss - lower, lower
            if gain <= _TOLERANCE * (len(fit.coefficients) + 1):
                break
        return fit

    def evidence(self, fit: LogisticFit, weights: Array) -> float:
        """Laplace's log marginal likelihood, with the ridge as the prior. It compares ridges."""
        volume = np.linalg.slogdet(self._hessian(fit, self._slopes(fit), weights))[1]
        return float(np.log(self.ridge).sum() - volume) / 2 - self.loss(fit, weights)

    @cached_property
    def _floors(self) -> Array | float:
        """The probability of each row's label if the other one is true."""
        return (
            np.maximum(self.flip + self.asymmetry * self.signs, 0) if self.asymmetry else self.flip
        )

    def _likelihoods(self, right: Array) -> Array:
        return self._floors + (1 - 2 * self.flip) * right

    def _hessian(self, fit: LogisticFit, slopes: Array, weights: Array) -> Array:
        """In the coefficients and the intercept, with the loss's concave stretch taken as flat."""
        curvatures = slopes * (slopes - 1 + 2 * sigmoid(fit.margins))
        curvatures *= weights * (curvatures > _LEAST_CURVATURE)
        d = len(fit.coefficients)
        hessian = np.diag(np.append(self.ridge, 0.1))  # the last keeps the intercept's step finite
        hessian[:d, :d] += second_moment(self.rows, curvatures)
        hessian[d, :d] = hessian[:d, d] = curvatures @ self.rows
        hessian[d, d] += curvatures.sum()
        return hessian

    def _newton_step(self, fit: LogisticFit, weights: Array) -> LogisticFit:
        slopes = self._slopes(fit)
        hessian = self._hessian(fit, slopes, weights)
        residuals = weights * slopes * self.signs
        descent = np.append(residuals @ self.rows - self.ridge * fit.coefficients, residuals.sum())
        step = np.linalg.solve(hessian, descent)
        if self.constraint is not None:
            correction = np.linalg.solve(hessian, self.constraint)
            step -= correction * (step @ self.constraint) / (correction @ self.constraint)
        return self.at(step[:-1], step[-1])

    def _search(
        self, fit: LogisticFit, step: LogisticFit, weights: Array, loss: float
    ) -> tuple[LogisticFit, float]:
        """Double the step while that helps, or else halve it until it does."""
        best, length = fit, 1.0
        while 1e-3 < length <= 4:
            trial = LogisticFit(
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


def sigmoid(margins: Array) -> Array:
    """The probability at these log-odds."""
    return np.asarray(1 / (1 + np.exp(-np.clip(margins, -_SATURATED, _SATURATED))))
