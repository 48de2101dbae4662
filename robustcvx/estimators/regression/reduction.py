"""Regression as a sequence of robust means (book 7.2)."""

import math
from dataclasses import replace
from functools import cache
from typing import Self

import numpy as np

from robustcvx.core.arrays import Array
from robustcvx.core.capped_simplex import removed_share
from robustcvx.core.checks import as_count
from robustcvx.core.errors import InputError, TooLargeError
from robustcvx.core.estimate import Estimate, Round
from robustcvx.core.linear import LinearEstimate
from robustcvx.core.moments import second_moment, symmetric_factor
from robustcvx.core.univariate import bulk_variance
from robustcvx.estimators.engine.alternation import MAX_FITS, SETTLED, alternate
from robustcvx.estimators.engine.methods import Method
from robustcvx.estimators.engine.problem import MeanProblem
from robustcvx.estimators.engine.run import Engine, near_rows
from robustcvx.estimators.mean import first_step, require_mean_method, robust_mean
from robustcvx.estimators.regression.design import RESOLUTION
from robustcvx.estimators.regression.problem import RegressionProblem
from robustcvx.estimators.regression.ridge import RidgeFit
from robustcvx.relaxations.base import MAX_SIDE, CleanRows
from robustcvx.relaxations.intercept import beside_intercept

_SLACK = 1.05  # for the error in the residuals' scale
_MAX_CELLS = 2 * 10**8


def by_engine(problem: RegressionProblem, engine: Engine) -> LinearEstimate:
    """Refit under a driver's weights for the whitened gradients, until they settle (book 7.2).

    For white features the mean of residual·x is β's error, and its spread is about the residuals'.
    So each round shrinks the error by O(√eps), down to O(σ eps log(1/eps)) for Gaussian data
    (Theorem 7.2). The book knows the features' covariance and σ. We estimate the residuals' scale,
    and whiten with the last round's weights: at first, the same driver's for the features alone.
    The theorem covers neither.

    With several responses a gradient is the outer product of x and the whitened residuals, and the
    same bound holds in the Frobenius norm (exercise 7.4).
    """
    design, near, relaxation = problem.design, problem.design.near, engine.relaxation
    k, side = design.outputs, design.outputs * len(design.penalty)
    if k > 1 and (side > MAX_SIDE or side * problem.n > _MAX_CELLS):
        raise TooLargeError(
            f"With {k:,} responses the gradients have {problem.n:,} × {side:,} cells; the limits "
            f"are {MAX_SIDE:,} columns and {_MAX_CELLS:,} cells. method='auto' forms no gradients."
        )
    if relaxation is not None and design.span is not None:
        raise InputError(
            "A relaxation tests whitened gradients, which need more rows than columns. For fewer, "
            "give robust_fit your own fit and its gradients."
        )
    features, scales, kept = design.features[near], [], engine.start
    if kept is None:
        unknown = MeanProblem(features, problem.eps, None, "subgaussian", problem.rng)
        kept = _first_weights(problem, replace(engine.inner(near), relaxation=None).mean(unknown))
    fit = problem.fit(kept / kept.max())
    if not fit.whitener.size:
        return problem.estimate(fit)

    def gradients(kept: Array) -> MeanProblem:
        nonlocal fit
        fit = fit.reweighted(kept / kept.max())
        whitener = fit.whitener if relaxation is None else symmetric_factor(fit.whitener)
        rows, scale = _white_gradients(problem, features, fit, whitener, fit.residuals)
        scales.append(math.hypot(*scale * design.units[-k:]))
        spread, clean = (_SLACK, _clean_gradients(k)) if relaxation else (_spread(rows), None)
        return MeanProblem(rows, problem.eps, spread, "subgaussian", problem.rng, clean=clean)

    engine = replace(
        engine, relaxation=beside_intercept(relaxation, problem.fit_intercept and k == 1)
    )
    kept, rounds, _ = alternate(gradients, kept, near, engine)
    history = tuple(replace(one, loss=scale) for one, scale in zip(rounds, scales, strict=True))
    return replace(problem.estimate(fit.reweighted(kept)), history=history)


def reduction(
    problem: RegressionProblem, *, mean_method: Method = "filter", max_rounds: int = MAX_FITS
) -> LinearEstimate:
    """Add a robust mean of residual·x to β, and repeat on the new residuals (book 7.2).

    It is the drivers' method for any mean estimator, even one that has no weights.

    Args:
        mean_method: The inner step: any name in `MEAN_METHODS`, or a driver. The first whitening
            is the filter's, unless this is "auto".
        max_rounds: The most steps to take.
    """
    return GradientSteps(problem, mean_method, max_rounds).by_residuals().estimate()


