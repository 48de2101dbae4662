"""The identity p = Σ g·zᵀGz + Σ h·q as a sparse linear map from its unknowns to coefficients."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from robustcvx.core.arrays import Array, Indices, Mask
from robustcvx.sos.monomials import Exponents, group, products, require_memory
from robustcvx.sos.polynomial import Polynomial
from robustcvx.sos.terms import Names
from robustcvx.sos.weights import Matrix, Product, Weight


class Rules(NamedTuple):
    """The variables with x² = x and those with x² = 1, whose powers are reduced away."""

    binary: Mask
    sign: Mask

    @classmethod
    def split(cls, names: Names, equalities: Sequence[Polynomial]) -> tuple[Self, list[Polynomial]]:
        """The rules among some equalities, and the other equalities."""
        rules, others = cls(np.zeros(len(names), bool), np.zeros(len(names), bool)), []
        for h in equalities:
            powers = h.terms.exponents.tolist()
            if powers in ([[1], [2]], [[0], [2]]) and h.terms.numbers.sum() == 0:
                column, kind = names.index(h.names[0]), 1 - powers[0][0]
                if not rules[1 - kind][column]:
                    rules[kind][column] = True
                    continue
            if h != 0:
                others.append(h)
        return rules, others

    @property
    def discrete(self) -> Mask:
        """The variables that have either rule."""
        return self.binary | self.sign

    def reduce(self, exponents: Exponents) -> Exponents:
        """The monomials that equal the given ones wherever the rules hold."""
        if self.binary.any():
            exponents = np.where(self.binary, np.minimum(exponents, 1), exponents)
        return np.where(self.sign, exponents & 1, exponents) if self.sign.any() else exponents


@dataclass(frozen=True, eq=False)
class Block:
    """One summand: weight · zᵀGz with G ⪰ 0 if `squared`, and weight · (q·z) otherwise.

    z is the monomials of `basis`, or the polynomials frame @ monomials if there is a frame.
    If the weight is a matrix M, monomial i stands in row rows[i] of it, and the product of
    monomials i and j has the weight M[rows[i], rows[j]]. The summand is then a sum of terms fᵀMf.
    """

    weight: Weight
    basis: Exponents
    squared: bool = True
    frame: Array | None = None
    rows: Indices | None = None

    @property
    def side(self) -> int:
        """The length of z."""
        return len(self.basis if self.frame is None else self.frame)

    @cached_property
    def plain(self) -> bool:
        """Whether each entry of G adds to one coefficient and no other."""
        return self.squared and self.frame is None and self.weight == 1

    def restricted(self, kept: Mask | Indices) -> Self:
        """The block on some of its monomials."""
        rows = None if self.rows is None else self.rows[kept]
        return replace(self, basis=self.basis[kept], rows=rows)

    def parts(self) -> Iterator[tuple[Polynomial | Product, Indices, Indices]]:
        """Each scalar weight, with the pairs left ≤ right of monomials that have it."""
        every = np.arange(len(self.basis))
        left, right = np.nonzero(every[:, None] <= every) if self.squared else (every, every)
        if not isinstance(self.weight, Matrix):
            yield self.weight, left, right
            return
        rows, height = np.asarray(self.rows), len(self.weight.entries)
        cells = rows[left] * height + rows[right]
        order = np.argsort(cells, kind="stable")
        for own in np.split(order, np.flatnonzero(np.diff(cells[order])) + 1):
            i, j = divmod(cells[own[0]], height)
            yield self.weight.entries[i][j], left[own], right[own]

    def exact_values(self) -> Any:
        """The values of the block's `Entries`, as fractions."""
        pieces = []
        for weight, left, right in self.parts():
            counts = np.where(left == right, 1, 2).astype(object)
            pieces.append(np.outer(weight.terms.fractions, counts).ravel())
        return np.concatenate(pieces)


def total_side(blocks: Iterable[Block]) -> int:
    """The sum of the Gram matrices' sides."""
    return sum(block.side for block in blocks if block.squared)


