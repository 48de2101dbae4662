"""Polynomials, pseudo-expectations and sum-of-squares proofs (book 6.4.1 and 6.6.2).

The modules, from the bottom up:

    polynomial   arithmetic, on the arrays of `terms`
    identity     p - t = Σ g·zᵀGz + Σ h·q, as a linear map from each G and q to the coefficients
    certificate  a proof, with its checks in floats (`checking`) and in fractions (`exact`)
    statement    what is to be proved; `sparsity`, `multipliers` and `bases` choose its blocks
    program      the identity in cvxpy; `pseudo_expectation` is its dual
    lower_bound  `minimize`: `solving`, then `rounding`, on smaller `faces` if that fails
"""

from robustcvx.sos.certificate import Certificate
from robustcvx.sos.lower_bound import minimize
from robustcvx.sos.minimum import Minimum, Status
from robustcvx.sos.polynomial import Polynomial, constant
from robustcvx.sos.program import SumOfSquares
from robustcvx.sos.pseudo_expectation import Moments, PseudoExpectation
from robustcvx.sos.vectors import gradient, hessian, variables

__all__ = [
    "Certificate",
    "Minimum",
    "Moments",
    "Polynomial",
    "PseudoExpectation",
    "Status",
    "SumOfSquares",
    "constant",
    "gradient",
    "hessian",
    "minimize",
    "variables",
]
