"""Checking an identity in floating point, with a bound on the check's own rounding error.

No identity between floats holds exactly. So the residual is moved into the unknowns, and the Gram
matrices must be positive by more than the error in doing so. Everything is measured against the
Gram matrices' diagonals, which makes the check independent of the variables' units.

That error grows with the unknowns, which a forger may choose, so it only ever counts against a
proof. One that lies within the error of being valid is decided in fractions.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from enum import IntEnum
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from robustcvx.core.arrays import Array, Indices
from robustcvx.core.errors import TooLargeError
from robustcvx.sos.exact import holds_exactly
from robustcvx.sos.identity import Identity
from robustcvx.sos.positivity import EPS, SAFE_EXPONENT, cholesky_error, exceeds

MAX_RESIDUAL = 1e-9  # relative to the terms that make up a coefficient
_MAX_DENSE_CELLS, _MAX_DENSE_STEPS = 60_000_000, 5e10
_QUICK_STEPS = 1_000_000  # a few seconds of arithmetic in fractions


class Verdict(IntEnum):
    """What a quick check can tell."""

    FAILS = 0
    TO_ROUNDING = 1  # proved, at least after a change in the claim's last digits
    PROVED = 2


class Repair(NamedTuple):
    """Unknowns that satisfy the identity, and how well."""

    unknowns: list[Array]
    residual: float  # before the repair, relative
    distances: list[float]  # each block's distance from an exact solution, in its own units
    verdict: Verdict


def judge(identity: Identity, bound: float | Fraction, unknowns: Sequence[Any]) -> Verdict:
    """Whether the unknowns prove target ≥ bound."""
    try:
        with np.errstate(all="ignore"):  # an overflow fails the comparisons
            verdict = _in_floats(identity, float(bound), [np.asarray(v, float) for v in unknowns])
    except TooLargeError:  # for dense least squares; elimination in fractions is sparse
        holds = holds_exactly(identity, bound, unknowns, rounded=True, steps=_QUICK_STEPS)
        return Verdict.TO_ROUNDING if holds else Verdict.FAILS
    if bound and abs(float(bound)) < 2.0**-SAFE_EXPONENT:
        verdict = min(verdict, Verdict.TO_ROUNDING)
    if verdict != Verdict.TO_ROUNDING:
        return verdict
    for rounded in (True, False):
        with suppress(TooLargeError):
            if holds_exactly(identity, bound, unknowns, rounded=rounded, steps=_QUICK_STEPS):
                return verdict
    return Verdict.FAILS


def _in_floats(identity: Identity, bound: float, unknowns: Sequence[Array]) -> Verdict:
    """PROVED or FAILS, or else TO_ROUNDING for a proof that floats can't decide."""
    units = [own_units(value) for value in unknowns]
    fixed = repair(identity, bound, unknowns, units)
    if not fixed.residual <= MAX_RESIDUAL:
        return Verdict.FAILS
    verdict = fixed.verdict
    if not _errors_are_bounded(identity, unknowns, units):
        verdict = min(verdict, Verdict.TO_ROUNDING)
    for value, unit, distance in zip(fixed.unknowns, units, fixed.distances, strict=True):
        if value.ndim == 2:
            verdict = min(verdict, _positivity(value, unit, distance))
    return verdict


def is_proved(identity: Identity, bound: float, unknowns: Sequence[Array]) -> bool:
    """Whether `judge` would say PROVED, which takes no arithmetic in fractions."""
    with np.errstate(all="ignore"):
        return _in_floats(identity, bound, unknowns) == Verdict.PROVED


