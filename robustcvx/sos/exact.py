"""Checking an identity in rational arithmetic. Every float counts as the fraction that it is."""

import math
from collections.abc import Sequence
from fractions import Fraction
from typing import Any

import numpy as np

from robustcvx.core.arrays import Array
from robustcvx.core.errors import TooLargeError
from robustcvx.sos.checking import cell_units, own_units
from robustcvx.sos.identity import Identity

MAX_SIDE = 120
MAX_COUPLED_CELLS = 400_000

_rational: Any = np.frompyfunc(Fraction, 1, 1)


def holds_exactly(identity: Identity, bound: float, unknowns: Sequence[Array]) -> bool:
    """Whether moving the exact residual into the unknowns leaves every Gram matrix ⪰ 0."""
    others = [k for k, block in enumerate(identity.blocks) if not block.plain]
    hard = identity.hard_rows()
    side = max((block.side for block in identity.blocks if block.squared), default=0)
    cells = len(hard) * sum(unknowns[k].size for k in others)
    if side > MAX_SIDE or cells > MAX_COUPLED_CELLS:
        raise TooLargeError(
            f"The exact check takes Gram matrices up to side {MAX_SIDE} and linear systems up to "
            f"{MAX_COUPLED_CELLS:,} cells; this has {side} and {cells:,}. Use verify()."
        )
    values = [_rational(value) for value in unknowns]
    residual = _residual(identity, bound, values)
    if residual[hard].any():
        if not others:
            return False
        system = np.hstack([identity.dense_map(k, hard, _rational) for k in others])
        sizes = np.concatenate(
            [cell_units(unknowns[k], own_units(unknowns[k])).ravel() for k in others]
        )
        # Pivoting in each entry's own units keeps the change small next to the entry.
        scale = _rational(np.ldexp(1.0, np.where(sizes > 0, np.frexp(sizes)[1], -500)))
        step = _solve(system * scale, residual[hard])
        if step is None:
            return False
        step = step * scale
        for k in others:
            change, step = step[: values[k].size].reshape(values[k].shape), step[values[k].size :]
            values[k] = values[k] + (change + change.T) / 2
        residual = _residual(identity, bound, values)
    _absorb(identity, residual, values)
    return not _residual(identity, bound, values).any() and all(
        _is_semidefinite(value) for value in values if value.ndim == 2
    )


def _residual(identity: Identity, bound: float, values: Sequence[Any]) -> Any:
    residual = _rational(np.zeros(len(identity.monomials)))
    np.add.at(residual, identity.target_rows, _rational(identity.target.terms.values))
    residual[0] -= Fraction(bound)
    for block, entries, value in zip(identity.blocks, identity.entries, values, strict=True):
        if block.frame is not None:
            value = _rational(block.frame).T @ value @ _rational(block.frame)
        picked = value[entries.left, entries.right] if block.squared else value[entries.left]
        np.subtract.at(residual, entries.rows, _rational(entries.values) * picked)
    return residual


def _absorb(identity: Identity, residual: Any, values: list[Any]) -> None:
    """Give each coefficient's residual to the plain entry with the largest diagonals."""
    best: dict[int, tuple[Fraction, int, int, int]] = {}
    for k, (block, entries) in enumerate(zip(identity.blocks, identity.entries, strict=True)):
        if block.plain:
            for row, i, j, _ in zip(*entries, strict=True):
                candidate = (values[k][i, i] * values[k][j, j], k, i, j)
                best[row] = max(best.get(row, candidate), candidate)
    for row, (_, k, i, j) in best.items():
        values[k][i, j] += residual[row] / 2
        values[k][j, i] += residual[row] / 2


def _solve(system: Any, right: Any) -> Any:
    """Some solution by Gauss-Jordan elimination, or None."""
    table, pivots = np.column_stack([system, right]), {}
    for row in range(len(table)):
        column = int(np.argmax(np.abs(table[row, :-1])))
        if table[row, column] == 0:
            if table[row, -1]:
                return None
            continue
        filled = np.flatnonzero(table[row])
        pivot = table[row, filled] / table[row, column]
        touched = np.flatnonzero(table[:, column])
        table[np.ix_(touched, filled)] -= np.outer(table[touched, column], pivot)
        table[row, filled], pivots[column] = pivot, row
    solution = _rational(np.zeros(system.shape[1]))
    solution[list(pivots)] = table[list(pivots.values()), -1]
    return solution


def _is_semidefinite(matrix: Any) -> bool:
    """Bareiss's elimination on integers. A zero pivot needs a zero row."""
    common = math.lcm(*(entry.denominator for entry in matrix.flat))
    rest, previous = np.frompyfunc(int, 1, 1)(matrix * common), 1
    while len(rest):
        pivot, row, rest = rest[0, 0], rest[0, 1:], rest[1:, 1:]
        if pivot < 0 or (pivot == 0 and row.any()):
            return False
        if pivot:
            i, j = np.triu_indices(len(rest))
            rest[i, j] = rest[j, i] = (pivot * rest[i, j] - row[i] * row[j]) // previous
            previous = pivot
    return True
