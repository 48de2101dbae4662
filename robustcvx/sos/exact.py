"""Checking an identity in rational arithmetic. Every float counts as the fraction that it is.

The unknowns are first changed so that the identity holds exactly. How they are changed doesn't
matter to the answer's truth, which rests on the last step: the residual is computed afresh, and
each Gram matrix is tested.
"""

import itertools
import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np

from robustcvx.core.arrays import Mask
from robustcvx.core.errors import TooLargeError
from robustcvx.sos.identity import Identity
from robustcvx.sos.positivity import (
    EPS,
    as_integers,
    cholesky_error,
    is_clearly_positive,
    is_semidefinite,
)
from robustcvx.sos.terms import as_fractions

MAX_STEPS = 4_000_000

Cell = tuple[int, int, int]  # a block, and a row and a column of its unknown


@dataclass
class Budget:
    """The steps of arithmetic that are left. Fractions can grow without end, so each is counted."""

    steps: float

    def __call__(self, count: float, bits: int = 0) -> None:
        self.steps -= count * (1 + (bits / 500) ** 2)
        if self.steps < 0:
            raise TooLargeError(
                "This proof is too large to check in fractions: it has a large singular Gram "
                "matrix, or many coupled equations. The check in floats, verify(), may do."
            )


def rounding_error(terms: int) -> float:
    """The share of itself by which a coefficient may be off, in a claim of so many terms."""
    return min(64 * EPS * (terms + 64), 1e-9)


def holds_exactly(
    identity: Identity,
    bound: float | Fraction,
    unknowns: Sequence[Any],
    *,
    rounded: bool = False,
    steps: float = MAX_STEPS,
) -> bool:
    """Whether moving the exact residual into the unknowns leaves every Gram matrix ⪰ 0.

    With `rounded`, each coefficient of target - bound may first change by `rounding_error` of
    itself. That allowance depends on the claim alone, so no choice of unknowns can widen it.
    """
    spend = Budget(steps + 4 * sum(value.size for value in unknowns))
    values = [as_fractions(value) for value in unknowns]
    claim = as_fractions(np.zeros(len(identity.monomials)))
    np.add.at(claim, identity.target_rows, identity.target.terms.fractions)
    claim[:1] -= as_fractions(np.array([bound]))
    allowance = np.abs(claim) * Fraction(rounded * rounding_error(int(np.count_nonzero(claim))))
    for value in values:
        if rounded and value.ndim == 2 and not is_clearly_positive(value):
            value[np.diag_indices(len(value))] *= 1 + Fraction(4 * cholesky_error(len(value)))

    def residual() -> tuple[Any, Mask]:
        """What is left of the claim, and the monomials at which that must become zero."""
        left = claim - _coefficients(identity, values, spend)
        return left, 2 * np.abs(left) >= allowance

    left, strict = residual()
    coupled = identity.coupled_rows()
    coupled = coupled[strict[coupled]]
    if left[coupled].any():
        equations = _equations(identity, coupled, spend)
        for (k, i, j), step in _solve(equations, left, values, spend).items():
            if values[k].ndim == 2:
                values[k][i, j] = values[k][j, i] = values[k][i, j] + step
            else:
                values[k][i] += step
        left, strict = residual()
    if left[strict].any():
        _absorb(identity, np.where(strict, left, 0), values)
        left = residual()[0]
    return bool((np.abs(left) <= allowance).all()) and all(
        is_semidefinite(value, spend) for value in values if value.ndim == 2
    )


def _coefficients(identity: Identity, values: Sequence[Any], spend: Budget) -> Any:
    """The coefficients of the sum of the blocks."""
    sums = as_fractions(np.zeros(len(identity.monomials)))
    for block, entries, value in zip(identity.blocks, identity.entries, values, strict=True):
        spend(len(entries.rows))
        if block.frame is not None:
            frame, below = as_integers(as_fractions(block.frame), spend)
            gram, under = as_integers(value, spend)
            spend(frame.size * sum(frame.shape) / 50, (below * under).bit_length())
            value = frame.T @ gram @ frame * Fraction(1, below * under * below)
        terms = block.exact_values() * entries.pick(value)
        for row, term in zip(entries.rows.tolist(), terms, strict=True):
            sums[row] += term
            spend(0.1, sums[row].denominator.bit_length())
    return sums


