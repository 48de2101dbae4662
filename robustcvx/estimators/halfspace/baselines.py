"""Classifiers that make no allowance for corruption, to compare with."""

import warnings
from typing import Any

import numpy as np

from robustcvx.core.arrays import Array
from robustcvx.core.checks import as_positive
from robustcvx.core.errors import InputError
from robustcvx.core.rows import inverse_rms
from robustcvx.core.univariate import NORMAL
from robustcvx.estimators.halfspace.problem import HalfspaceProblem
from robustcvx.estimators.halfspace.result import HalfspaceEstimate, uncertified


def chow_average(problem: HalfspaceProblem) -> HalfspaceEstimate:
    """The Chow parameters as a plain average, and the threshold from the share of each label.

    Without sigma the rows are first whitened by their sample covariance, as in least squares.
    """
    rows, origin, factors = _standardized(problem)
    if problem.sigma is None:
        normal = np.linalg.lstsq(rows, problem.signs, rcond=None)[0]
    else:
        normal = problem.signs @ rows
    intercept = NORMAL.inv_cdf(float(np.mean(problem.signs > 0))) * (rows @ normal).std()
    return _restored(normal, intercept if problem.fit_intercept else 0.0, origin, factors)


def logistic(problem: HalfspaceProblem, *, C: float = 1.0) -> HalfspaceEstimate:
    """scikit-learn's logistic regression on standardised columns, with inverse penalty `C`."""
    from sklearn.linear_model import LogisticRegression

    return _fitted(LogisticRegression(C=as_positive(C, "C"), max_iter=1000), problem)


def linear_svm(problem: HalfspaceProblem, *, C: float = 1.0) -> HalfspaceEstimate:
    """scikit-learn's linear SVM on standardised columns, with inverse penalty `C`.

    It uses the hinge loss, which wrong labels sway less than the default squared hinge.
    """
    from sklearn.svm import LinearSVC

    seed = int(problem.rng.integers(2**31))
    machine = LinearSVC(C=as_positive(C, "C"), loss="hinge", max_iter=1000, random_state=seed)
    return _fitted(machine, problem)


def _fitted(classifier: Any, problem: HalfspaceProblem) -> HalfspaceEstimate:
    from sklearn.exceptions import ConvergenceWarning

    rows, origin, factors = _standardized(problem)
    with warnings.catch_warnings():  # the last digits of the optimum don't move the boundary
        warnings.simplefilter("ignore", ConvergenceWarning)
        classifier.set_params(fit_intercept=problem.fit_intercept).fit(rows, problem.signs)
    return _restored(classifier.coef_[0], np.ravel(classifier.intercept_)[0], origin, factors)


def _standardized(problem: HalfspaceProblem) -> tuple[Array, Array, Array]:
    """The rows (X - origin) · factors, with mean 0 if there is an intercept and mean square 1."""
    X, (n, d) = problem.X, problem.X.shape
    with np.errstate(over="ignore", invalid="ignore"):
        origin = X.mean(axis=0) if problem.fit_intercept else np.zeros(d)
        if problem.fit_intercept:  # rounding in the mean mustn't give a constant column a spread
            origin = np.clip(origin, X.min(axis=0), X.max(axis=0))
        offsets, sigma = X - origin, problem.sigma
        factors = np.full(d, 1 / sigma) if sigma else inverse_rms(offsets, np.full(n, 1 / n))
        rows = offsets * factors
    if not np.isfinite([np.vdot(offsets, offsets), np.vdot(rows, rows)]).all():
        raise InputError("X has cells whose squares overflow. Use method='auto', which drops them.")
    return rows, origin, factors


def _restored(normal: Array, intercept: float, origin: Array, factors: Array) -> HalfspaceEstimate:
    return uncertified(normal * factors, float(intercept - (normal * factors) @ origin), None)
