"""`robust_halfspace` and the table of its methods."""

from collections.abc import Callable
from typing import Any

from numpy.typing import ArrayLike

from robustcvx.core.arrays import Seed
from robustcvx.core.checks import (
    as_eps,
    as_flag,
    as_generator,
    as_positive,
    as_samples,
)
from robustcvx.core.linear import as_signs, in_step
from robustcvx.estimators.engine.methods import Driven, Method
from robustcvx.estimators.halfspace import baselines
from robustcvx.estimators.halfspace.auto import auto
from robustcvx.estimators.halfspace.chow import by_engine, chow, localization
from robustcvx.estimators.halfspace.problem import HalfspaceProblem
from robustcvx.estimators.halfspace.result import HalfspaceEstimate

_DRIVEN = Driven(by_engine, auto)
# A method takes a HalfspaceProblem, and its own options as keyword-only parameters.
HALFSPACE_METHODS: dict[str, Callable[..., HalfspaceEstimate]] = {
    **_DRIVEN.methods(),
    "chow": chow,
    "localization": localization,
    "chow_average": baselines.chow_average,
    "logistic": baselines.logistic,
    "linear_svm": baselines.linear_svm,
}


def robust_halfspace(
    X: ArrayLike,
    y: ArrayLike,
    eps: float,
    *,
    sigma: float | None = None,
    fit_intercept: bool = True,
    method: Method = "auto",
    rng: Seed = 0,
    **options: Any,
) -> HalfspaceEstimate:
    """Learn a linear classifier when up to an `eps` share of the rows and labels may be anything.

    Args:
        X: One row a sample, shape (n, d). It is never changed.
        y: One of two labels for each row. The label that sorts last is the positive class.
        eps: An upper bound on the share of rows with corrupted features or label, below 0.5.
        sigma: The features' covariance is sigma² I. Leave it out if it is unknown.
        fit_intercept: False if the boundary passes through the origin.
        method: A name in `HALFSPACE_METHODS`, or a driver of your own.
        rng: A seed or a generator. The default makes calls repeatable; None draws a fresh seed.
        **options: The method's own options, which its docstring lists.

    Returns:
        A `LinearEstimate` whose value is a unit normal of shape (d,). It predicts the sign of
        `X @ value + intercept`.

    Raises:
        InputError: The data or an option is invalid.

    Example:
        >>> import numpy as np
        >>> X = np.random.default_rng(0).standard_normal((2000, 5))
        >>> y = X[:, 0] > 0.5
        >>> X[:100, 0], y[:100] = 6, False
        >>> result = robust_halfspace(X, y, 0.05)
        >>> str(result.status), round(float(result.value[0]), 2), round(result.intercept, 1)
        ('certified', 1.0, -0.5)
    """
    estimator = _DRIVEN.chosen(HALFSPACE_METHODS, method, options)
    rows = as_samples(X)
    problem = HalfspaceProblem(
        X=rows,
        signs=as_signs(in_step(y, X), len(rows)),
        eps=as_eps(eps),
        sigma=None if sigma is None else as_positive(sigma, "sigma"),
        fit_intercept=as_flag(fit_intercept, "fit_intercept"),
        rng=as_generator(rng),
    )
    return estimator(problem, **options)