def _absorb(identity: Identity, residual: Any, values: list[Any]) -> None:
    """Give each coefficient's residual to the plain entry with the largest diagonals."""
    best: dict[int, tuple[float, int, int, int]] = {}
    for k, (block, entries) in enumerate(zip(identity.blocks, identity.entries, strict=True)):
        if block.plain:
            sizes = list(map(_log, np.diag(values[k])))
            for row, i, j, _ in zip(*entries, strict=True):
                candidate = (sizes[i] + sizes[j], k, i, j)
                best[row] = max(best.get(row, candidate), candidate)
    for row, (_, k, i, j) in best.items():
        if residual[row]:
            values[k][i, j] += residual[row] / 2
            values[k][j, i] += residual[row] / 2


def _equations(identity: Identity, rows: Any, spend: Budget) -> dict[int, dict[Cell, Fraction]]:
    """For each of these monomials, what a unit of each cell of the unknowns adds to it."""
    equations: dict[int, dict[Cell, Fraction]] = {row: defaultdict(Fraction) for row in rows}
    wanted = np.isin(np.arange(len(identity.monomials)), rows)
    for k, (block, entries) in enumerate(zip(identity.blocks, identity.entries, strict=True)):
        if not (inside := wanted[entries.rows]).any():
            continue
        # For each monomial of the basis, the entries of z that have it, and its coefficient there.
        uses = (
            [[(i, 1)] for i in range(block.side)]
            if block.frame is None
            else [[(i, Fraction(f)) for i, f in enumerate(column) if f] for column in block.frame.T]
        )
        table = (entries.rows, entries.left, entries.right, block.exact_values())
        for row, left, right, weight in zip(*(column[inside] for column in table), strict=True):
            spend(2 * len(uses[left]) * len(uses[right]))
            for (i, f), (j, g) in itertools.product(uses[left], uses[right]):
                equations[row][k, min(i, j), max(i, j)] += weight * f * g
    return equations


def _solve(
    equations: dict[int, dict[Cell, Fraction]], right: Any, values: Sequence[Any], spend: Budget
) -> dict[Cell, Fraction]:
    """Sparse Gaussian elimination. An equation that contradicts the earlier ones is left out."""
    # Pivoting in each entry's own units keeps the change small next to the entry.
    diagonals = [np.diag(value) if value.ndim == 2 else value for value in values]
    units = [[max(_log(entry) / 2, -500) for entry in diagonal] for diagonal in diagonals]
    pivots: dict[Cell, tuple[int, dict[Cell, Fraction], Fraction]] = {}
    for row in sorted(equations, key=lambda row: len(equations[row])):
        equation, total = {c: a for c, a in equations[row].items() if a}, right[row]
        while known := [(pivots[cell][0], cell) for cell in equation if cell in pivots]:
            cell = min(known)[1]
            factor, (_, others, value) = equation.pop(cell), pivots[cell]
            total -= factor * value
            spend(1 + len(others) + len(equation) / 20, _bits(factor) + _bits(value))
            for other, share in others.items():
                if entry := equation.pop(other, 0) - factor * share:
                    equation[other] = entry
        if equation:
            cell = max(
                equation, key=lambda c: _log(equation[c]) + units[c[0]][c[1]] + units[c[0]][c[2]]
            )
            pivot = equation.pop(cell)
            pivots[cell] = len(pivots), {c: a / pivot for c, a in equation.items()}, total / pivot
    solution: dict[Cell, Fraction] = {}
    for cell, (_, others, value) in reversed(pivots.items()):
        solution[cell] = value - sum(a * solution[c] for c, a in others.items() if c in solution)
        spend(len(others), _bits(solution[cell]))
    return solution


def _log(value: Fraction) -> float:
    return math.log2(abs(value.numerator)) - math.log2(value.denominator) if value else -math.inf


def _bits(value: Fraction) -> int:
    return max(value.numerator.bit_length(), value.denominator.bit_length())
