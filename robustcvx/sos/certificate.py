"""A proof that a polynomial is at least some number, which stands without any solver."""

import math
import numbers
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from robustcvx.core.arrays import Array
from robustcvx.core.checks import as_symmetric
from robustcvx.core.errors import InputError
from robustcvx.sos import printing, storage
from robustcvx.sos.checking import Verdict, judge
from robustcvx.sos.exact import holds_exactly
from robustcvx.sos.identity import Block, Identity, Rules
from robustcvx.sos.monomials import MAX_EXPONENT, as_exponents
from robustcvx.sos.polynomial import Polynomial, as_known, as_names, constant
from robustcvx.sos.terms import Names, keeping_fractions
from robustcvx.sos.weights import Matrix, Product, Weight

_MAX_PRINTED_CELLS = 10_000


@dataclass(frozen=True, eq=False, repr=False)
class Certificate:
    """polynomial - bound = Σ g·zᵀGz + Σ h·q with each G ⪰ 0 (book, equation 6.14).

    Each g is 1, a product of `inequalities` or a matrix of `psd` (see `Block`), and each h is one
    of `equalities`, so the polynomial is at least `bound` wherever those hold. Multiples of x² - x
    and x² - 1 are left implicit.

    Attributes:
        names: The variables, one for each column of a block's basis.
        blocks: Each summand's g or h, and its z.
        unknowns: Each block's G or q.

    Example:
        >>> x = Polynomial(["x"], [[1]], [1])
        >>> proof = Certificate.from_gram(x**2 - 2 * x + 2, [[0], [1]], [[2, -1], [-1, 1]])
        >>> proof.verify(), proof.verify(exact=True)
        (True, True)
    """

    polynomial: Polynomial
    bound: float
    names: Names
    blocks: tuple[Block, ...]
    unknowns: tuple[Array, ...]
    inequalities: tuple[Polynomial, ...] = ()
    equalities: tuple[Polynomial, ...] = ()
    psd: tuple[Matrix, ...] = ()

    @classmethod
    def from_gram(
        cls,
        polynomial: Polynomial,
        basis: ArrayLike,
        gram: ArrayLike,
        *,
        variables: Iterable[Any] | None = None,
        bound: Any = 0.0,
    ) -> Self:
        """The claim polynomial - bound = zᵀ·gram·z, for the monomials z in the rows of `basis`.

        The columns of `basis` are `variables`, by default `polynomial.names`. To verify, the
        identity must hold to nine digits, and `gram` must be positive by more than what is left.
        Fractions in `gram` and `bound` are kept exactly.
        """
        (polynomial,) = as_known(constant(polynomial), "the polynomial")
        names = polynomial.names if variables is None else as_names(variables)
        block = Block(constant(1), as_exponents(basis, len(names)))
        matrix = keeping_fractions(gram, as_symmetric(gram, "gram"))
        matrix = (matrix + matrix.T) / 2 if matrix.dtype == object else matrix
        bound = bound[()] if isinstance(bound, np.ndarray) else bound  # as a cvxpy value is
        is_real: bool = isinstance(bound, numbers.Real)
        if not (is_real and abs(bound) <= sys.float_info.max):
            raise InputError(f"bound must be a number in the range of floats; got {bound!r:.60}.")
        if len(matrix) != block.side:
            raise InputError(f"gram has side {len(matrix)}, and basis has {block.side} monomials.")
        bound = bound if isinstance(bound, Fraction) else float(bound)
        return cls(polynomial, bound, names, (block,), (matrix,))

    def verify(self, *, exact: bool = False) -> bool:
        """Whether the proof holds for the claim as stored or, unless `exact`, to its last digits.

        Unless `exact`, each coefficient of polynomial - bound may be off by about 1e-12 of itself,
        or at most 1e-9 if there are thousands. Constraints are always taken as they are stored.

        Raises:
            TooLargeError: The check would take too much memory or, if `exact`, too many steps.
        """
        if not self._is_well_formed():
            return False
        with np.errstate(over="ignore"):  # an overflow fails the check
            claim = (self.identity(), self.bound, self.unknowns)
        return judge(*claim) != Verdict.FAILS and (not exact or holds_exactly(*claim))

    def identity(self) -> Identity:
        """The linear map from the unknowns to the coefficients."""
        rules = Rules.split(self.names, self.equalities)[0]
        return Identity(self.names, rules, self.polynomial, self.blocks)

    def squares(self) -> list[tuple[Polynomial, Polynomial]]:
        """Pairs (g, f), so that polynomial - bound is Σ g·f² wherever the equalities hold.

        A matrix constraint M gives pairs (fᵀMf, 1).
        """
        return [
            (f @ np.array(g.entries) @ f, constant(1))
            if isinstance(g, Matrix)
            else (math.prod(g.factors, start=constant(1)) if isinstance(g, Product) else g, f)
            for g, f in self._weighted_roots()
        ]

    def _weighted_roots(self) -> Iterator[tuple[Weight, Any]]:
        """Each square's weight and root, which for a matrix is an array of polynomials."""
        for block, gram in zip(self.blocks, self.unknowns, strict=True):
            if block.squared:
                for f in _roots(gram) if block.frame is None else _roots(gram) @ block.frame:
                    if isinstance(block.weight, Matrix):
                        parts = (f * (block.rows == k) for k in range(len(block.weight.entries)))
                        root = [Polynomial(self.names, block.basis, part) for part in parts]
                        yield block.weight, np.array(root)
                    else:
                        yield block.weight, Polynomial(self.names, block.basis, f)

    def text(self) -> str:
        """The identity as a sum of squares, to ten digits."""
        left, right, rules = self._written(printing.TEXT)
        return f"{left}\n  = " + "\n  + ".join(right) + (f"\n  modulo {rules}" if rules else "")

    def latex(self) -> str:
        """The identity as an `aligned` environment of amsmath."""
        left, right, rules = self._written(printing.LATEX)
        lines = [left, "= " + " \\\\\n&+ ".join(right)]
        if rules:
            lines.append(rf"\text{{modulo }} {rules}")
        return "\\begin{aligned}\n&" + " \\\\\n&".join(lines) + "\n\\end{aligned}"

    def save(self, path: str | PathLike[str]) -> None:
        """Write the certificate as JSON, with every digit."""
        storage.write(self, Path(path))

    @classmethod
    def load(cls, path: str | PathLike[str]) -> Self:
        """Read what `save` wrote. This checks the form; `verify` checks the proof.

        Raises:
            InputError: The file is not a certificate.
            TooLargeError: Checking it would take memory out of all proportion to its size.
        """
        return cls(**storage.read(Path(path)))

    def __str__(self) -> str:
        small = sum(value.size for value in self.unknowns) <= _MAX_PRINTED_CELLS
        return self.text() if small else repr(self)

    def __repr__(self) -> str:
        sides = [block.side for block in self.blocks if block.squared]
        return f"Certificate(bound={self.bound!r}, Gram sides={sides})"

    def _is_well_formed(self) -> bool:
        """Whether the fields, which anyone may set, are what the checks take them for."""
        entries = (p for M in self.psd for row in M.entries for p in row)
        polynomials = (self.polynomial, *self.inequalities, *self.equalities, *entries)
        weights: dict[bool, set[Any]] = {True: {1, *self.inequalities}, False: set(self.equalities)}
        given = {block.weight for block in self.blocks if isinstance(block.weight, Product)}
        weights[True] |= {g for g in given if weights[True].issuperset(g.factors)} | set(self.psd)
        return (
            _is_real(np.array([self.bound]))
            and len(self.blocks) == len(self.unknowns)
            and len(names := set(self.names)) == len(self.names)
            and all(names.issuperset(p.names) and not p.terms.unknowns for p in polynomials)
            and all(block.weight in weights[block.squared] for block in self.blocks)
            and all(map(self._fits, self.blocks, self.unknowns))
        )

    def _fits(self, block: Block, value: Array) -> bool:
        basis, frame, rows = block.basis, block.frame, np.asarray(block.rows)
        if isinstance(block.weight, Matrix) and not (
            rows.dtype == np.intp
            and rows.shape == basis.shape[:1]
            and rows.size
            and 0 <= rows.min() <= rows.max() < len(block.weight.entries)
        ):
            return False
        return (
            basis.dtype in (np.int16, np.int32, np.int64)
            and basis.shape[1:] == (len(self.names),)
            and 0 <= basis.min(initial=0) <= basis.max(initial=0) <= MAX_EXPONENT
            and (frame is None or (block.squared and frame.shape[1:] == (len(basis),)))
            and (frame is None or (frame.dtype != object and _is_real(frame)))
            and value.shape == (block.side,) * (1 + block.squared)
            and _is_real(value)
            and bool((value == value.T).all())
        )

    def _written(self, style: printing.Style) -> tuple[str, list[str], str]:
        def factor(p: Weight) -> str:
            if isinstance(p, Matrix):
                return printing.matrix([[entry.terms for entry in row] for row in p.entries], style)
            if isinstance(p, Product):
                return style.times.join(map(factor, p.factors))
            return style.brackets.format(printing.polynomial(p.terms, style))

        def square(g: Weight, f: Any) -> str:
            if isinstance(g, Matrix):
                across, down = [[p.terms for p in f]], [[p.terms] for p in f]
                sides = [printing.matrix(own, style) for own in (across, down)]
                return style.times.join([sides[0], factor(g), sides[1]])
            return ("" if g == 1 else factor(g) + style.times) + style.power.format(factor(f), 2)

        right = [square(g, f) for g, f in self._weighted_roots()]
        for block, q in zip(self.blocks, self.unknowns, strict=True):
            if not block.squared:
                multiplier = Polynomial(self.names, block.basis, q)
                right.append(factor(block.weight) + style.times + factor(multiplier))
        explicit = Rules.split(self.names, self.equalities)[1]
        rules = ", ".join(factor(h) for h in self.equalities if h not in explicit)
        size = printing.magnitude(self.bound, style)
        shift = f" {'-+'[bool(self.bound < 0)]} {size}" if self.bound else ""
        return factor(self.polynomial) + shift, right or ["0"], rules


def _is_real(values: Array) -> bool:
    """Whether the entries are real numbers within the range of floats."""
    if values.dtype == object:
        exact = all(isinstance(entry, Fraction) for entry in values.flat)
        return exact and bool((np.abs(values) <= sys.float_info.max).all())
    return values.dtype.kind in "iuf" and values.itemsize <= 8 and bool(np.isfinite(values).all())


def _roots(gram: Array) -> Array:
    """Rows R with RᵀR = gram, accurate in any units."""
    gram = gram.astype(float)
    unit = np.sqrt(np.abs(np.diag(gram)))
    unit[unit == 0] = 1
    values, axes = np.linalg.eigh(gram / unit / unit[:, None])
    kept = np.flatnonzero(values > 1e-15)[::-1]
    return np.asarray((axes[:, kept] * np.sqrt(values[kept])).T * unit)