def repair(
    identity: Identity, bound: float, unknowns: Sequence[Array], units: Sequence[Array]
) -> Repair:
    """The least change, in the given units, that makes the identity hold.

    The equations that no plain block reaches are coupled, and are solved first, by least squares.
    Each other equation's residual is then spread over the plain entries that make its monomial.
    """
    sizes, errors = _sizes(identity, bound, units)
    residual = identity.residual(bound, unknowns)
    relative = float(np.max(np.abs(residual) / np.where(sizes == 0, 1, sizes)))
    fixed, distances, verdict = list(unknowns), [0.0] * len(unknowns), Verdict.PROVED
    plain = [k for k, block in enumerate(identity.blocks) if block.plain]

    coupled = identity.coupled_rows()
    coupled = coupled[sizes[coupled] > 0]
    if not np.isfinite(sizes).all():
        return Repair(fixed, np.inf, distances, Verdict.FAILS)
    groups = list(_components(identity, coupled))
    if sum(len(rows) for rows, _ in groups) < len(coupled):
        verdict = Verdict.TO_ROUNDING
    least = []
    for rows, members in groups:
        scales = [cell_units(unknowns[k], units[k]).ravel() for k in members]
        system = np.hstack([identity.dense_map(k, rows) for k in members]) * np.concatenate(scales)
        system /= sizes[rows, None]
        if not np.isfinite(system).all():
            return Repair(fixed, np.inf, distances, Verdict.FAILS)
        step, _, rank, singular = np.linalg.lstsq(system, residual[rows] / sizes[rows], rcond=1e-11)
        if rank < len(rows) or np.abs(step).max() > 0.5:  # `sizes` holds for small steps only
            verdict = Verdict.TO_ROUNDING
        least.append(singular[rank - 1] if rank else np.inf)
        for k, scale in zip(members, scales, strict=True):
            fixed[k] = fixed[k] + (step[: scale.size] * scale).reshape(fixed[k].shape)
            fixed[k], step = fixed[k] / 2 + fixed[k].T / 2, step[scale.size :]
    residual = identity.residual(bound, fixed) if groups else residual
    for (rows, members), value in zip(groups, least, strict=True):
        leftover = np.linalg.norm((np.abs(residual[rows]) + errors[rows]) / sizes[rows])
        for k in members:
            distances[k] = 2 * float(leftover / value)
    if not max(distances, default=0) < 0.5:  # the system's own error could make it singular
        verdict = Verdict.TO_ROUNDING
    passed_on = max(distances, default=0) * sizes  # by that last correction, to the other rows
    if not (np.abs(residual[coupled]) <= errors[coupled]).all():
        verdict = Verdict.FAILS

    cells, capacity = {}, np.zeros_like(sizes)
    for k in plain:
        rows, left, right, counts = identity.entries[k]
        cells[k] = units[k][left] * units[k][right]
        capacity += identity.collect(rows, counts * cells[k])
    empty = capacity == 0
    empty[identity.coupled_rows()] = False
    if sizes[empty].any():  # only zero rows of a Gram matrix reach these monomials
        close = (np.abs(residual[empty]) <= errors[empty]).all()
        verdict = min(verdict, Verdict.TO_ROUNDING if close else Verdict.FAILS)
    capacity[capacity == 0] = np.inf
    for k in plain:
        rows, left, right, counts = identity.entries[k]
        fixed[k] = fixed[k].copy()
        fixed[k][left, right] += residual[rows] / capacity[rows] * cells[k]
        fixed[k][right, left] = fixed[k][left, right]
        shares = (errors[rows] + passed_on[rows]) / capacity[rows]
        distances[k] = float(np.sqrt(counts @ shares**2))
    return Repair(fixed, relative, distances, verdict)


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


def _errors_are_bounded(
    identity: Identity, unknowns: Sequence[Array], units: Sequence[Array]
) -> bool:
    """What `_sizes` assumes: no entry is large next to its diagonals, and no product underflows."""

    def smallest(values: Any) -> float:
        return float(np.log2(np.abs(values[values != 0]).min(initial=1)))

    lowest = smallest(identity.target.terms.values)
    for block, entries, value, unit in zip(
        identity.blocks, identity.entries, unknowns, units, strict=True
    ):
        if (np.abs(value) > 1.5 * cell_units(value, unit)).any():
            return False
        frame = 0 if block.frame is None else 2 * smallest(block.frame)
        lowest = min(lowest, smallest(entries.values) + value.ndim * smallest(unit) + frame)
    return lowest > -SAFE_EXPONENT


def _components(identity: Identity, coupled: Indices) -> Iterator[tuple[Indices, list[int]]]:
    """The coupled rows in connected components, each with its blocks."""
    is_coupled = np.zeros(len(identity.monomials), bool)
    is_coupled[coupled] = True
    reached = [entries.rows[is_coupled[entries.rows]] for entries in identity.entries]
    label = np.arange(len(is_coupled))
    for rows in filter(len, reached):
        label[np.isin(label, label[rows])] = label[rows[0]]
    groups: dict[int, list[int]] = {}
    for k, rows in enumerate(reached):
        if rows.size:
            groups.setdefault(label[rows[0]], []).append(k)
    for key, members in groups.items():
        rows, cells = np.flatnonzero(label == key), 0
        for k in members:
            block = identity.blocks[k]
            height = len(rows) + (0 if block.frame is None else len(reached[k]))
            cells += height * block.side ** (1 + block.squared)
        if cells > _MAX_DENSE_CELLS or cells * len(rows) > _MAX_DENSE_STEPS:
            raise TooLargeError(
                f"This proof has {len(rows):,} coupled equations with {cells:,} cells, which is "
                "too many to solve in floats."
            )
        yield rows, members


def _positivity(gram: Array, unit: Array, distance: float) -> Verdict:
    growth = np.max(np.diag(gram)[unit > 0] / unit[unit > 0] ** 2, initial=1)  # from the repair
    margin = distance + growth * cholesky_error(len(gram))
    if exceeds(gram, unit, margin):
        return Verdict.PROVED
    return Verdict.TO_ROUNDING if exceeds(gram, unit, -min(margin, MAX_RESIDUAL)) else Verdict.FAILS
