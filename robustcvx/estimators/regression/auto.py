"""The default regression: the density filter on the features beside the residuals."""

import math
from dataclasses import replace
from functools import partial

import numpy as np

from robustcvx.core.arrays import Array
from robustcvx.core.capped_simplex import removed_share
from robustcvx.core.estimate import Round
from robustcvx.core.linear import LinearEstimate
from robustcvx.core.moments import second_moment, unit_rows
from robustcvx.drivers.density.filter import DensityFilter
from robustcvx.drivers.density.gaussian import Variable, along
from robustcvx.drivers.density.normality import FIXED_DIRECTION, misfit
from robustcvx.drivers.density.pursuit import distinct
from robustcvx.drivers.density.table import ColumnSummary
from robustcvx.drivers.density.whitening import WhiteRows
from robustcvx.estimators.regression.design import RESOLUTION
from robustcvx.estimators.regression.problem import RegressionProblem
from robustcvx.estimators.regression.ridge import RidgeFit
from robustcvx.estimators.regression.trimmed_squares import FEW_ROWS, reweighted_lts

_FITS = 5
_ROWS_PER_AXIS = 20
_RESOLVED = 0.03  # below this ratio, single precision may have blurred the residuals
_SHARPER = 0.85  # a fit whose residuals are this much smaller may show more outliers
_ANGLES = 8
_LEAST_WEIGHT = 1e-12


def auto(problem: RegressionProblem) -> LinearEstimate:
    """Fit, run the density filter on the features and residuals together, and fit to what it keeps.

    Residuals alone would miss a cluster that the fit passes through. With too few rows for a
    histogram, and one response, it is reweighted least trimmed squares. Either is a heuristic. A
    round's loss is the root mean squared length of the residuals of the rows kept.
    """
    design, width = problem.design, problem.design.width
    if problem.eps * problem.n < 1:
        return problem.estimate(problem.fit(design.near))
    rows = np.empty((problem.n, width + design.outputs), np.float32)
    rows[:, :width], rows[:, width:] = design.table[:, :width], design.table[:, -design.outputs :]
    table = ColumnSummary.of(rows, problem.eps, ~design.near)
    fit, history = problem.fit(~table.is_gross), list[Round]()
    if problem.n <= FEW_ROWS and design.outputs == 1:
        is_suspect = table.is_gross
        if width:
            density = DensityFilter.on_table(rows[:, :width], problem.eps, problem.rng)
            is_suspect = density.run() < 0.5
        if trimmed := reweighted_lts(problem, fit, is_suspect):
            return replace(problem.estimate(trimmed), weights=_ranked(trimmed))
    for _ in range(_FITS):
        fit, is_final = _filtered(problem, fit, rows, table)
        loss = math.hypot(*_noise(fit) * design.units[-design.outputs :])
        history.append(Round(math.nan, removed_share(fit.weights), loss))
        if is_final:
            break
    return replace(problem.estimate(fit), weights=_ranked(fit), history=tuple(history))


def _filtered(
    problem: RegressionProblem, fit: RidgeFit, rows: Array, table: ColumnSummary
) -> tuple[RidgeFit, bool]:
    """The fit to what the filter keeps, and whether another round would find no more.

    The last columns of `rows` are overwritten with the given fit's residuals.
    """
    width, k, noise = problem.design.width, problem.design.outputs, _noise(fit)
    if noise.max() <= RESOLUTION:
        return fit, True
    rows[:, width:] = _relative_residuals(fit, noise)
    steps = np.append(np.zeros(width), table.steps[-k:] / noise)  # a response's categories
    density = DensityFilter.on_table(rows, problem.eps, problem.rng, 1.0 - table.is_gross, steps)
    density.more_variables = partial(_beside_the_residuals, outputs=k)
    is_gaussian = density.could_be_gaussian() and density.as_gaussian()
    if not is_gaussian:
        density.as_unknown(with_core=problem.n <= FEW_ROWS and k > 1)
    fit = fit.reweighted(density.sample.weights)
    # On all the axes, the Gaussian filter doesn't depend on which fit gave the residuals.
    is_invariant = is_gaussian and problem.n >= _ROWS_PER_AXIS * width
    return fit, all(_noise(fit) >= (_RESOLVED if is_invariant else _SHARPER) * noise)


def _beside_the_residuals(white: WhiteRows, outputs: int) -> list[Variable]:
    # Each is the residual of least squares on all the other columns, under the present weights.
    residuals = unit_rows(white.basis[-outputs:])
    return [variable for one in residuals for variable in _beside(white, one)]


def _beside(white: WhiteRows, residual: Array) -> list[Variable]:
    """The residual, and lines in its planes with the features' axes that affect the fit most.

    Those are the extreme axes of the gradients' second moment. Outliers that turn the fit lie at
    an angle in such a plane, and those on both sides can have the Gaussian's first four moments
    (`mirrored slope`, in the density filter's tests).
    """
    Z, weights = white.Z, white.sample.weights[white.subsample]
    beside = np.eye(len(residual)) - np.outer(residual, residual)
    moment = second_moment(Z, weights / weights.sum() * (Z @ residual) ** 2) - np.eye(len(residual))
    axes = np.linalg.eigh(beside @ moment @ beside)[1].T[[0, -1]]
    angles = np.linspace(0, np.pi, _ANGLES, endpoint=False)[1:]
    lines = unit_rows(
        np.vstack(
            [np.outer(np.cos(angles), residual) + np.outer(np.sin(angles), axis) for axis in axes]
        )
    )
    surplus = misfit(lines.astype(Z.dtype) @ Z.T, weights) - FIXED_DIRECTION
    found = [along(white, lines[i]) for i in distinct(lines, surplus, 3)]
    return [along(white, residual, is_searched=False), *found]


def _noise(fit: RidgeFit) -> Array:
    """The root mean squared residual of each response."""
    variances = np.atleast_1d(np.average(fit.residuals**2, axis=0, weights=fit.weights))
    return np.asarray(np.maximum(np.sqrt(variances), RESOLUTION))


def _relative_residuals(fit: RidgeFit, noise: Array) -> Array:
    """The residuals over the noise, shape (n, k). Those that are only rounding error are 0."""
    residuals = fit.residuals.reshape(-1, len(noise))
    return np.asarray(residuals * ((noise > RESOLUTION) | (np.abs(residuals) > RESOLUTION)) / noise)


def _ranked(fit: RidgeFit) -> Array:
    """The weights, with a tiny one for each row left out, which falls as its residual grows."""
    sizes = np.abs(_relative_residuals(fit, _noise(fit))).max(axis=1)
    weights = np.maximum(fit.weights, fit.design.near * _LEAST_WEIGHT / (1 + sizes) ** 4)
    return np.asarray(weights / weights.sum())
