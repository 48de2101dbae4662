"""The tests of higher moments that the differences of pairs must pass (book 6.3 and 6.4.3)."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from robustcvx.core.arrays import Array, Indices
from robustcvx.core.checks import as_even_degree
from robustcvx.core.errors import InputError, TooLargeError
from robustcvx.core.moments import row_blocks
from robustcvx.estimators.engine.methods import checked_relaxation
from robustcvx.estimators.lists.problem import ListProblem
from robustcvx.estimators.lists.quadratic_pairs import worst_quadratic
from robustcvx.relaxations import Moments, Relaxation, Spectral
from robustcvx.solvers.form_basis import form_basis

DEGREE = 4


@dataclass(frozen=True)
class PairTest:
    """A witness set, the features of a pair that it scores, and the score's degree in the pair."""

    relaxation: Relaxation
    features: Callable[[Array], Array]
    degree: int

    @property
    def is_quadratic(self) -> bool:
        """Whether it is the plain variance of quadratics, which `worst_quadratic` can find."""
        return self.degree == 4 and type(self.relaxation) is Spectral

    def oracle(self, X: Array, rng: np.random.Generator) -> Callable[[Indices, float], Array]:
        """From some pairs and a budget for their sum, to their scores under the worst witness.

        The pairs of rows are numbered as in `np.triu_indices`.
        """
        first, second = np.triu_indices(len(X), 1)
        if self.is_quadratic:
            return lambda kept, budget: worst_quadratic(X, first[kept], second[kept], budget, rng)
        features = self.features((X[first] - X[second]) / math.sqrt(2))

        def worst_scores(kept: Indices, budget: float) -> Array:
            pairs, m = features[kept], len(kept)
            cuts = self.relaxation.separate(pairs, np.full(m, 1 / m), budget / m).cuts
            # The copy frees the other witnesses' scores.
            return np.concatenate([cuts(pairs[b])[0].copy() for b in row_blocks(*pairs.shape)])

        return worst_scores

    def gaussian_value(self, n: int, d: int) -> float:
        """The set's value on N(0, I). Where no closed form is known, its threshold for n rows."""
        if self.is_quadratic:
            return 1.0
        width = self.features(np.zeros((1, d))).shape[1]
        if not self.relaxation.is_lifted:  # the features' second moment is I
            return self.relaxation.maximize(np.eye(width)).upper
        if isinstance(self.relaxation, Moments):
            return math.prod(range(1, self.degree, 2))
        return self.relaxation.threshold(n, width)


def variance_test(degree: int, relaxation: Relaxation | None) -> PairTest:
    """The score p(z)², for polynomials p with E p(G)² = 1. The set is of their coefficients."""
    witnesses = checked_relaxation(relaxation) or Spectral()
    if witnesses.is_lifted:
        raise InputError(
            f"The variance of polynomials lifts the pairs itself, and so does {witnesses!r}. Use "
            f"method='pair_sos' with that set, or sos=True for a mixture."
        )
    return PairTest(witnesses, partial(orthonormal_lift, k=as_even_degree(degree) // 2), degree)


def sos_test(degree: int, relaxation: Relaxation | None) -> PairTest:
    """The score Ẽ (v·z)^degree for pseudo-expectations Ẽ, or another set's score of z."""
    witnesses = checked_relaxation(relaxation) or Moments(degree)
    if witnesses.degree == 0:
        raise InputError(f"The pairs are compared with sigma, and {witnesses!r} ignores scale.")
    if degree not in (DEGREE, witnesses.degree):
        raise InputError(
            f"degree={degree} is for the default set, and {witnesses!r} has its own. Leave it "
            f"out, or give it to the relaxation."
        )
    return PairTest(witnesses, np.asarray, witnesses.degree)


def orthonormal_lift(rows: Array, k: int) -> Array:
    """The values of a basis of the polynomials of degree ≤ k that is orthonormal under N(0, I)."""
    basis = form_basis(rows.shape[1] + 1, k)
    powers = basis.exponents(basis.factors)[:, 1:].astype(np.intp)
    columns = np.argsort(-powers, axis=1)[:, :k]  # each monomial has at most k variables
    factors = np.take_along_axis(powers, columns, axis=1) * rows.shape[1] + columns
    norms = np.sqrt([math.factorial(power) for power in range(k + 1)])
    lifted = np.ones((len(rows), basis.side))
    for block in row_blocks(*lifted.shape):
        hermite = np.polynomial.hermite_e.hermevander(rows[block], k) / norms
        table = hermite.transpose(0, 2, 1).reshape(len(hermite), -1)
        for factor in factors.T:
            lifted[block] *= table.take(factor, axis=1)
    return lifted


def checked_side(problem: ListProblem, method: str, degree: int, limit: int) -> int:
    """The number of monomials that a test of this degree needs, if the method can run it."""
    d, k = problem.X.shape[1], as_even_degree(degree) // 2
    problem.required_sigma(method)
    if problem.assume == "bounded":
        raise InputError(f"method={method!r} tests Gaussian moments, so leave out assume.")
    if (side := math.comb(d + k, k)) > limit or k > 5:
        raise TooLargeError(
            f"method={method!r} at degree {degree} in {d} columns needs {side:,} monomials. The "
            f"limits are {limit:,} and degree 10. Project the data first, or use method='auto'."
        )
    return side
