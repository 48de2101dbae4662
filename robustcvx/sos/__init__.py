"""Polynomials, pseudo-expectations and sum-of-squares proofs (book 6.4.1 and 6.6.2)."""

from robustcvx.sos.certificate import Certificate
from robustcvx.sos.polynomial import Polynomial, constant, variables

__all__ = ["Certificate", "Polynomial", "constant", "variables"]
