"""Which monomials a proof needs. No reduction here changes what can be proved."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from robustcvx.core.arrays import Mask
from robustcvx.sos.identity import Block, Rules
from robustcvx.sos.monomials import (
    Exponents,
    count_monomials,
    group,
    list_monomials,
    require_memory,
)
from robustcvx.sos.polynomial import Polynomial, constant
from robustcvx.sos.statement import Statement

_BYTES_PER_COEFFICIENT = 800  # cvxpy's compilation and SCS's factors together

Plan = tuple[Polynomial, list[int], int, int, bool]  # weight, caps, lowest, highest, squared


def full_blocks(statement: Statement) -> list[Block]:
    """A block for 1 and for each constraint, with every monomial that the degree allows."""
    rules, others = Rules.split(statement.names, statement.equalities)
    degree = statement.degree
    caps = np.where(rules.binary | rules.sign, 1, degree).tolist()
    squares = (constant(1), *statement.inequalities)
    plans = [(g, caps, 0, (degree - g.degree) // 2, True) for g in squares]
    return _listed(plans + [(h, caps, 0, degree - h.degree, False) for h in others])


def reduced_blocks(statement: Statement, *, free_constant: bool) -> list[Block]:
    """The blocks for the statement; with `free_constant`, for the target less any number."""
    if statement.constrained:
        blocks = full_blocks(statement)
    else:
        blocks = _unconstrained_blocks(statement, free_constant)
    return pruned(statement, _split_by_signs(statement, blocks), free_constant=free_constant)


def pruned(statement: Statement, blocks: Sequence[Block], *, free_constant: bool) -> list[Block]:
    """Drop monomials whose diagonal entry must be zero, until there is none.

    Those are the entries that alone, or with others of their sign, make up a coefficient that the
    target lacks. Without constraints, what is left lies within half of the Newton polytope.
    """
    identity = statement.identity(blocks)
    kept = [np.ones(len(block.basis), bool) for block in blocks]
    while True:
        above, below = np.zeros((2, len(identity.monomials)), bool)
        above[identity.target_rows] = below[identity.target_rows] = True
        above[0] = below[0] = above[0] or free_constant
        diagonals = []
        for block, alive, (rows, left, right, values) in zip(
            blocks, kept, identity.entries, strict=True
        ):
            live, diagonal = alive[left] & alive[right], (left == right) & block.squared
            above[rows[live & (~diagonal | (values > 0))]] = True
            below[rows[live & (~diagonal | (values < 0))]] = True
            diagonals.append((rows[live & diagonal], left[live & diagonal]))
        doomed = [left[~(above & below)[rows]] for rows, left in diagonals]
        if not any(map(len, doomed)):
            return _restricted(blocks, kept)
        for alive, positions in zip(kept, doomed, strict=True):
            alive[positions] = False


def without_leading_monomials(statement: Statement, blocks: Sequence[Block]) -> list[Block]:
    """Drop from the squares each monomial that an equality rewrites as earlier ones."""
    kept = [np.ones(len(block.basis), bool) for block in blocks]
    for h in Rules.split(statement.names, statement.equalities)[1]:
        exponents = h.terms.over(statement.names)
        leading = exponents[np.lexsort([*exponents.T, exponents.sum(axis=1)])[-1]]
        for block, alive in zip(blocks, kept, strict=True):
            alive &= (block.basis < leading).any(axis=1) | (not block.squared)
    return _restricted(blocks, kept)


def _restricted(blocks: Sequence[Block], kept: Sequence[Mask]) -> list[Block]:
    pairs = zip(blocks, kept, strict=True)
    return [replace(block, basis=block.basis[alive]) for block, alive in pairs if alive.any()]


def _unconstrained_blocks(statement: Statement, free_constant: bool) -> list[Block]:
    """The squares have half the target's degrees, in all and in each variable."""
    exponents = statement.target.terms.over(statement.names)
    degrees = exponents.sum(axis=1)
    caps = (exponents.max(axis=0, initial=0) // 2).tolist()
    highest = int(degrees.max(initial=0)) // 2
    if not free_constant:
        return _listed(
            [(constant(1), caps, (int(degrees.min(initial=2 * highest)) + 1) // 2, highest, True)]
        )
    if highest and (degrees[degrees > 0] == 2 * highest).all():  # a form plus a number
        return _listed([(constant(1), caps, k, k, True) for k in (0, highest)])
    return _listed([(constant(1), caps, 0, highest, True)])


def _listed(plans: Sequence[Plan]) -> list[Block]:
    sides = [count_monomials(*plan[1:4]) for plan in plans]
    coefficients = sum(
        len(weight.terms.values) * (side * (side + 1) // 2 if squared else side)
        for (weight, *_, squared), side in zip(plans, sides, strict=True)
    )
    require_memory(
        coefficients * (_BYTES_PER_COEFFICIENT + 6 * len(plans[0][1])),
        f"This program would have a matrix of side {max(sides):,}, {coefficients:,} coefficients",
        "Lower the degree or use fewer variables.",
    )
    return [
        Block(weight, list_monomials(caps, lowest, highest), squared)
        for (weight, caps, lowest, highest, squared), side in zip(plans, sides, strict=True)
        if side
    ]


def _split_by_signs(statement: Statement, blocks: Sequence[Block]) -> list[Block]:
    """Average the proof over the sign changes that leave every polynomial as it is."""
    polynomials = (statement.target, *statement.inequalities, *statement.equalities)
    support = np.concatenate([p.terms.over(statement.names) for p in polynomials]) & 1
    support, generators = support[group(support)[0]], []
    for column in range(support.shape[1]):  # elimination over the field of two elements
        if (odd := np.flatnonzero(support[:, column])).size:
            generators.append((column, support[odd[0]].copy()))
            support[odd] ^= generators[-1][1]

    split = []
    for block in blocks:
        parities: Exponents = block.basis & 1
        for column, generator in generators:
            parities[parities[:, column] == 1] ^= generator
        firsts, classes = group(parities)
        wanted = range(len(firsts)) if block.squared else [0]
        split += [replace(block, basis=block.basis[classes == k]) for k in wanted]
    return split
