"""An identity in cvxpy: one vector of unknowns, one sparse equation and a cone for each block."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from robustcvx.core.arrays import Array, Indices, Mask
from robustcvx.core.errors import InputError
from robustcvx.solvers.cones import packing
from robustcvx.sos.bases import reduced_blocks
from robustcvx.sos.certificate import Certificate
from robustcvx.sos.checking import repair
from robustcvx.sos.identity import Block, Identity
from robustcvx.sos.polynomial import constant
from robustcvx.sos.sparsity import first_fitting
from robustcvx.sos.statement import Statement
from robustcvx.sos.terms import coefficient_vector

_MAX_SEPARATE_CONES = 50


class Program:
    """The unknowns of an identity, each Gram matrix by its upper triangle.

    Attributes:
        matrix: The sparse map from the unknowns to the coefficients.
        cells: For each block, the position of each of its entries among the unknowns.
        grams: The `cells` of the Gram matrices.
        diagonal: The unknowns that make every Gram matrix the identity.
    """

    def __init__(self, identity: Identity) -> None:
        from scipy import sparse

        self.identity, height = identity, len(identity.monomials)
        self.cells: list[Indices] = []
        triples: list[Any] = [(np.zeros(0), np.zeros(0, np.intp), np.zeros(0, np.intp))]
        start = 0
        for k, (block, entries) in enumerate(zip(identity.blocks, identity.entries, strict=True)):
            cells = start + (packing(block.side)[1] if block.squared else np.arange(block.side))
            if block.frame is None:
                triples.append((entries.values, entries.rows, entries.pick(cells)))
            else:
                dense = identity.dense_map(k, own := np.unique(entries.rows))
                rows, columns = np.nonzero(dense)
                triples.append((dense[rows, columns], own[rows], cells.ravel()[columns]))
            self.cells.append(cells)
            start = int(cells.max()) + 1
        values, rows, columns = map(np.concatenate, zip(*triples, strict=True))
        self.matrix = sparse.csr_array((values, (rows, columns)), (height, start))
        self.grams = [cells for cells in self.cells if cells.ndim == 2]
        self.diagonal = np.zeros(start)
        for cells in self.grams:
            self.diagonal[np.diag(cells)] = 1

    def adjoint(self) -> Any:
        """The sparse map from the moments to the entries of the moment and localising matrices."""
        # `matrix` counts an entry off the diagonal twice.
        counts = np.bincount(np.concatenate([cells.ravel() for cells in self.cells]))
        return self.matrix.T.multiply(1 / counts[:, None]).tocsr()

    def is_multiplier(self) -> Mask:
        """Which unknowns are coefficients of an equality's multiplier."""
        mask = np.ones(len(self.diagonal), bool)
        for cells in self.grams:
            mask[cells] = False
        return mask

    def cones(self, pick: Callable[[Indices], Any]) -> list[Any]:
        """That each matrix is ⪰ 0, where `pick` gives the cvxpy entries at some positions."""
        import cvxpy as cp

        by_side = defaultdict(list)
        for cells in self.grams:
            by_side[len(cells)].append(cells)
        scalars = np.array(by_side.pop(1, []), np.intp).ravel()
        # cvxpy's time for separate cones grows with the square of their number.
        batched = sum(map(len, by_side.values())) > _MAX_SEPARATE_CONES
        return [
            cp.PSD(cp.reshape(pick(cells.ravel()), cells.shape, order="C"))
            for same in by_side.values()
            for cells in ([np.array(same)] if batched else same)
        ] + ([pick(scalars) >= 0] if scalars.size else [])

    def unpack(self, vector: Array) -> list[Array]:
        """Each block's G or q."""
        return [vector[cells] for cells in self.cells]


class SumOfSquares:
    """The cvxpy constraints that say p = σ₀ + Σ σⱼgⱼ + Σ qₖhₖ with each σ a sum of squares.

    This is the book's equation 6.14, and proves p ≥ 0 wherever each gⱼ ≥ 0 and hₖ = 0. What a
    solver returns for it is as accurate as the solver; `minimize` gives bounds that are proved.

    Args:
        polynomial: p, whose coefficients may be affine in cvxpy variables. For a symmetric array P
            of them, p is yᵀPy with new variables y, which shows P ⪰ 0; `degree` doesn't count y.
        degree: The most that a summand may have. By default the least that is possible.
        inequalities: The gⱼ.
        equalities: The hₖ.
        psd: Symmetric arrays of polynomials, each a constraint M ⪰ 0.
        products: Whether products of the inequalities count as inequalities too, where the degree
            allows. By default they do as far as they keep the program small.
        sparsity: "dense", "correlative" or "term". With "auto", the program is sparse if that
            loses nothing or, with a warning, if the dense one would not fit in memory.

    Attributes:
        constraints: A list, for a `cvxpy.Problem`.
        sides: The sides of the Gram matrices, after the reductions.
        sparsity: The kind of program that was stated.
        may_be_weaker: Whether the dense program might accept more polynomials.
    """

    def __init__(
        self,
        polynomial: Any,
        degree: int | None = None,
        *,
        inequalities: Iterable[Any] = (),
        equalities: Iterable[Any] = (),
        psd: Iterable[Any] = (),
        products: bool | None = None,
        sparsity: str = "auto",
    ) -> None:
        statement = Statement.checked(polynomial, degree, inequalities, equalities, psd, products)
        statement, blocks = first_fitting(statement, sparsity, reduced_blocks)
        self.sparsity, self.may_be_weaker = statement.sparsity, statement.may_be_weaker
        # With no block at all, a zero constant still needs a variable to be solved for.
        blocks = blocks or [Block(constant(1), np.zeros((1, len(statement.names)), np.int16))]
        import cvxpy as cp

        identity = statement.identity(blocks)
        self._statement, self._program = statement, Program(identity)
        self._vector = cp.Variable(len(self._program.diagonal))
        terms, height = statement.target.terms, len(identity.monomials)
        equation = self._program.matrix @ self._vector == coefficient_vector(
            terms, identity.target_rows, height
        )
        self.constraints = [equation, *self._program.cones(lambda cells: self._vector[cells])]
        self.sides = [block.side for block in blocks if block.squared]

    def certificate(self) -> Certificate:
        """The solver's proof for the solved coefficients. On the cone's edge it may not verify."""
        if self._vector.value is None:
            raise InputError("These constraints have no solution yet. Solve the problem first.")
        old, blocks = self._statement, self._program.identity.blocks
        solved = replace(old, target=old.target.value)
        units = [np.ones(block.side) for block in blocks]
        fixed = repair(
            solved.identity(blocks), 0.0, self._program.unpack(self._vector.value), units
        )
        return solved.certificate(0.0, blocks, fixed.unknowns)
