"""What is to be proved, from which constraints and at which degree."""

import sys
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from typing import Any, Self

import numpy as np

from robustcvx.core.arrays import Indices
from robustcvx.core.checks import as_count
from robustcvx.core.errors import InputError, TooLargeError
from robustcvx.sos.certificate import Certificate
from robustcvx.sos.identity import Block, Identity, Rules
from robustcvx.sos.monomials import MAX_EXPONENT
from robustcvx.sos.polynomial import Polynomial, as_known, as_list, constant
from robustcvx.sos.terms import Names, all_names, positions
from robustcvx.sos.vectors import variables
from robustcvx.sos.weights import Matrix, Weight, as_square


class Sparsity(StrEnum):
    """Which monomials may share a square."""

    DENSE = "dense"
    CORRELATIVE = "correlative"  # those in one clique of variables
    TERM = "term"  # those that are also in one clique of monomials


@dataclass(frozen=True, eq=False)
class Statement:
    """target ≥ 0 wherever each inequality is ≥ 0 and each equality is 0, by a proof of `degree`.

    Unless the proof is dense, each of its summands has the variables of one of `cliques`.
    Each of `psd` is a constraint M ⪰ 0. To show P ⪰ 0, the target is yᵀPy; then `vector` has the
    columns of y, which the degree doesn't count.
    """

    names: Names
    target: Polynomial
    degree: int
    inequalities: tuple[Polynomial, ...]
    equalities: tuple[Polynomial, ...]
    psd: tuple[Matrix, ...] = ()
    products: bool | None = None
    vector: Indices = field(default_factory=lambda: np.arange(0))
    sparsity: Sparsity = Sparsity.DENSE
    cliques: tuple[Indices, ...] = ()
    few_monomials: bool = False  # with term sparsity, see `split_by_terms`

    @classmethod
    def checked(
        cls,
        target: Any,
        degree: int | None,
        inequalities: Iterable[Any],
        equalities: Iterable[Any],
        psd: Iterable[Any] = (),
        products: bool | None = None,
        names: Names | None = None,
    ) -> Self:
        """A statement from a user's arguments. The default degree is the least possible."""
        inequalities = as_list(inequalities)
        if any(isinstance(g, Iterable) and not isinstance(g, str) for g in inequalities):
            raise InputError(
                "`inequalities` takes a flat list of polynomials. For a matrix M that is positive "
                "semidefinite, pass psd=[M]; for entries that are each ≥ 0, pass np.ravel(M)."
            )
        if not isinstance(products, bool | np.bool_ | None):
            raise InputError(f"products must be True, False or None; got {products!r}.")
        gs = tuple(g for g in as_known(inequalities, "an inequality") if g != 0)
        hs = tuple(h for h in as_known(equalities, "an equality") if h != 0)
        matrices = [Matrix.checked(M, "each M of psd=[M, ...]") for M in as_list(psd)]
        ms = tuple(M for M in matrices if M.pattern != 0)
        constraints = (*gs, *hs, *(M.pattern for M in ms))
        target, vector = _as_scalar(target, constraints)
        everything = (target, *constraints)
        highest = max(target.degree - 2 * bool(vector), *(p.degree for p in constraints), 0)
        degree = max(highest + highest % 2, 2) if degree is None else as_count(degree, "degree")
        if degree > MAX_EXPONENT:
            raise TooLargeError(f"degree may be at most {MAX_EXPONENT:,}; got {degree:,}.")
        if degree % 2 or degree < highest:
            raise InputError(
                f"degree is that of the whole proof: it must be even, and at least {highest}, the "
                f"highest degree of the polynomials; got {degree}."
            )
        names = all_names([vector, *(p.names for p in everything)]) if names is None else names
        for p in everything:
            p.terms.over(names)  # refuses a variable that isn't listed
        columns = np.array([names.index(name) for name in vector], np.intp)
        largest_exponent = max((np.abs(np.frexp(g.terms.values)[1]).max() for g in gs), default=0)
        if products is None and largest_exponent * degree > 0.9 * sys.float_info.max_exp:
            products = False  # a certificate must hold their coefficients in floats
        products = None if products is None else bool(products)
        return cls(names, target, degree, gs, hs, ms, products, columns)

    @property
    def constraints(self) -> tuple[Polynomial, ...]:
        """The polynomials of all constraints, the equalities last."""
        return (*self.inequalities, *(M.pattern for M in self.psd), *self.equalities)

    @property
    def constrained(self) -> bool:
        """Whether there is any constraint."""
        return bool(self.constraints)

    @property
    def may_be_weaker(self) -> bool:
        """Whether a dense proof might show more.

        It can't if the cliques are disjoint and hold the constraints, or if the degree is 2: then
        the cliques' moments extend to all variables, as a product or by matrix completion.
        """
        if self.sparsity != Sparsity.CORRELATIVE:
            return self.sparsity == Sparsity.TERM
        if len(self.vector):
            return len(self.cliques) > 1
        owner = np.zeros(len(self.names), np.intp)
        for k, clique in enumerate(self.cliques):
            owner[clique] = k
        disjoint = sum(map(len, self.cliques)) == len(self.names) and all(
            len(set(owner[self.columns(p)])) <= 1 for p in self.constraints
        )
        return not (disjoint or (self.degree == 2 and all(p.degree == 2 for p in self.constraints)))

    @cached_property
    def rules(self) -> Rules:
        """The equalities x² = x and x² = 1."""
        return Rules.split(self.names, self.equalities)[0]

    def columns(self, p: Weight) -> Indices:
        """The position among `names` of each of a polynomial's variables."""
        return np.array([self._column[name] for name in p.names], np.intp)

    @cached_property
    def _column(self) -> Mapping[str, int]:
        return positions(self.names)

    def identity(self, blocks: Iterable[Block]) -> Identity:
        """The identity between the target and these blocks."""
        return Identity(self.names, self.rules, self.target, list(blocks))

    def certificate(self, bound: float, blocks: Iterable[Block], unknowns: Any) -> Certificate:
        """The claim target ≥ bound."""
        proof = (tuple(blocks), tuple(unknowns), self.inequalities, self.equalities)
        return Certificate(self.target, bound, self.names, *proof, self.psd)


def _as_scalar(target: Any, constraints: Iterable[Polynomial]) -> tuple[Polynomial, Names]:
    """A polynomial as it is; or yᵀPy for a matrix P, and the names of the new variables y."""
    if not isinstance(target, np.ndarray | list | tuple):
        return constant(target), ()
    table = np.frompyfunc(constant, 1, 1)(as_square(target, "the matrix"))
    if not any(p.terms.unknowns for p in table.flat):
        Matrix.checked(table, "the matrix")
    taken, stem = {name for p in (*table.flat, *constraints) for name in p.names}, "y"
    while any(name.startswith(f"{stem}[") for name in taken):
        stem += "'"
    y = variables(stem, len(table))
    return y @ table @ y, tuple(entry.names[0] for entry in y)
