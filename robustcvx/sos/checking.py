"""Checking an identity in floating point, with a bound on the check's own rounding error.

No identity between floats holds exactly. So the residual is moved into the unknowns, and the Gram
matrices must be positive by more than the error in doing so. Everything is measured against the
Gram matrices' diagonals, which makes the check independent of the variables' units.
"""

from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from robustcvx.core.arrays import Array
from robustcvx.sos.identity import Identity

EPS = float(np.finfo(float).eps)
MAX_RESIDUAL = 1e-9  # relative to the terms that make up a coefficient


class Verdict(IntEnum):
    """What floating point can tell."""

    FAILS = 0
    TO_ROUNDING = 1  # singular, so that an error in the last digits could decide
    PROVED = 2


class Repair(NamedTuple):
    """Unknowns that satisfy the identity, and how well."""

    unknowns: list[Array]
    residual: float  # before the repair, relative
    doubts: list[float]  # each block's distance from an exact solution, in its own units
    verdict: Verdict


def judge(identity: Identity, bound: float, unknowns: Sequence[Array]) -> Verdict:
    """Whether the unknowns prove target ≥ bound."""
    units = [own_units(value) for value in unknowns]
    with np.errstate(all="ignore"):  # an overflow fails the comparisons
        fixed = repair(identity, bound, unknowns, units)
    if not fixed.residual <= MAX_RESIDUAL:
        return Verdict.FAILS
    verdict = fixed.verdict
    for value, unit, doubt in zip(fixed.unknowns, units, fixed.doubts, strict=True):
        if value.ndim == 2:
            verdict = min(verdict, _positivity(value, unit, doubt))
    return verdict


def repair(
    identity: Identity, bound: float, unknowns: Sequence[Array], units: Sequence[Array]
) -> Repair:
    """The least change, in the given units, that makes the identity hold."""
    sizes, errors = _sizes(identity, bound, units)
    residual = identity.residual(bound, unknowns)
    relative = float(np.max(np.abs(residual) / np.where(sizes == 0, 1, sizes)))
    fixed, doubts, verdict = list(unknowns), [0.0] * len(unknowns), Verdict.PROVED
    plain = [k for k, block in enumerate(identity.blocks) if block.plain]
    others = [k for k, block in enumerate(identity.blocks) if not block.plain]

    hard = identity.hard_rows()
    hard = hard[sizes[hard] > 0]
    if hard.size and others and np.isfinite(sizes).all():
        scales = [cell_units(unknowns[k], units[k]).ravel() for k in others]
        system = np.hstack([identity.dense_map(k, hard) for k in others]) * np.concatenate(scales)
        system /= sizes[hard, None]
        step, _, rank, singular = np.linalg.lstsq(system, residual[hard] / sizes[hard], rcond=1e-11)
        for k, scale in zip(others, scales, strict=True):
            fixed[k] = fixed[k] + (step[: scale.size] * scale).reshape(fixed[k].shape)
            fixed[k], step = fixed[k] / 2 + fixed[k].T / 2, step[scale.size :]
        residual = identity.residual(bound, fixed)
        if rank < len(hard):
            verdict = Verdict.TO_ROUNDING
        leftover = np.linalg.norm((np.abs(residual) + errors)[hard] / sizes[hard])
        doubt = 2 * float(leftover / singular[rank - 1]) if rank else 0.0
        doubts = [0.0 if k in plain else doubt for k in range(len(fixed))]
        passed_on = doubt * sizes  # by that last correction, to the other rows
    else:
        verdict, passed_on = Verdict.TO_ROUNDING if hard.size else verdict, np.zeros_like(sizes)
    if not (np.abs(residual[hard]) <= errors[hard]).all():
        verdict = Verdict.FAILS

    cells = {
        k: units[k][identity.entries[k].left] * units[k][identity.entries[k].right] for k in plain
    }
    room = np.zeros_like(sizes)
    for k in plain:
        room += identity.collect(identity.entries[k].rows, identity.entries[k].values * cells[k])
    empty = room == 0
    empty[identity.hard_rows()] = False
    if sizes[empty].any():  # only zero rows of a Gram matrix reach these monomials
        close = (np.abs(residual[empty]) <= errors[empty]).all()
        verdict = min(verdict, Verdict.TO_ROUNDING if close else Verdict.FAILS)
    room[room == 0] = np.inf
    for k in plain:
        rows, left, right, counts = identity.entries[k]
        fixed[k] = fixed[k].copy()
        fixed[k][left, right] += (residual / room)[rows] * cells[k]
        fixed[k][right, left] = fixed[k][left, right]
        doubts[k] = float(np.sqrt(counts @ ((errors + passed_on) / room)[rows] ** 2))
    return Repair(fixed, relative, doubts, verdict)


def own_units(value: Array) -> Array:
    """The size that goes with each row of a Gram matrix, or each entry of a multiplier."""
    return np.sqrt(np.abs(np.diag(value))) if value.ndim == 2 else np.abs(value)


def cell_units(value: Array, unit: Array) -> Array:
    """The size that goes with each entry."""
    return np.outer(unit, unit) if value.ndim == 2 else unit


def _sizes(identity: Identity, bound: float, units: Sequence[Array]) -> tuple[Array, Array]:
    """For each coefficient, the most that its terms add up to, and the error in summing them."""
    sizes = identity.collect(identity.target_rows, np.abs(identity.target.terms.values))
    sizes[0] += abs(bound)
    operations = identity.collect(identity.target_rows, None) + 8
    for block, entries, unit in zip(identity.blocks, identity.entries, units, strict=True):
        if block.frame is not None:
            unit = unit @ np.abs(block.frame)
            operations += 2 * block.side
        cells = unit[entries.left] * (unit[entries.right] if block.squared else 1)
        sizes += identity.collect(entries.rows, np.abs(entries.values) * cells)
        operations += identity.collect(entries.rows, None)
    return sizes, 2 * EPS * operations * sizes


def _positivity(gram: Array, unit: Array, doubt: float) -> Verdict:
    used = unit > 0
    if gram[~used].any():
        return Verdict.FAILS
    scaled = gram[np.ix_(used, used)] / unit[used] / unit[used, None]
    # Cholesky's backward error is below (side + 1) · eps · trace.
    margin = doubt + (len(scaled) + 4) * EPS * len(scaled)
    for shift, verdict in (
        (margin, Verdict.PROVED),
        (-min(margin, MAX_RESIDUAL), Verdict.TO_ROUNDING),
    ):
        try:
            if np.isfinite(np.linalg.cholesky(scaled - shift * np.eye(len(scaled)))).all():
                return verdict
        except np.linalg.LinAlgError:
            continue
    return Verdict.FAILS
