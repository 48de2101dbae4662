"""`robust_minimize`, `robust_classification` and the tables of their methods."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from robustcvx.core.arrays import Array, Seed
from robustcvx.core.checks import as_eps, as_generator, as_vector, require_known
from robustcvx.core.errors import InputError
from robustcvx.core.estimate import Estimate
from robustcvx.core.linear import LinearEstimate
from robustcvx.estimators.engine.methods import Driven, Method
from robustcvx.estimators.minimize.auto import auto
from robustcvx.estimators.minimize.descent import by_engine, robust_descent
from robustcvx.estimators.minimize.given import GivenGradients
from robustcvx.estimators.minimize.losses import HingeLoss, LogisticLoss, MarginLoss
from robustcvx.estimators.minimize.margins import MarginObjective
from robustcvx.estimators.minimize.problem import MinimizeProblem, Objective
from robustcvx.estimators.minimize.result import LinearMinimum, Minimum, minimum
from robustcvx.estimators.minimize.sever import SCORES, trimming


def undefended(problem: MinimizeProblem) -> Minimum:
    """The minimiser of the plain sum of the losses. One sample can move it anywhere."""
    weights = np.ones(problem.objective.n)
    fit = problem.objective.fit(weights)
    return minimum(problem.objective.restore(fit.x), weights, fit.is_converged)


_DRIVEN = Driven(by_engine, auto)
# A method takes a MinimizeProblem, and its own options as keyword-only parameters.
MINIMIZE_METHODS: dict[str, Callable[..., Minimum]] = {
    **_DRIVEN.methods(),
    "gradient_descent": robust_descent,
    **{name: trimming(score) for name, score in SCORES.items()},
    "undefended": undefended,
}
CLASSIFICATION_METHODS = MINIMIZE_METHODS
LOSSES: dict[str, type[LogisticLoss | HingeLoss]] = {"logistic": LogisticLoss, "hinge": HingeLoss}


def robust_minimize(
    gradients: Callable[[Array], Any],
    x0: ArrayLike,
    eps: float,
    *,
    method: Method = "auto",
    rng: Seed = 0,
    **options: Any,
) -> Estimate:
    """Minimise the inliers' mean loss when up to an `eps` share of the losses may be anything.

    Args:
        gradients: A function from a point to each sample's gradient (a subgradient at a kink), one
            row a sample, dense or SciPy sparse. `LogisticLoss` and `HingeLoss` are built in.
        x0: The point to start from, of any shape. It picks the basin if the loss isn't convex.
        eps: An upper bound on the corrupted share, below 0.5.
        method: A name in `MINIMIZE_METHODS`, or a driver of your own.
        rng: A seed or a generator. The default makes calls repeatable; None draws a fresh seed.
        **options: The method's own options, which its docstring lists.

    Returns:
        An `Estimate` whose value is shaped like x0, with one weight a sample. Its status is
        "round_limit" if the method did not converge, and otherwise "uncertified".

    Raises:
        InputError: The gradients, the start or an option is invalid.

    Example:
        >>> import numpy as np
        >>> X = np.random.default_rng(0).standard_normal((2000, 5))
        >>> X[:200] += 10
        >>> result = robust_minimize(lambda x: x - X, np.ones(5), 0.1)
        >>> bool(np.linalg.norm(result.value) < 0.15)
        True
    """
    estimator = _DRIVEN.chosen(MINIMIZE_METHODS, method, options)
    eps, rng = as_eps(eps), as_generator(rng)
    return estimator(MinimizeProblem(_objective(gradients, x0), eps, rng), **options)


def robust_classification(
    X: Any,
    y: ArrayLike,
    eps: float,
    *,
    loss: str = "logistic",
    ridge: float | None = None,
    fit_intercept: bool = True,
    method: Method = "auto",
    rng: Seed = 0,
    **options: Any,
) -> LinearEstimate:
    """Fit a linear classifier when up to an `eps` share of the rows and labels may be anything.

    It is `robust_minimize` on Σ lossᵢ + (ridge/2)‖w‖², and takes the same methods.

    Args:
        X: One row a sample, dense or sparse, shape (n, d).
        y: Two classes. Predictions are positive for the one that sorts last.
        eps: An upper bound on the corrupted share, below 0.5.
        loss: "logistic" or "hinge".
        ridge: 1/C in scikit-learn's terms. The default does not depend on the columns' units.
        fit_intercept: Whether to fit an intercept, which is not penalised.

    Example:
        >>> import numpy as np
        >>> X = np.random.default_rng(0).standard_normal((2000, 5))
        >>> y = X[:, 0] > 0
        >>> X[:100], y[:100] = [8, 8, 0, 0, 0], False
        >>> model = robust_classification(X, y, 0.05)
        >>> bool(np.mean((model.predict(X[100:]) > 0) == y[100:]) > 0.98)
        True
    """
    require_known("loss", [loss], LOSSES)
    gradients = LOSSES[loss](X, y, ridge=ridge, fit_intercept=fit_intercept)
    found = robust_minimize(gradients, gradients.x0, eps, method=method, rng=rng, **options)
    w, b = (found.value[:-1], float(found.value[-1])) if fit_intercept else (found.value, 0.0)
    fields: dict[str, Any] = vars(found) | {"value": w, "intercept": b}
    return LinearMinimum(**fields)


def _objective(gradients: Callable[[Array], Any], x0: ArrayLike) -> Objective:
    if isinstance(gradients, MarginLoss):
        name = "x0 (the coefficients, then the intercept if there is one)"
        return MarginObjective(gradients, as_vector(x0, len(gradients.x0), name))
    if not callable(gradients):
        raise InputError(
            f"gradients must be a function from a point to one gradient a sample; "
            f"got {type(gradients).__name__}."
        )
    cells = np.asarray(x0, dtype=object)
    if cells.size == 0:
        raise InputError("x0 must have at least one entry.")
    return GivenGradients(
        gradients, as_vector(cells.ravel(), cells.size, "x0").reshape(cells.shape)
    )
