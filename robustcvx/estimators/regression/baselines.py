"""The regressions that robust ones are compared with."""

import warnings
from dataclasses import replace

import numpy as np

from robustcvx.core.arrays import Array
from robustcvx.core.checks import as_count, as_positive
from robustcvx.core.errors import InputError
from robustcvx.core.linear import LinearEstimate
from robustcvx.core.univariate import MAD_OF_NORMAL
from robustcvx.estimators.regression.design import RESOLUTION
from robustcvx.estimators.regression.problem import RegressionProblem
from robustcvx.estimators.regression.ridge import RidgeFit

_HUBER_ITERATIONS = 1000
_CONSENSUS = 2.5  # standard deviations of the noise


def least_squares(problem: RegressionProblem) -> LinearEstimate:
    """Least squares, or ridge regression, on every row. One outlier can move it anywhere."""
    problem = replace(problem, eps=0.0)  # so that no row counts as too far
    return problem.estimate(problem.fit(np.ones(problem.n)))


def huber(problem: RegressionProblem, *, threshold: float = 1.35) -> LinearEstimate:
    """scikit-learn's `HuberRegressor`. It bounds the influence of a residual, but not of leverage.

    Without a ridge it gets whitened features and the residuals of least squares, which leaves the
    optimum the same and lets it converge in any units. The weights are Huber's.

    Args:
        threshold: Where the loss turns linear, in units of the fitted scale. At least 1.
    """
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.linear_model import HuberRegressor

    if as_positive(threshold, "threshold") < 1:
        raise InputError(f"threshold must be at least 1; got {threshold!r}.")
    design = problem.design
    fit = problem.fit(design.near)
    if not fit.whitener.size:
        return problem.estimate(fit)
    scale, total = _noise(problem, fit), fit.weights.sum()
    basis, start, alpha = fit.whitener * np.sqrt(total), fit.coefficients, 0.0
    if has_ridge := bool(design.penalty.any()):  # its penalty is the same on every column
        roots = np.sqrt(design.penalty[: design.width]) + 1e-150
        basis = np.eye(len(start), len(roots)) * np.median(roots) / roots
        start, alpha = np.zeros_like(start), float(np.median(roots)) ** 2
    own_intercept = has_ridge and problem.fit_intercept
    model = HuberRegressor(
        epsilon=threshold, alpha=alpha, fit_intercept=own_intercept, max_iter=_HUBER_ITERATIONS
    )
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # at an exact fit the scale tends to 0
        model.fit(
            (design.features @ basis)[design.near], design.residuals(start)[design.near] / scale
        )
    coefficients = start + scale * (basis @ model.coef_)
    coefficients[-1] += scale * model.intercept_
    knee = max(threshold * model.scale_ * scale, RESOLUTION)
    weights = knee / np.maximum(np.abs(design.residuals(coefficients)), knee)
    return problem.estimate(fit.reweighted(weights), coefficients)


def ransac(problem: RegressionProblem, *, trials: int = 100) -> LinearEstimate:
    """scikit-learn's `RANSACRegressor`: refit to the rows that agree with the best small subset.

    Rows agree within 2.5 deviations of the noise. That is sigma, or else comes from the residuals
    of least squares: scikit-learn's default comes from y, and so grows with ‖β‖. A subset of d + 1
    rows is rarely clean once d·eps is large.

    Args:
        trials: The most subsets to draw.
    """
    from sklearn.linear_model import LinearRegression, RANSACRegressor

    trials, design = as_count(trials, "trials"), problem.design
    fit = problem.fit(design.near)
    rows, size = design.features[design.near], len(fit.hessian)
    if len(rows) <= size:
        raise InputError(
            f"method='ransac' needs more rows than coefficients; X's shape is {problem.X.shape}."
        )
    model = RANSACRegressor(
        LinearRegression(fit_intercept=False),
        min_samples=size,
        residual_threshold=_CONSENSUS * _noise(problem, fit),
        max_trials=trials,
        random_state=int(problem.rng.integers(2**32)),
    )
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about the R² of subsets too small to have one
        try:
            model.fit(rows, fit.residuals[design.near])  # on y, a singular subset errs by ‖β‖
        except ValueError as error:
            raise InputError(f"method='ransac' found no consensus: {error}") from error
    kept = design.near.copy()
    kept[design.near] = model.inlier_mask_
    return problem.estimate(fit.reweighted(kept))


def _noise(problem: RegressionProblem, fit: RidgeFit) -> float:
    """sigma in the design's units, or the median absolute deviation of the fit's residuals."""
    residuals: Array = fit.residuals[fit.design.near]
    deviation = np.median(np.abs(residuals - np.median(residuals))) / MAD_OF_NORMAL
    return max(problem.noise or float(deviation), RESOLUTION)
