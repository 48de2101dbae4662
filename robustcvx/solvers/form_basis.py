"""The monomials of one degree, scaled so that forms become quadratic forms in them."""

import itertools
import math
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from robustcvx.core.arrays import Array, Indices
from robustcvx.core.errors import TooLargeError
from robustcvx.core.moments import row_blocks, second_moment

MAX_SIDE = 2100  # 64 variables at degree 4, 22 at degree 6


class FormBasis:
    """z(v): the monomials of degree k in d variables, scaled so that z(u)·z(v) = (u·v)ᵏ.

    So |z(v)|² = |v|²ᵏ, and a symmetric G stands for the form z(v)ᵀ G z(v). A *moment matrix* is a
    combination of the z(v) z(v)ᵀ. The matrices orthogonal to those stand for the zero form.

    Attributes:
        factors: The variables of each monomial, in order, shape (side, k).
        scales: The root of each monomial's multinomial coefficient.
    """

    def __init__(self, d: int, k: int) -> None:
        self.d, self.k, self.side = d, k, math.comb(d + k - 1, k)
        if self.side > MAX_SIDE or d**k > 100 * MAX_SIDE or k > 10:
            raise TooLargeError(
                f"Degree {2 * k} in {d} variables is too large. The limits are degree 20, matrices "
                f"of side {MAX_SIDE:,} (64 variables at degree 4, 22 at degree 6), and tensors of "
                f"{100 * MAX_SIDE:,} entries. This needs side {self.side:,}, and {d}^{k} "
                f"entries. Lower the degree, or project the data first."
            )
        self.factors = np.array(list(itertools.combinations_with_replacement(range(d), k)))
        self.scales = np.sqrt(np.bincount(self._monomial_of_entry))

    def lift(self, rows: Array) -> Array:
        """z of each row, shape (n, side)."""
        lifted = rows[:, self.factors[:, 0]] * self.scales
        for variables in self.factors.T[1:]:
            lifted *= rows[:, variables]
        return np.asarray(lifted)

    def moment_matrix(self, rows: Array, weights: Array) -> Array:
        """Σ wᵢ z(xᵢ) z(xᵢ)ᵀ, which stands for Σ wᵢ (v·xᵢ)²ᵏ. It lifts a block of rows at a time."""
        total = np.zeros((self.side, self.side))
        for block in row_blocks(len(rows), self.side):
            total += second_moment(self.lift(rows[block]), weights[block])
        return total

    def tensors(self, vectors: Array) -> Array:
        """For each row g, the symmetric tensor T with T(v, …, v) = g·z(v). Shape (r, d, dᵏ⁻¹)."""
        return (vectors / self.scales)[:, self._monomial_of_entry].reshape(len(vectors), self.d, -1)

    def exponents(self, monomials: Indices) -> NDArray[np.uint8]:
        """`factors` or `products`, as the power of each variable."""
        powers = np.zeros((len(monomials), self.d), np.uint8)
        for variables in monomials.T:
            powers[np.arange(len(monomials)), variables] += 1
        return powers

    def coefficients(self, matrix: Array) -> Array:
        """The form's coefficient for each of `products`."""
        terms = (self.entry_scales * matrix).ravel()
        return np.bincount(self.product_of_entry.ravel(), terms).astype(float, copy=False)

    def moment_part(self, matrix: Array) -> Array:
        """The orthogonal projection onto moment matrices, which leaves the form unchanged."""
        moments = self.coefficients(matrix) / self._multinomials
        return np.asarray(self.entry_scales * moments[self.product_of_entry])

    def with_form_of(self, matrix: Array, zero_form: Array) -> Array:
        """matrix - N, with N first made an exact zero form, so that it can't change the form."""
        zero_form = (zero_form + zero_form.T) / 2
        return self.moment_part(matrix + zero_form) - zero_form

    @cached_property
    def sphere(self) -> Array:
        """The moment matrix of the uniform law on the unit sphere."""
        moments = self.moment_part(np.eye(self.side))
        return np.asarray(moments / np.trace(moments))

    @cached_property
    def sphere_floor(self) -> float:
        """Its least eigenvalue, which harmonic polynomials attain: k! / d(d+2)…(d+2k-2)."""
        return math.factorial(self.k) / math.prod(range(self.d, self.d + 2 * self.k, 2))

    @property
    def products(self) -> Indices:
        """The variables of each monomial of degree 2k, shape (terms, 2k)."""
        return self._pairing[0]

    @property
    def product_of_entry(self) -> Indices:
        """Which of `products` each pair of monomials makes, shape (side, side)."""
        return self._pairing[1]

    @cached_property
    def entry_scales(self) -> Array:
        """The product of each pair of scales."""
        return np.outer(self.scales, self.scales)

    @cached_property
    def _multinomials(self) -> Array:
        return self.coefficients(self.entry_scales)

    @cached_property
    def _monomial_of_entry(self) -> Indices:
        return _distinct(np.indices((self.d,) * self.k).reshape(self.k, -1).T, self.d)[1]

    @cached_property
    def _pairing(self) -> tuple[Indices, Indices]:
        first, second = np.broadcast_arrays(self.factors[:, None], self.factors[None])
        pairs = np.concatenate([first, second], axis=2, dtype=np.int16, casting="unsafe")
        products, which = _distinct(pairs.reshape(-1, 2 * self.k), self.d)
        return products, which.reshape(self.side, self.side)


@lru_cache(maxsize=2)
def form_basis(d: int, k: int) -> FormBasis:
    """A shared basis, since its index maps take longer to build than to use."""
    return FormBasis(d, k)


def _distinct(variables: NDArray[np.integer[Any]], d: int) -> tuple[Indices, Indices]:
    """The distinct multisets among the rows, in order, and which of them each row is."""
    ordered = np.sort(variables, axis=1)
    codes = ordered @ d ** np.arange(ordered.shape[1])[::-1]
    _, first, which = np.unique(codes, return_index=True, return_inverse=True)
    return ordered[first].astype(np.intp), which