class Entries(NamedTuple):
    """A block's map: coefficient rows[k] gains values[k] · G[left[k], right[k]], left ≤ right."""

    rows: Indices
    left: Indices
    right: Indices
    values: Array

    def pick(self, unknown: Any) -> Any:
        """The entry of G, or of q, that each value multiplies."""
        return unknown[self.left, self.right] if unknown.ndim == 2 else unknown[self.left]


class Identity:
    """The monomials of an identity and each block's map to them. The first monomial is 1."""

    def __init__(
        self, names: Names, rules: Rules, target: Polynomial, blocks: Sequence[Block]
    ) -> None:
        self.names, self.rules, self.target, self.blocks = names, rules, target, list(blocks)
        tables, cells = [np.zeros((1, len(names)), np.int16), target.terms.over(names)], []
        for block in blocks:
            pieces, own_cells = [], []
            for weight, left, right in block.parts():
                own = block.basis[left]
                if block.squared:
                    own += block.basis[right]
                terms, copies = weight.terms, len(weight.terms.values)
                pieces.append(products(terms.over(names), own))
                values = np.outer(terms.values, np.where(left == right, 1, 2)).ravel()
                own_cells.append((np.tile(left, copies), np.tile(right, copies), values))
            tables.append(np.concatenate(pieces))
            cells.append(tuple(map(np.concatenate, zip(*own_cells, strict=True))))
        table = rules.reduce(np.concatenate(tables))
        firsts, ranks = group(table)
        _, self.target_rows, *rows = np.split(ranks, np.cumsum([len(t) for t in tables[:-1]]))
        self.monomials = table[firsts]
        self.entries = [Entries(r, *cell) for r, cell in zip(rows, cells, strict=True)]

    @property
    def coefficients(self) -> Array:
        """The target's coefficient of each monomial."""
        return self.collect(self.target_rows, self.target.terms.values)

    def collect(self, rows: Indices, values: Any) -> Array:
        """The values summed by monomial."""
        return np.bincount(rows, values, len(self.monomials)).astype(float)

    def residual(self, bound: float, unknowns: Sequence[Array]) -> Array:
        """The coefficients of target - bound - the blocks."""
        residual = self.coefficients
        residual[0] -= bound
        for block, entries, value in zip(self.blocks, self.entries, unknowns, strict=True):
            if block.frame is not None:
                value = block.frame.T @ value @ block.frame
            residual -= self.collect(entries.rows, entries.values * entries.pick(value))
        return residual

    def dense_map(self, index: int, rows: Indices) -> Array:
        """A block's map to the given rows, with a column for each entry of its flat unknown."""
        block, entries = self.blocks[index], self.entries[index]
        inside = np.isin(entries.rows, rows)
        row = np.searchsorted(rows, entries.rows[inside])
        left, right, values = entries.left[inside], entries.right[inside], entries.values[inside]
        cells = len(rows if block.frame is None else row) * block.side ** (1 + block.squared)
        require_memory(32 * cells, f"Rounding this proof would take {len(rows):,} dense equations")
        dense = np.zeros((len(rows), block.side, block.side if block.squared else 1))
        if not block.squared:
            np.add.at(dense[:, :, 0], (row, left), values)
        elif block.frame is None:
            np.add.at(dense, (row, left, right), values / 2)
            np.add.at(dense, (row, right, left), values / 2)
        else:
            frame = block.frame.T
            halves = (values / 2)[:, None] * frame[left]
            np.add.at(dense, row, halves[:, :, None] * frame[right][:, None, :])
            dense = dense + dense.transpose(0, 2, 1)
        return dense.reshape(len(rows), dense.shape[1] * dense.shape[2])

    def coupled_rows(self) -> Indices:
        """The monomials that no plain block has, whose coefficients can't be set one by one."""
        coupled = np.ones(len(self.monomials), bool)
        for block, entries in zip(self.blocks, self.entries, strict=True):
            if block.plain:
                coupled[entries.rows] = False
        return np.flatnonzero(coupled)
