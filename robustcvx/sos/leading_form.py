"""Facial reduction from the zeros of a polynomial's leading form, its terms of highest degree.

On every line in the direction of such a zero a, p has some lower degree k. If p - t = Σ fᵢ², each
fᵢ has degree at most k/2 on those lines, which is a linear condition on the basis. A solver can't
find this face when a is a multiple zero, as for the Goldstein-Price function.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from robustcvx.core.arrays import Array, Indices
from robustcvx.sos.faces import framed
from robustcvx.sos.identity import Block, total_side
from robustcvx.sos.monomials import Exponents, count_monomials, list_monomials, locate
from robustcvx.sos.statement import Statement

_MAX_MONOMIALS = 5_000
_ZERO = 1e-11
_LINEAR = 1e-4  # steps this short shrink fast near a simple zero


def face_from_zeros(
    statement: Statement, blocks: Sequence[Block], shifts: Indices
) -> list[Block] | None:
    """The blocks of an unconstrained statement on that face, or None if it is no smaller."""
    from scipy.linalg import null_space

    p, count = statement.target, len(statement.names)
    span = ([p.degree] * count, 0, p.degree)
    if statement.constrained or count < 2 or count_monomials(*span) > _MAX_MONOMIALS:
        return None
    table = list_monomials(*span)
    gradient, vector = _gradient(table), np.zeros(len(table))
    vector[locate(p.terms.over(statement.names), table)] = p.terms.values

    conditions: list[list[Array]] = [[np.zeros((1, block.side))] for block in blocks]
    for direction in _zeros(gradient, vector, table.sum(axis=1)):
        along = sum(a * partial for a, partial in zip(direction, gradient, strict=True))
        degree, derivative, size = 0, along @ vector, abs(along) @ np.abs(vector)
        while np.abs(derivative).max() > _ZERO * size.max():
            degree, derivative, size = degree + 1, along @ derivative, abs(along) @ size
        for block, found in zip(blocks, conditions, strict=True):
            image = (np.arange(len(table))[:, None] == locate(block.basis, table)).astype(float)
            for _ in range(degree // 2 + 1):
                image = along @ image
            found.append(image[image.any(axis=1)])

    face = []
    for block, found in zip(blocks, conditions, strict=True):
        rows = null_space(np.vstack(found), rcond=1e-8).T
        if len(rows):
            face.append(block if len(rows) == block.side else framed(block, rows, shifts))
    return face if total_side(face) < total_side(blocks) else None


def _gradient(table: Exponents) -> list[Any]:
    """The partial derivatives, as sparse maps on coefficients."""
    from scipy import sparse

    partials = []
    for k, step in enumerate(np.eye(table.shape[1], dtype=np.int16)):
        present = np.flatnonzero(table[:, k])
        cells = (locate(table[present] - step, table), present)
        partials.append(sparse.csr_array((table[present, k] * 1.0, cells), (len(table),) * 2))
    return partials


def _zeros(gradient: Sequence[Any], vector: Array, degrees: Indices) -> Iterator[Array]:
    """The leading form's unit zeros, each a simple zero of the lowest derivative to vanish."""
    from scipy import sparse

    degree, count = int(degrees.max()), len(gradient)
    form = vector[degrees == degree]
    layers = [  # the gradient of a form of each degree, the highest first
        sparse.vstack([part[degrees == k - 1][:, degrees == k] for part in gradient], format="csr")
        for k in range(degree, 1, -1)
    ]
    starts = np.random.default_rng(0).standard_normal((8 + 4 * count, count))
    for order in range(1, degree, 2):
        for direction in starts:
            length = np.inf
            for _ in range(40):
                direction = direction / np.linalg.norm(direction)
                derivative = form
                for stacked in layers[:order]:
                    previous, slopes = derivative, (stacked @ derivative).reshape(count, -1).T
                    derivative = slopes @ direction
                if np.abs(previous).max() < 1e-3 * np.abs(form).max():
                    break  # a zero of lower order
                across = slopes - np.outer(derivative, direction)
                step = np.linalg.lstsq(across, derivative, rcond=1e-10)[0] / order
                direction = direction - step
                length, earlier = np.abs(step).max(), length
                if earlier / 4 < length < _LINEAR:
                    break  # a multiple zero, which Newton's method finds to a few digits only
                if length < 1e-12:
                    if np.abs(derivative).max() <= _ZERO * np.abs(slopes).max():
                        yield np.where(np.abs(direction) < _ZERO, 0, direction)
                    break
