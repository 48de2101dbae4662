"""What is to be proved, from which constraints and at which degree; and the same in unit scale."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from robustcvx.core.arrays import Array, Indices
from robustcvx.core.checks import as_count
from robustcvx.core.errors import InputError, TooLargeError
from robustcvx.sos.certificate import Certificate
from robustcvx.sos.identity import Block, Identity, Rules
from robustcvx.sos.monomials import MAX_EXPONENT
from robustcvx.sos.polynomial import Polynomial, as_known
from robustcvx.sos.terms import Names, all_names

_CONSTRAINT_WEIGHT = 10  # constraints say more about the size of a point than the objective does


@dataclass(frozen=True)
class Statement:
    """target ≥ 0 wherever each inequality is ≥ 0 and each equality is 0, by a proof of `degree`."""

    names: Names
    target: Polynomial
    degree: int
    inequalities: tuple[Polynomial, ...]
    equalities: tuple[Polynomial, ...]

    @classmethod
    def checked(
        cls,
        target: Polynomial,
        degree: int | None,
        inequalities: Iterable[Any],
        equalities: Iterable[Any],
        names: Names | None = None,
    ) -> Self:
        """A statement from a user's arguments. The default degree is the least possible."""
        gs = tuple(g for g in as_known(inequalities, "an inequality") if g != 0)
        hs = tuple(h for h in as_known(equalities, "an equality") if h != 0)
        everything = (target, *gs, *hs)
        highest = max(p.degree for p in everything)
        degree = max(highest + highest % 2, 2) if degree is None else as_count(degree, "degree")
        if degree > MAX_EXPONENT:
            raise TooLargeError(f"degree may be at most {MAX_EXPONENT:,}; got {degree:,}.")
        if degree % 2 or degree < highest:
            raise InputError(
                f"degree is that of the whole proof: it must be even, and at least {highest}, the "
                f"highest degree of the polynomials; got {degree}."
            )
        names = all_names([p.names for p in everything]) if names is None else names
        for p in everything:
            p.terms.over(names)  # refuses a variable that isn't listed
        return cls(names, target, degree, gs, hs)

    @property
    def constrained(self) -> bool:
        """Whether there is any constraint."""
        return bool(self.inequalities or self.equalities)

    @property
    def rules(self) -> Rules:
        """The equalities x² = x and x² = 1."""
        return Rules.split(self.names, self.equalities)[0]

    def identity(self, blocks: Iterable[Block]) -> Identity:
        """The identity between the target and these blocks."""
        return Identity(self.names, self.rules, self.target, list(blocks))

    def certificate(self, bound: float, blocks: Iterable[Block], unknowns: Any) -> Certificate:
        """The claim target ≥ bound."""
        proof = (tuple(blocks), tuple(unknowns), self.inequalities, self.equalities)
        return Certificate(self.target, bound, self.names, *proof)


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
        rows, logs = [np.zeros((1, len(statement.names)))], [np.zeros(1)]
        for k, p in enumerate((statement.target, *statement.inequalities, *statement.equalities)):
            exponents, weight = p.terms.over(statement.names), _CONSTRAINT_WEIGHT if k else 1
            counted = exponents.any(axis=1) | (k > 0)  # the objective's constant says nothing
            if counted.any():
                sizes = np.log2(np.abs(p.terms.values[counted]))
                rows.append(weight * (exponents[counted] - exponents[counted].mean(axis=0)))
                logs.append(weight * (sizes.mean() - sizes))
        free = ~(statement.rules.binary | statement.rules.sign)
        shifts = np.linalg.lstsq(np.concatenate(rows) * free, np.concatenate(logs), rcond=1e-9)[0]
        return cls(statement, np.rint(shifts).astype(np.intp))

    @property
    def scaled(self) -> Statement:
        """The statement in these units."""
        return replace(
            self.original,
            target=self._scale(self.original.target, self.target_shift),
            inequalities=tuple(self._scale(g, self._shift(g)) for g in self.original.inequalities),
            equalities=tuple(self._scale(h, self._shift(h)) for h in self.original.equalities),
        )

    @property
    def target_shift(self) -> int:
        """The target is in units of 2 ** target_shift."""
        return self._shift(self.original.target, constant=False)

    def restored(self, proof: Certificate) -> Certificate:
        """A certificate in these units as one of the original statement."""
        given = (*self.original.inequalities, *self.original.equalities)
        scaled = (*proof.inequalities, *proof.equalities)
        count = len(proof.inequalities)
        blocks, unknowns = [], []
        for block, value in zip(proof.blocks, proof.unknowns, strict=True):
            weight, shift, frame = block.weight, self.target_shift, block.frame
            if not (block.squared and weight == 1):
                weight = given[scaled.index(weight, 0 if block.squared else count)]
                shift -= self._shift(weight)
            own = block.basis @ self.shifts
            if frame is not None:
                frame, own = np.ldexp(frame, -own), np.zeros(len(frame), np.intp)
            blocks.append(replace(block, weight=weight, frame=frame))
            unknowns.append(np.ldexp(value, shift - (own + own[:, None] if block.squared else own)))
        bound = math.ldexp(proof.bound, self.target_shift)
        return self.original.certificate(bound, blocks, unknowns)

    def _shift(self, p: Polynomial, constant: bool = True) -> int:
        exponents = p.terms.over(self.original.names)
        sizes = np.frexp(p.terms.values)[1] - 1 + exponents @ self.shifts
        return int(max(sizes[exponents.any(axis=1) | constant], default=0))

    def _scale(self, p: Polynomial, shift: int) -> Polynomial:
        exponents = p.terms.over(self.original.names)
        values: Array = np.ldexp(p.terms.values, exponents @ self.shifts - shift)
        return Polynomial(self.original.names, exponents, values)
