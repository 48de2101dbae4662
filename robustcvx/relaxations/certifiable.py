"""Moment bounds with sum-of-squares proofs, as constraints on a pseudo-expectation of weights.

Kothari, Steinhardt and Steurer put the proof's coefficients among the program's variables.
We ask only that the bound's pseudo-expectation be a sum of squares in the direction u. That is
weaker and needs only degree 2 in the weights, and it suffices to bound the error along a fixed u.
"""

import math
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from robustcvx.core.checks import as_even_degree, as_positive, as_samples
from robustcvx.core.errors import InputError

if TYPE_CHECKING:
    import cvxpy as cp

    from robustcvx.sos import PseudoExpectation

TOLERANCE = 1e-3  # enough to tell which rows are chosen


def certifiably_subgaussian(
    E: "PseudoExpectation", weights: Any, X: ArrayLike, bound: Any, *, degree: int = 4
) -> "list[cp.Constraint]":
    """Σᵢⱼ wᵢwⱼ ⟨(xᵢ - xⱼ)/√2, u⟩ᵏ ≤ (k - 1)!! · bound · |u|ᵏ under E, for every u and k = `degree`.

    For N(μ, σ² I) the bound is σᵏ. Differences of rows spare us the unknown mean.

    Args:
        weights: One polynomial wᵢ in E's variables for each row of X. They should sum to 1.
        bound: A number, or an affine cvxpy expression to minimise.
    """
    from robustcvx import sos

    degree = as_even_degree(degree)
    u, projections = _projections(E, weights, X)
    moments = [np.sum(weights * projections**power) for power in range(degree + 1)]
    terms = [
        (-1) ** low * math.comb(degree, low) * (1 + (2 * low < degree)) * moments[low] * high
        for low, high in zip(range(degree // 2 + 1), moments[::-1], strict=False)
    ]
    gaussian = math.prod(range(1, degree, 2)) * (2 * u @ u) ** (degree // 2)
    return sos.SumOfSquares(gaussian * sos.constant(bound) - E.partial(sum(terms))).constraints


def certifiably_hypercontractive(
    E: "PseudoExpectation", weights: Any, X: ArrayLike, constant: float
) -> "list[cp.Constraint]":
    """Σ wᵢ ⟨xᵢ, u⟩⁴ ≤ constant · (Σ wᵢ ⟨xᵢ, u⟩²)² under E, for every u.

    For a centred Gaussian of any covariance the constant is 3. A sample needs more.

    Args:
        weights: One polynomial wᵢ in E's variables for each row of X. They should sum to 1.
    """
    from robustcvx import sos

    projections = _projections(E, weights, X)[1]
    second, fourth = (np.sum(weights * projections**power) for power in (2, 4))
    slack = as_positive(constant, "constant") * second**2 - fourth
    return sos.SumOfSquares(E.partial(slack)).constraints


def _projections(E: "PseudoExpectation", weights: Any, X: ArrayLike) -> tuple[Any, Any]:
    """A direction u in variables that E doesn't have, and ⟨xᵢ, u⟩ for each row."""
    from robustcvx import sos

    if not isinstance(E, sos.PseudoExpectation):
        raise InputError(f"E must be an sos.PseudoExpectation; got {type(E).__name__}.")
    rows = as_samples(X)
    if np.shape(weights) != (len(rows),):
        raise InputError(
            f"weights must have one polynomial for each of the {len(rows)} rows; got shape "
            f"{np.shape(weights)}."
        )
    known = set(E.names)
    if unknown := [name for w in weights for name in sos.constant(w).names if name not in known]:
        raise InputError(f"weights must be in the variables of E, and {unknown[0]} isn't one.")
    u = sos.variables("u" * (1 + max(map(len, E.names))), rows.shape[1])
    return u, rows @ u