class GradientSteps:
    """Coefficients that move by Newton steps, each against a robust mean of the gradients.

    Attributes:
        features: The design's near rows.
        fit: The ridge fit under the latest weights, whose Hessian whitens the gradients.
    """

    def __init__(self, problem: RegressionProblem, mean_method: Method, max_rounds: int) -> None:
        self.max_rounds = as_count(max_rounds, "max_rounds")
        require_mean_method(mean_method)
        self._problem, self._method = problem, mean_method
        self.features = problem.design.features[problem.design.near]
        method = first_step(mean_method)
        self._mean = robust_mean(self.features, problem.eps, method=method, rng=problem.rng)
        self.fit = problem.fit(_first_weights(problem, self._mean))
        self.coefficients, self._history = self.fit.coefficients, list[Round]()

    def by_residuals(self) -> Self:
        """Step by the mean of residual·x, until a step is within the sampling error."""
        problem, design = self._problem, self._problem.design
        for _ in range(self.max_rounds if self.fit.whitener.size else 0):
            fit, residuals = self.fit, design.residuals(self.coefficients)
            rows, (scale,) = _white_gradients(problem, self.features, fit, fit.whitener, residuals)
            mean = self.robust_mean(rows, _spread(rows), scale)
            gradient = fit.hessian @ fit.whitener @ mean * scale / math.sqrt(fit.weights.sum())
            total = self.fit.weights.sum()  # under the new weights
            step = self.fit.solve(total * gradient - design.penalty * self.coefficients)
            self.coefficients = self.coefficients + step
            if self.is_settled(math.sqrt(max(step @ self.fit.hessian @ step, 0) / total), scale):
                break
        return self

    def robust_mean(self, rows: Array, sigma: float, scale: float) -> Array:
        """The mean of one row a near sample. It takes that mean's weights, and records a round."""
        problem, design = self._problem, self._problem.design
        mean = robust_mean(rows, problem.eps, sigma=sigma, method=self._method, rng=problem.rng)
        if mean.weights is not None:
            kept = np.zeros(problem.n)
            kept[design.near] = mean.weights / mean.weights.max()
            self.fit = self.fit.reweighted(kept)
        self._mean, value = mean, mean.certificate.value if mean.certificate else math.nan
        noise = float(scale * design.units[-1])
        self._history.append(Round(value, removed_share(self.fit.weights), noise))
        return mean.value

    def is_settled(self, length: float, scale: float) -> bool:
        """Whether a step that moves the predictions this far is small beside the sampling error."""
        return length <= SETTLED * scale * math.sqrt(len(self.coefficients) / len(self.features))

    def estimate(self) -> LinearEstimate:
        """The coefficients in the data's units, with weights if the mean method gives any."""
        found = self._problem.estimate(self.fit, self.coefficients)
        weights = None if self._mean.weights is None else found.weights
        return replace(found, weights=weights, history=tuple(self._history))


def residual_scales(residuals: Array, least: float) -> Array:
    """A robust root mean square of each column."""
    sizes = [math.hypot(np.median(one), math.sqrt(bulk_variance(one))) for one in residuals.T]
    return np.asarray(np.maximum(sizes, least))


def _first_weights(problem: RegressionProblem, feature_mean: Estimate) -> Array:
    """That mean's weights, without far responses, which would swell every residual of a fit."""
    design, kept = problem.design, np.zeros(problem.n)
    y = design.table[design.near, -design.outputs :]
    is_near = near_rows(MeanProblem(y, problem.eps, None, "subgaussian", problem.rng))[1]
    kept[design.near] = np.asarray(feature_mean.weights) * is_near
    return np.asarray(kept / kept.max())


def _white_gradients(
    problem: RegressionProblem, features: Array, fit: RidgeFit, whitener: Array, residuals: Array
) -> tuple[Array, Array]:
    """The near rows' white features times their white residuals, and each response's scale."""
    near, least = problem.design.near, problem.noise or RESOLUTION
    residuals = residuals[near].reshape(len(features), -1)
    scales = residual_scales(residuals, least)
    residuals = residuals / scales
    if len(scales) > 1:  # the noise may be correlated, so scale it again along its principal axes
        residuals = residuals @ np.linalg.eigh(second_moment(residuals, fit.weights[near]))[1]
        residuals /= residual_scales(residuals, least / max(scales.min(), math.sqrt(least)))
    white = features @ (whitener * math.sqrt(fit.weights.sum()))
    return (white[:, :, None] * residuals[:, None, :]).reshape(len(white), -1), scales


def _spread(rows: Array) -> float:
    """The gradients' kurtosis is three times a Gaussian's, so their sample spreads more."""
    sampling = math.sqrt(rows.shape[1] / len(rows))
    return _SLACK * (1 + math.sqrt(3) * sampling) / (1 + sampling)


@cache  # a relaxation remembers its thresholds by this function's identity
def _clean_gradients(outputs: int) -> CleanRows:
    def draw(rng: np.random.Generator, n: int, d: int) -> Array:
        features = rng.standard_normal((n, d // outputs, 1))
        return (features * rng.standard_normal((n, 1, outputs))).reshape(n, d)

    return draw
