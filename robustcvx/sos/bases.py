"""The monomials of each block of a proof, and reductions that lose no proof."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from robustcvx.core.arrays import Mask
from robustcvx.sos.identity import Block, Rules
from robustcvx.sos.monomials import list_monomials, require_memory
from robustcvx.sos.multipliers import Plan, coefficient_count, planned
from robustcvx.sos.polynomial import constant
from robustcvx.sos.statement import Sparsity, Statement
from robustcvx.sos.symmetry import split_by_signs
from robustcvx.sos.term_sparsity import split_by_terms
from robustcvx.sos.weights import Matrix

_BYTES_PER_COEFFICIENT = 1_400  # cvxpy's compilation and SCS's factors together
_BYTES_PER_PAIR = 50  # of monomials, in the search for term sparsity
_ADVICE = "Lower the degree or use fewer variables."


def full_blocks(statement: Statement) -> list[Block]:
    """Blocks for 1 and for each constraint, with every monomial that degree and sparsity allow."""
    return _listed(statement, planned(statement))


def planned_sides(statement: Statement) -> list[int]:
    """The sides of the Gram matrices before products, term sparsity or any reduction."""
    return [plan.side for plan in planned(replace(statement, products=False)) if plan.squared]


def reduced_blocks(statement: Statement, *, free_constant: bool = False) -> list[Block]:
    """The blocks for the statement; with `free_constant`, for the target less any number."""
    if statement.constrained or statement.cliques or len(statement.vector):
        blocks = full_blocks(statement)
    else:
        blocks = _listed(statement, _unconstrained_plans(statement, free_constant))
    return pruned(statement, split_by_signs(statement, blocks), free_constant=free_constant)


def pruned(statement: Statement, blocks: Sequence[Block], *, free_constant: bool) -> list[Block]:
    """Drop monomials whose diagonal entry must be zero, until there is none.

    Those are the entries that alone, or with others of their sign, make up a coefficient that the
    target lacks. Without constraints, what is left lies within half of the Newton polytope.
    """
    identity = statement.identity(blocks)
    if not blocks:
        return []
    starts = np.cumsum([0, *(len(block.basis) for block in blocks)])
    rows, left, right, values = map(np.concatenate, zip(*identity.entries, strict=True))
    owner = np.repeat(np.arange(len(blocks)), [len(entries.rows) for entries in identity.entries])
    diagonal = (left == right) & np.array([block.squared for block in blocks])[owner]
    left, right, kept = left + starts[owner], right + starts[owner], np.ones(starts[-1], bool)
    while True:
        above, below = np.zeros((2, len(identity.monomials)), bool)
        above[identity.target_rows] = below[identity.target_rows] = True
        above[0] = below[0] = above[0] or free_constant
        present = kept[left] & kept[right]
        above[rows[present & (~diagonal | (values > 0))]] = True
        below[rows[present & (~diagonal | (values < 0))]] = True
        vanishing = left[present & diagonal & ~(above & below)[rows]]
        if not vanishing.size:
            return _restricted(blocks, np.split(kept, starts[1:-1]))
        kept[vanishing] = False


def without_leading_monomials(statement: Statement, blocks: Sequence[Block]) -> list[Block]:
    """Drop from the squares each monomial that an equality rewrites as earlier ones."""
    monomials = np.concatenate(
        [np.zeros((0, len(statement.names)), np.int16), *(block.basis for block in blocks)]
    )
    kept = np.ones(len(monomials), bool)
    for h in Rules.split(statement.names, statement.equalities)[1]:
        exponents, columns = h.terms.exponents, statement.columns(h)
        leading = exponents[np.lexsort([*exponents.T, exponents.sum(axis=1)])[-1]]
        kept &= (monomials[:, columns] < leading).any(axis=1)
    parts = np.split(kept, np.cumsum([len(block.basis) for block in blocks])[:-1])
    pairs = zip(blocks, parts, strict=False)
    return _restricted(blocks, [part | (not block.squared) for block, part in pairs])


def _restricted(blocks: Sequence[Block], kept: Sequence[Mask]) -> list[Block]:
    pairs = zip(blocks, kept, strict=True)
    return [block.restricted(kept) for block, kept in pairs if kept.any()]


def _unconstrained_plans(statement: Statement, free_constant: bool) -> list[Plan]:
    """The squares have half the target's degrees, in all and in each variable."""
    exponents = statement.target.terms.over(statement.names)
    degrees = exponents.sum(axis=1)
    caps = tuple((exponents.max(axis=0, initial=0) // 2).tolist())
    highest = int(degrees.max(initial=0)) // 2
    if not free_constant:
        ranges = [((int(degrees.min(initial=2 * highest)) + 1) // 2, highest)]
    elif highest and (degrees[degrees > 0] == 2 * highest).all():  # a form plus a number
        ranges = [(0, 0), (highest, highest)]
    else:
        ranges = [(0, highest)]
    return [Plan(constant(1), np.arange(len(caps)), (caps, *own)) for own in ranges]


def _listed(statement: Statement, plans: Sequence[Plan]) -> list[Block]:
    sides, count = [plan.side for plan in plans], len(statement.names)
    if statement.sparsity == Sparsity.TERM:
        size = _BYTES_PER_PAIR * max(sides) ** 2 + 4 * count * sum(sides)
        require_memory(
            size, f"This program would start from a matrix of side {max(sides):,}", _ADVICE
        )
    else:
        _require_memory(plans, sides, count)
    blocks, listing = [], cache(list_monomials)
    for plan, side in zip(plans, sides, strict=True):
        if side:
            basis = np.zeros((side, count), np.int16)
            basis[:, plan.columns] = np.tile(listing(*plan.span), (plan.copies, 1))
            height = len(plan.weight.entries) if isinstance(plan.weight, Matrix) else 1
            if length := len(statement.vector):  # squares are linear in it, the rest quadratic
                own = listing((2,) * length, 2 - plan.squared, 2 - plan.squared)
                repeats = side // plan.copies
                basis[:, statement.vector] = np.tile(own, (height, 1)).repeat(repeats, 0)
            rows = np.arange(side) // (side // height) if isinstance(plan.weight, Matrix) else None
            blocks.append(Block(plan.weight, basis, plan.squared, rows=rows))
    if statement.sparsity == Sparsity.TERM:
        blocks = split_by_terms(statement, blocks)
        _require_memory(blocks, [block.side for block in blocks], count)
    return blocks


def _require_memory(blocks: Sequence[Plan | Block], sides: Sequence[int], count: int) -> None:
    coefficients = sum(
        coefficient_count(block.weight, side, block.squared)
        for block, side in zip(blocks, sides, strict=True)
    )
    require_memory(
        coefficients * (_BYTES_PER_COEFFICIENT + 6 * count),
        f"This program would have a matrix of side {max(sides):,}, {coefficients:,} coefficients",
        _ADVICE,
    )
