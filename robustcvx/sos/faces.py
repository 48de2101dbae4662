"""Facial reduction: smaller bases for a target all of whose Gram matrices are singular.

Every square in a proof for 100(y - x²)² + (1 - x)² has y and x² only as y - x². Such a proof can't
be rounded in monomials, but it can in the basis 1, x, y - x². A wrong guess here proves nothing
wrong, since every proof is checked afterwards.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction

import numpy as np

from robustcvx.core.arrays import Array, Indices
from robustcvx.sos.identity import Block, Identity

_ZERO_EIGENVALUE = 1e-5
_MAX_REFINED_CELLS = 300_000
_NEAR = 1e-5


def numerical_face(
    identity: Identity, bound: float, interior: Sequence[Array], shifts: Indices
) -> list[Block]:
    """The blocks on the ranges of the most interior Gram matrices, or none if those are full."""
    spectra = {k: np.linalg.eigh(value) for k, value in enumerate(interior) if value.ndim == 2}
    levels = np.sort(np.concatenate([[1.0], *(values for values, _ in spectra.values())]))
    levels = np.maximum(levels, max(-levels[0], 1e-10))
    if levels[0] > _ZERO_EIGENVALUE:
        return []
    gaps = np.where(levels[:-1] <= _ZERO_EIGENVALUE, levels[1:] / levels[:-1], 0)
    cut = levels[np.argmax(gaps)]
    factors = list(interior)
    for k, (values, axes) in spectra.items():
        factors[k] = (axes[:, values > cut] * np.sqrt(values[values > cut])).T
    blocks = []
    factors, residual = _gauss_newton(identity, bound, factors)
    for block, factor in zip(identity.blocks, factors, strict=True):
        if len(factor) == block.side:
            blocks.append(block)
        elif len(factor):
            rows = _cleaned_range(factor, noise=max(100 * residual, 1e-13))
            blocks.append(
                framed(block, rows if block.frame is None else rows @ block.frame, shifts)
            )
    return blocks


def framed(block: Block, rows: Array, shifts: Indices) -> Block:
    """The block on the span of some polynomials, with whole coefficients where that is possible."""
    echelon, pivots = _echelon(rows)
    echelon[np.abs(echelon) < 1e-6] = 0
    used = np.flatnonzero(echelon.any(axis=0))
    if len(used) == len(rows):
        return replace(block.restricted(used), frame=None)
    own = block.basis @ shifts
    # Simple ratios are to be expected in the user's units, not in ours.
    frame = np.array(
        [
            np.ldexp(_as_integers(np.ldexp(row, own[k] - own)), own - own[k])
            for row, k in zip(echelon, pivots, strict=True)
        ]
    )
    frame = np.ldexp(frame, 1 - np.frexp(np.abs(frame).max(axis=1, keepdims=True))[1])
    return replace(block.restricted(used), frame=frame[:, used])


def _echelon(rows: Array) -> tuple[Array, Indices]:
    """Rows of the same span that are the identity in well-chosen columns, and those columns."""
    from scipy.linalg import qr

    pivots = np.sort(qr(rows, mode="r", pivoting=True)[1][: len(rows)])
    return np.linalg.lstsq(rows[:, pivots], rows)[0], pivots


def _cleaned_range(factor: Array, noise: float) -> Array:
    """The range of RᵀR, with each null vector taken from the least submatrix that has it.

    Where one round of facial reduction isn't enough, a null vector's entries that should be zero
    are about the square root of the solver's error.
    """
    from scipy.linalg import null_space

    gram, kernel = factor.T @ factor, _echelon(null_space(factor).T)[0]
    for vector in kernel:
        for cut in (1e-1, 1e-2, 1e-3, 1e-4):
            support = np.abs(vector) > cut
            values, axes = np.linalg.eigh(gram[np.ix_(support, support)])
            if values[0] <= noise:
                vector[~support], vector[support] = 0, axes[:, 0]
                break
    return np.asarray(null_space(kernel).T)


def _as_integers(row: Array) -> Array:
    """A multiple of the row in whole numbers, if its entries are near simple fractions."""
    for limit in (100, 10_000):
        fractions = [Fraction(entry).limit_denominator(limit) for entry in row]
        denominators = np.array([fraction.denominator for fraction in fractions])
        common = math.lcm(*denominators.tolist())
        # Any number is within 1/q² of some p/q, so only a far closer one means anything.
        allowed = np.minimum(_NEAR / denominators**2, _NEAR * np.abs(row))
        if common < 2**30 and (np.abs(np.array(fractions, float) - row) <= allowed).all():
            return np.array([fraction * common for fraction in fractions], float)
    return row


def _gauss_newton(
    identity: Identity, bound: float, factors: list[Array]
) -> tuple[list[Array], float]:
    """Gauss-Newton steps on each R of G = RᵀR, for more digits; and the residual left."""
    rows = np.arange(len(identity.monomials))
    if len(rows) * sum(factor.size for factor in factors) > _MAX_REFINED_CELLS:
        return factors, 1e-9
    maps = [identity.dense_map(k, rows) for k in range(len(factors))]
    best, least = factors, math.inf
    for _ in range(40):
        residual = identity.residual(bound, [R.T @ R if R.ndim == 2 else R for R in factors])
        size = float(np.linalg.norm(residual))
        if size < least:
            best, least = factors, size
        if not 1e-15 < size < 1:
            break
        slopes = [
            2 * (R @ A.reshape(len(rows), R.shape[1], -1)).reshape(len(rows), R.size)
            if R.ndim == 2
            else A
            for R, A in zip(factors, maps, strict=True)
        ]
        step = np.linalg.lstsq(np.hstack(slopes), residual, rcond=1e-9)[0]
        steps = np.split(step, np.cumsum([R.size for R in factors]))
        factors = [R + change.reshape(R.shape) for R, change in zip(factors, steps, strict=False)]
    return best, least
