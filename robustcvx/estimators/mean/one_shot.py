"""A mean from one sum-of-squares program, with a variable for each row."""

import math

import numpy as np

from robustcvx.core.arrays import Array
from robustcvx.core.capped_simplex import make_feasible
from robustcvx.core.checks import as_count
from robustcvx.core.errors import TooLargeError
from robustcvx.core.estimate import Estimate
from robustcvx.core.univariate import count_at_least
from robustcvx.estimators.engine.problem import MeanProblem
from robustcvx.estimators.engine.run import certify_weights, near_rows
from robustcvx.relaxations.certifiable import TOLERANCE, certifiably_subgaussian
from robustcvx.solvers import conic

MAX_ROWS, MAX_FEATURES = 200, 1200
MAX_DEGREE = 12  # higher powers span so many orders of magnitude that the solver stalls


def one_shot_sos(problem: MeanProblem, *, degree: int = 4, solver: str = "SCS") -> Estimate:
    """The pseudo-expected mean of the (1-eps)n rows whose moments are least (book 6.6.2).

    Variables wᵢ ∈ {0, 1} choose the rows, and the program minimises the bound with which they are
    `certifiably_subgaussian`. For inliers with moments of order k at most σᵏ, any such choice errs
    by O(σ eps^(1 - 1/k)), as Hopkins and Li show. They need a degree above k
    in w. We bound differences of rows, at degree 2, and add the products wᵢwⱼ ≥ 0 and
    wᵢ(1 - wⱼ) ≥ 0 that the proof then needs. The certificate is the spectral one of the weights.

    Args:
        degree: k, the order of the moments; even, and at most 12.
        solver: Any installed cvxpy solver of SDPs.
    """
    (n, d), solver = problem.X.shape, conic.solver_name(solver)
    if as_count(degree, "degree") > MAX_DEGREE:
        raise TooLargeError(f"one_shot_sos takes a degree of at most {MAX_DEGREE}; got {degree}.")
    features = n * math.comb(d + degree // 2 - 1, degree // 2)
    if n > MAX_ROWS or features > MAX_FEATURES:
        raise TooLargeError(
            f"one_shot_sos has a variable for each pair of rows. The limits are {MAX_ROWS} rows, "
            f"and {MAX_FEATURES:,} for the rows times the monomials of degree {degree // 2}; got "
            f"{n:,} and {features:,}. Use method='filter' with relaxation=Moments()."
        )
    frame, near = near_rows(problem)
    size = min(count_at_least(1 - problem.eps, n), int(near.sum()))
    chances = _chances(frame.standardized(problem.X[near]), size, degree, solver)
    chances[chances < 10 * TOLERANCE] = 0
    weights = np.zeros(n)
    weights[near] = make_feasible(chances / chances.sum(), 1 - size / len(chances), -chances)
    return certify_weights(problem, weights, problem.eps)


def _chances(rows: Array, size: int, degree: int, solver: str) -> Array:
    """Each row's pseudo-probability of being chosen."""
    import cvxpy as cp

    from robustcvx import sos

    w, bound = sos.variables("w", len(rows)), cp.Variable()
    E = sos.PseudoExpectation(w, 2, equalities=[*(w**2 - w), w.sum() - size])
    constraints = E.constraints + certifiably_subgaussian(E, w / size, rows, bound, degree=degree)
    if degree > 2:
        both = E(np.outer(w, w))
        constraints += [both >= 0, both <= E(w)[:, None]]
    conic.solve_feasible(cp.Problem(cp.Minimize(bound), constraints), solver=solver, tol=TOLERANCE)
    return np.asarray(E.value(w))
