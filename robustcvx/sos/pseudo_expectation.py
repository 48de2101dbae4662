"""Pseudo-expectations: as cvxpy variables, and as the numbers that a solver found."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from robustcvx.core.arrays import Array, Indices
from robustcvx.core.errors import InputError
from robustcvx.sos.bases import full_blocks
from robustcvx.sos.identity import Block, Rules
from robustcvx.sos.monomials import Exponents, group, locate, products
from robustcvx.sos.polynomial import Polynomial, as_known, as_names, constant
from robustcvx.sos.program import Program
from robustcvx.sos.sparsity import first_fitting
from robustcvx.sos.statement import Sparsity, Statement
from robustcvx.sos.terms import Names
from robustcvx.sos.weights import pattern_of


@dataclass(frozen=True, eq=False, repr=False)
class Moments:
    """A linear map E on polynomials up to `degree`, given by its `values` on `monomials`."""

    names: Names
    degree: int
    rules: Rules
    monomials: Exponents
    values: Any

    def __call__(self, polynomials: Any) -> Any:
        """E of a polynomial, or of each in an array of them."""
        from scipy import sparse

        if np.iterable(polynomials) and not isinstance(polynomials, np.ndarray):
            polynomials = list(polynomials)  # a generator has no shape
        items = [p.terms for p in as_known(polynomials, "the argument of a pseudo-expectation")]
        if not items:
            raise InputError("A pseudo-expectation needs at least one polynomial.")
        columns = self._positions(np.concatenate([terms.over(self.names) for terms in items]))
        rows = np.repeat(np.arange(len(items)), [len(terms.values) for terms in items])
        weights = np.concatenate([terms.values for terms in items])
        shape = (len(items), len(self.monomials))
        flat = sparse.csr_array((weights, (rows, columns)), shape) @ self.values
        return flat.reshape(np.shape(polynomials), order="C") if np.ndim(polynomials) else flat[0]

    def partial(self, polynomial: Any) -> Polynomial:
        """E over its own variables only. It leaves a polynomial in the others."""
        from scipy import sparse

        (p,) = as_known(constant(polynomial), "the argument of a pseudo-expectation")
        others = tuple(name for name in p.names if name not in self.names)
        own, rest = np.split(p.terms.over(self.names + others), [len(self.names)], axis=1)
        firsts, ranks = group(rest)
        shape = (len(firsts), len(self.monomials))
        weights = sparse.csr_array((p.terms.values, (ranks, self._positions(own))), shape)
        return Polynomial(others, rest[firsts], weights @ self.values)

    def of_monomials(self, exponents: Exponents) -> Any:
        """E of each row of exponents."""
        return self.values[self._positions(exponents)]

    def marginals(self, cliques: Sequence[Indices]) -> list[Self]:
        """The moments of each set of variables alone."""
        from scipy import sparse

        present = sparse.csc_array(self.monomials)
        counts = np.bincount(present.indices, minlength=len(self.monomials))
        parts = []
        for clique in cliques:
            held = [present.indices[present.indptr[k] : present.indptr[k + 1]] for k in clique]
            rows, inside = np.unique(np.concatenate(held), return_counts=True)
            rows = np.append(0, rows[inside == counts[rows]])  # the first monomial is 1
            names = tuple(self.names[k] for k in clique)
            rules = Rules(self.rules.binary[clique], self.rules.sign[clique])
            monomials = self.monomials[np.ix_(rows, clique)]
            parts.append(type(self)(names, self.degree, rules, monomials, self.values[rows]))
        return parts

    def __repr__(self) -> str:
        return f"Moments(degree {self.degree} in {', '.join(self.names)})"

    def _positions(self, exponents: Exponents) -> Any:
        reduced = self.rules.reduce(exponents)
        positions = locate(reduced, self.monomials)
        if (highest := reduced.sum(axis=1).max(initial=0)) > self.degree:
            raise InputError(
                f"This pseudo-expectation has degree {self.degree}, and the polynomial has degree "
                f"{highest}."
            )
        if (positions < 0).any():
            missing = Polynomial(self.names, reduced[positions < 0][:1], [1])
            raise InputError(
                f"This pseudo-expectation is sparse, and has no moment for {missing}. Pass "
                'sparsity="dense", or give `PseudoExpectation` the polynomial in `support`.'
            )
        return positions


class PseudoExpectation:
    """A cvxpy variable that ranges over pseudo-expectations (book, equations 6.15 and 6.16).

    That is a linear map with E(1) = 1, E(f²) ≥ 0, E(f²g) ≥ 0 for each inequality g ≥ 0 and
    E(fh) = 0 for each equality h = 0, for all f that keep the degree within `degree`.

    Args:
        variables: The variables.
        degree: The most that a polynomial may have; even.
        inequalities: The g.
        equalities: The h.
        psd: Symmetric arrays of polynomials, each a constraint M ⪰ 0.
        products: Whether products of the inequalities count as inequalities too, where the degree
            allows. By default they do as far as they keep the program small.
        support: The polynomials that E will be applied to. Without them it has every moment.
        sparsity: "dense", "correlative" or "term". With "auto", E keeps only some moments if that
            loses nothing on `support` or, with a warning, if they would not all fit in memory.

    Attributes:
        constraints: A list, for a `cvxpy.Problem`.
        names: The variables.
        bases: The monomials f of each condition E(f²) ≥ 0, a column for each of `variables`.
        sparsity: The kind of program that was stated.
        may_be_weaker: Whether E might take values on `support` that a dense one can't.

    Example:
        >>> import cvxpy as cp
        >>> from robustcvx import sos
        >>> x = sos.variables("x")
        >>> E = PseudoExpectation([x], degree=2, inequalities=[1 - x**2])
        >>> print(f"{cp.Problem(cp.Maximize(E(3 * x)), E.constraints).solve():.3f}")
        3.000
    """

    def __init__(
        self,
        variables: Iterable[Any],
        degree: int,
        *,
        inequalities: Iterable[Any] = (),
        equalities: Iterable[Any] = (),
        psd: Iterable[Any] = (),
        products: bool | None = None,
        support: Any = None,
        sparsity: str = "auto",
    ) -> None:
        pattern = pattern_of(as_known(() if support is None else support, "the support"))
        statement = Statement.checked(
            pattern, degree, inequalities, equalities, psd, products, as_names(variables)
        )
        if support is None and sparsity == "auto":
            sparsity = "dense"
        self._state(*first_fitting(statement, sparsity, full_blocks))

    @classmethod
    def dual_to(cls, statement: Statement) -> Self:
        """The one with a statement's constraints and sparsity."""
        dual = cls.__new__(cls)
        dual._state(statement, full_blocks(statement))
        return dual

    def _state(self, statement: Statement, blocks: list[Block]) -> None:
        import cvxpy as cp

        identity = statement.identity(blocks)
        program, moments = Program(identity), cp.Variable(len(identity.monomials))
        entries, is_zero = program.adjoint(), program.is_multiplier()
        self.constraints = [moments[0] == 1, *program.cones(lambda cells: entries[cells] @ moments)]
        if is_zero.any():
            self.constraints.append(entries[is_zero] @ moments == 0)
        self.names = statement.names
        self.sparsity, self.may_be_weaker = statement.sparsity, statement.may_be_weaker
        self.bases = [block.basis for block in blocks if block.plain]
        self._map = Moments(
            statement.names, statement.degree, identity.rules, identity.monomials, moments
        )

    @property
    def basis(self) -> Exponents:
        """The monomials of degree up to degree / 2."""
        if self.sparsity != Sparsity.DENSE:
            raise InputError(
                "A sparse pseudo-expectation has a moment matrix for each of its `bases`. For a "
                'single one, pass sparsity="dense".'
            )
        return self.bases[0]

    @cached_property
    def moment_matrix(self) -> Any:
        """E of the products of `basis`, a cvxpy expression."""
        flat = self._map.of_monomials(products(self.basis, self.basis))
        return flat.reshape((len(self.basis),) * 2, order="C")

    @property
    def trace(self) -> Any:
        """The sum of E(f²) over the monomials of `bases`, a cvxpy expression."""
        return self._map.of_monomials(2 * np.concatenate(self.bases)).sum()

    def __call__(self, polynomials: Any) -> Any:
        """E of a polynomial, or of each in an array of them, as an affine cvxpy expression."""
        return self._map(polynomials)

    def partial(self, polynomial: Any) -> Polynomial:
        """E over its own variables only: a polynomial in the others, with affine coefficients."""
        return self._map.partial(polynomial)

    @property
    def value(self) -> Moments:
        """The pseudo-expectation that the last solve found."""
        values: Array | None = self._map.values.value
        if values is None:
            raise InputError("This pseudo-expectation has no value yet. Solve the problem first.")
        return replace(self._map, values=values.copy())
