"""Pseudo-expectations: as cvxpy variables, and as the numbers that a solver found."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from robustcvx.core.arrays import Array
from robustcvx.core.errors import InputError
from robustcvx.sos.bases import full_blocks
from robustcvx.sos.identity import Rules
from robustcvx.sos.monomials import Exponents, locate
from robustcvx.sos.polynomial import as_known, as_names, constant
from robustcvx.sos.program import Program
from robustcvx.sos.statement import Statement
from robustcvx.sos.terms import Names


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

        items = [p.terms for p in as_known(polynomials, "the argument of a pseudo-expectation")]
        if not items:
            raise InputError("A pseudo-expectation needs at least one polynomial.")
        columns = self._positions(np.concatenate([terms.over(self.names) for terms in items]))
        rows = np.repeat(np.arange(len(items)), [len(terms.values) for terms in items])
        weights = np.concatenate([terms.values for terms in items])
        shape = (len(items), len(self.monomials))
        flat = sparse.csr_array((weights, (rows, columns)), shape) @ self.values
        return flat.reshape(np.shape(polynomials), order="C") if np.ndim(polynomials) else flat[0]

    def of_monomials(self, exponents: Exponents) -> Any:
        """E of each row of exponents."""
        return self.values[self._positions(exponents)]

    def __repr__(self) -> str:
        return f"Moments(degree {self.degree} in {', '.join(self.names)})"

    def _positions(self, exponents: Exponents) -> Any:
        reduced = self.rules.reduce(exponents)
        positions = locate(reduced, self.monomials)
        if (positions < 0).any():
            raise InputError(
                f"This pseudo-expectation has degree {self.degree}, and the polynomial has degree "
                f"{reduced.sum(axis=1).max()}."
            )
        return positions


class PseudoExpectation:
    """A cvxpy variable that ranges over pseudo-expectations (book, equations 6.15 and 6.16).

    That is a linear map with E(1) = 1, E(f²) ≥ 0, E(f²g) ≥ 0 for each inequality g ≥ 0 and
    E(fh) = 0 for each equality h = 0, for all f that keep the degree within `degree`.

    Attributes:
        constraints: A list, for a `cvxpy.Problem`.
        basis: The monomials of degree up to degree / 2, a column for each of `variables`.
        moment_matrix: E of the products of `basis`, a cvxpy expression.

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
    ) -> None:
        names = as_names(variables)
        statement = Statement.checked(constant(0), degree, inequalities, equalities, names)
        blocks = full_blocks(statement)
        import cvxpy as cp
        from scipy import sparse

        identity = statement.identity(blocks)
        program, moments = Program(identity), cp.Variable(len(identity.monomials))
        # The adjoint of a proof's map, which counts an entry off the diagonal twice.
        counts = np.bincount(np.concatenate([cells.ravel() for cells in program.cells]))
        entries = (sparse.diags_array(1 / counts) @ program.matrix.T).tocsr()
        free = [cells for cells in program.cells if cells.ndim == 1]
        self.constraints = [moments[0] == 1, *program.cones(lambda cells: entries[cells] @ moments)]
        if free:
            self.constraints.append(entries[np.concatenate(free)] @ moments == 0)
        self.basis, square = blocks[0].basis, program.cells[0]
        self.moment_matrix = cp.reshape(entries[square.ravel()] @ moments, square.shape, order="C")
        self._map = Moments(names, statement.degree, identity.rules, identity.monomials, moments)

    def __call__(self, polynomials: Any) -> Any:
        """E of a polynomial, or of each in an array of them, as an affine cvxpy expression."""
        return self._map(polynomials)

    @property
    def value(self) -> Moments:
        """The pseudo-expectation that the last solve found."""
        values: Array | None = self._map.values.value
        if values is None:
            raise InputError("This pseudo-expectation has no value yet. Solve the problem first.")
        return replace(self._map, values=values.copy())
