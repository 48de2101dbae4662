"""A statement rescaled by powers of two, so that a solver sees coefficients of about 1."""

import math
import sys
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from typing import Any, Self

import numpy as np

from robustcvx.core.arrays import Indices
from robustcvx.core.errors import InputError
from robustcvx.sos.certificate import Certificate
from robustcvx.sos.polynomial import Polynomial
from robustcvx.sos.statement import Statement
from robustcvx.sos.weights import Matrix, Product

_CONSTRAINT_WEIGHT = 10  # constraints say more about the size of a point than the objective does


@dataclass(frozen=True)
class Units:
    """A statement with variable k in units of 2 ** shifts[k], and coefficients of about 1.

    Powers of two change no digit, so a proof in these units is one of the original statement.
    """

    original: Statement
    shifts: Indices

    @classmethod
    def balanced(cls, statement: Statement) -> Self:
        """The units in which each polynomial's coefficients are most alike."""
        from scipy import sparse
        from scipy.sparse.linalg import aslinearoperator, lsmr

        free = ~statement.rules.discrete
        tables, logs, owners = [], [], []
        for k, p in enumerate((statement.target, *statement.constraints)):
            # The objective's constant says nothing.
            counted = p.terms.exponents.any(axis=1) | (k > 0)
            table, columns = sparse.coo_array(p.terms.exponents[counted]), statement.columns(p)
            cells = (table.row, columns[table.col])
            shape = (table.shape[0], len(free))
            tables.append(sparse.csr_array((table.data * free[cells[1]] * 1.0, cells), shape))
            logs.append(np.log2(np.abs(p.terms.values[counted])))
            owners.append(np.full(shape[0], k))
        owner = np.concatenate(owners)
        if not (owner.size and free.any()):
            return cls(statement, np.zeros(len(free), np.intp))
        # Least squares on the logarithms, each less the mean of its own polynomial's.
        share = np.bincount(owner)[owner] ** -0.5
        root = aslinearoperator(sparse.csr_array((share, (np.arange(len(owner)), owner))))
        weights = aslinearoperator(sparse.diags_array(np.where(owner, _CONSTRAINT_WEIGHT, 1.0)))
        centred = weights - weights @ root @ root.T
        system = centred @ aslinearoperator(sparse.vstack(tables, format="csr"))
        wanted = -(centred @ np.concatenate(logs))
        shifts = lsmr(system, wanted, damp=1e-5, atol=1e-12, btol=1e-12, maxiter=500)[0]
        units = cls(statement, np.rint(shifts.round(6)).astype(np.intp))
        if units.target_shift < sys.float_info.min_exp:  # a proof would underflow on its way back
            return cls(statement, np.zeros(len(free), np.intp))
        # x² = 4 must not turn into the rule x² = 1, which the original's proof could not use.
        rules = units.scaled.rules
        is_new = free & rules.discrete
        return cls(statement, units.shifts - is_new) if is_new.any() else units

    @cached_property
    def scaled(self) -> Statement:
        """The statement in these units."""
        original = self.original
        return replace(
            original,
            target=self._scale(original.target, self.target_shift),
            inequalities=tuple(self._scale(g, self._shift(g)) for g in original.inequalities),
            equalities=tuple(self._scale(h, self._shift(h)) for h in original.equalities),
            psd=tuple(self._scale_matrix(M, self._shift(M.pattern)) for M in original.psd),
        )

    @cached_property
    def target_shift(self) -> int:
        """The target is in units of 2 ** target_shift."""
        shift = self._shift(self.original.target, constant=False)
        if shift >= sys.float_info.max_exp:
            raise InputError(
                f"The objective's values are about 2 ** {shift}, which is past the range of "
                "floats. Rescale it or its variables."
            )
        return shift

    def restored(self, proof: Certificate) -> Certificate:
        """A certificate in these units as one of the original statement."""
        original = self.original
        signed: dict[Any, Any] = dict(zip(proof.inequalities, original.inequalities, strict=True))
        signed |= zip(proof.psd, original.psd, strict=True)
        zero: dict[Any, Any] = dict(zip(proof.equalities, original.equalities, strict=True))
        blocks, unknowns = [], []
        for block, value in zip(proof.blocks, proof.unknowns, strict=True):
            weight: Any = block.weight
            shift, frame = self.target_shift, block.frame
            if isinstance(weight, Product):
                weight = Product(tuple(signed[g] for g in weight.factors))
                shift -= sum(map(self._shift, weight.factors))
            elif not (block.squared and weight == 1):
                weight = (signed if block.squared else zero)[weight]
                shift -= self._shift(weight.pattern if isinstance(weight, Matrix) else weight)
            own = block.basis @ self.shifts
            if frame is not None:
                frame, own = np.ldexp(frame, -own), np.zeros(len(frame), np.intp)
            blocks.append(replace(block, weight=weight, frame=frame))
            shifts = shift - (own + own[:, None] if block.squared else own)
            with np.errstate(over="ignore"):  # an overflow fails the check
                unknowns.append(np.ldexp(value, shifts))
        bound = math.ldexp(proof.bound, self.target_shift)
        return self.original.certificate(bound, blocks, unknowns)

    def _shift(self, p: Polynomial, constant: bool = True) -> int:
        """The binary exponent of the largest coefficient in these units."""
        sizes = np.frexp(p.terms.values)[1] - 1 + self._term_shifts(p)
        return int(max(sizes[p.terms.exponents.any(axis=1) | constant], default=0))

    def _scale(self, p: Polynomial, shift: int) -> Polynomial:
        shifts = self._term_shifts(p) - shift
        if p.terms.exact is None:
            return Polynomial(p.names, p.terms.exponents, np.ldexp(p.terms.values, shifts))
        factors = np.array([Fraction(2) ** k for k in shifts.tolist()], object)
        return Polynomial(p.names, p.terms.exponents, p.terms.exact * factors)

    def _scale_matrix(self, M: Matrix, shift: int) -> Matrix:
        return Matrix(tuple(tuple(self._scale(p, shift) for p in row) for row in M.entries))

    def _term_shifts(self, p: Polynomial) -> Any:
        return np.einsum("ij,j->i", p.terms.exponents, self.shifts[self.original.columns(p)])
