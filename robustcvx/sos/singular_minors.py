"""Facial reduction from 2 × 2 minors that the coefficients force to be singular.

Say that only diagonal entries make the terms Aa² and Bb² of the target, and only one entry makes
its term Cab. If C² = 4AB, that entry's 2 × 2 minor takes all of A and B, and is singular. So the
monomials a and b occur only as 2Aa + Cb, and in no other block. The last term of a chained
Rosenbrock function is like this.
"""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from robustcvx.core.arrays import Indices
from robustcvx.sos.bases import pruned
from robustcvx.sos.faces import framed
from robustcvx.sos.identity import Block, Identity
from robustcvx.sos.statement import Statement


def face_from_minors(
    statement: Statement, blocks: Sequence[Block], shifts: Indices
) -> list[Block] | None:
    """The blocks on that face, or None if there is no such minor."""
    identity = statement.identity(blocks)
    if not (minors := _singular_minors(identity)):
        return None
    taken = np.zeros(len(identity.monomials), bool)
    own: dict[int, list[int]] = defaultdict(list)
    partners = defaultdict(list)
    for k, a, b, ratio in minors:
        taken[_diagonal_rows(identity, k)[[a, b]]] = True
        own[k] += [a, b]
        partners[blocks[k].basis[a].tobytes()].append((blocks[k].basis[b].tobytes(), ratio))
    rest = []
    for k, (block, entries) in enumerate(zip(blocks, identity.entries, strict=True)):
        kept = np.ones(block.side, bool)
        kept[entries.left[taken[entries.rows]]], kept[own[k]] = False, True
        rest += [block.restricted(kept)] * bool(kept.any())

    face = pruned(statement, rest, free_constant=True)
    for k, block in enumerate(face):
        rows, position = np.eye(block.side), {m.tobytes(): i for i, m in enumerate(block.basis)}
        for monomial, i in position.items() if block.plain else ():
            for partner, ratio in partners.get(monomial, ()):
                if rows[i, i] and (j := position.get(partner)) is not None:
                    rows[i], rows[j] = rows[i] + ratio * rows[j], 0
        if not rows.diagonal().all():
            face[k] = framed(block, rows[rows.any(axis=1)], shifts)
    return face


def _singular_minors(identity: Identity) -> list[tuple[int, int, int, float]]:
    """For each one, the block, the positions of a and b in it, and C / 2A."""
    counts, is_diagonal = np.zeros(len(identity.monomials)), np.ones(len(identity.monomials), bool)
    counts[0], is_diagonal[0] = np.inf, False  # the constant is free
    for block, (rows, left, right, values) in zip(identity.blocks, identity.entries, strict=True):
        np.add.at(counts, rows, 1)
        is_diagonal[rows[(left != right) | (values < 0) | (not block.squared)]] = False
    minors, wanted = [], identity.coefficients
    for k, block in enumerate(identity.blocks):
        if block.plain:
            rows, left, right, _ = identity.entries[k]
            diagonal = _diagonal_rows(identity, k)
            most = np.where(is_diagonal[diagonal], wanted[diagonal], 0)
            alone = (counts[rows] == 1) & (left != right) & (most[left] > 0) & (most[right] > 0)
            singular = np.isclose(wanted[rows] ** 2, 4 * most[left] * most[right], 1e-14, 0)
            for e in np.flatnonzero(alone & singular):
                minors.append((k, left[e], right[e], wanted[rows[e]] / (2 * most[left[e]])))
    return minors


def _diagonal_rows(identity: Identity, index: int) -> Indices:
    rows, left, right, _ = identity.entries[index]
    return rows[np.flatnonzero(left == right)]
