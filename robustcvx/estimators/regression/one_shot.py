"""Regression from one sum-of-squares program, with variables for each row."""

import numpy as np

from robustcvx.core.arrays import Array
from robustcvx.core.checks import as_positive
from robustcvx.core.errors import InfeasibleError, TooLargeError
from robustcvx.core.linear import LinearEstimate
from robustcvx.core.scaling import FAR, Frame
from robustcvx.core.univariate import count_at_least
from robustcvx.estimators.regression.problem import RegressionProblem
from robustcvx.relaxations.certifiable import TOLERANCE, certifiably_hypercontractive
from robustcvx.solvers import conic

MAX_SIDE = 410


def one_shot_sos(
    problem: RegressionProblem, *, constant: float = 4.5, solver: str = "SCS"
) -> LinearEstimate:
    """Least squares on the (1-eps)n rows of least loss among those that are hypercontractive.

    This is the program of Klivans, Kothari and Meka (2018), with the normal equations of Bakshi and
    Prasad (2021). Variables wᵢ ∈ {0, 1} choose the rows. Without `certifiably_hypercontractive` it
    would be least trimmed squares, which keeps a far cluster that a wrong plane fits. They use
    every monomial of a high degree. We use only 1, β, wᵢ and wᵢβ, and refit on the likeliest rows,
    so their bound of O(σ √eps) isn't proved for it.

    Args:
        constant: The most kurtosis that the chosen features may have in any direction.
        solver: Any installed cvxpy solver of SDPs.
    """
    constant, solver = as_positive(constant, "constant"), conic.solver_name(solver)
    (n, d), eps = problem.X.shape, problem.eps
    if (side := (n + 1) * (d + problem.fit_intercept + 1)) > MAX_SIDE:
        raise TooLargeError(
            f"one_shot_sos needs a matrix of side (rows + 1)(coefficients + 1) = {side:,}. The "
            f"limits are a side of {MAX_SIDE}, such as 100 rows with 3 coefficients."
        )
    design = problem.design
    frame = Frame.around(design.table, eps)
    near = design.near & (frame.distances <= FAR * frame.radius)
    size = min(count_at_least(1 - eps, n), int(near.sum()))
    probabilities = np.full(n, -np.inf)
    probabilities[near] = _probabilities(design.table[near], design.penalty, size, constant, solver)
    return problem.estimate(problem.fit(probabilities >= np.sort(probabilities)[-size]))


def _probabilities(table: Array, penalty: Array, size: int, constant: float, solver: str) -> Array:
    """Each row's pseudo-probability of being chosen. The variable zᵢ stands for wᵢβ."""
    import cvxpy as cp

    from robustcvx import sos

    X, y = table[:, :-1], table[:, -1]
    w, beta = sos.variables("w", len(X)), sos.variables("beta", X.shape[1])
    z = sos.variables("z", X.size).reshape(X.shape)
    residuals = w * y - (X * z).sum(axis=1)
    normal = (residuals @ X - penalty * beta) / size
    E = sos.PseudoExpectation(
        [*w, *z.ravel(), *beta],
        2,
        equalities=[*(w**2 - w), w.sum() - size, *(z.sum(axis=0) - size * beta), *normal],
    )
    products = [z - w[:, None] * beta, z - w[:, None] * z, z[:, :, None] * (z - beta)[:, None, :]]
    constraints = [E(zero.ravel()) == 0 for zero in products]
    constraints += E.constraints + certifiably_hypercontractive(E, w / size, X, constant)
    loss = cp.Minimize(E(residuals @ residuals + penalty @ beta**2) / size)
    if conic.solve(cp.Problem(loss, constraints), solver=solver, tol=TOLERANCE) != "solved":
        raise InfeasibleError(
            f"No {size} of the rows have a kurtosis of at most constant={constant:g} in every "
            f"direction. Raise constant or eps."
        )
    return np.asarray(E.value(w))
