"""From a solver's approximate optimum to a bound that is proved.

At the optimum a Gram matrix is singular, so the solver's errors may leave it slightly indefinite,
and no correction of that matrix alone is sure to help. It is then mixed with a proof of a weaker
bound from inside the cone, by the least share that makes every matrix positive. That proof takes a
second solve only if the first passed none. A loose solve costs tightness, never validity.
"""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np

from robustcvx.core.arrays import Array
from robustcvx.core.errors import SolverError
from robustcvx.sos.checking import Verdict, is_proved, judge, own_units, repair
from robustcvx.sos.identity import Identity
from robustcvx.sos.program import Program
from robustcvx.sos.solving import Options, Point, interior_point

# How much weaker the inner proof is, in units of the objective, and how well it is solved for.
_DROPS = ((1e-2, 1e-7), (1.0, 1e-8), (1e3, 1e-6))
_INTERIOR = 1e-10  # an inner proof's least eigenvalue, relative to its diagonal
_MAX_ENTRY = 1e4  # past this, rounding error in a proof is no longer small next to the target
_NOISE = 1e-13


def rounded(
    program: Program, options: Options, optimum: Point, inner: Point | None
) -> Point | None:
    """A checked proof near the optimum, or None if the cone's interior isn't found."""
    identity = program.identity
    own = _projected(identity, optimum, list(map(own_units, optimum.unknowns)))
    if _least_eigenvalue(own) > 0 and is_proved(identity, *own):
        return own
    for point in _inner_points(program, options, optimum.bound, inner):
        point = _projected(identity, point, [np.ones(len(value)) for value in point.unknowns])
        if _least_eigenvalue(point) <= _INTERIOR:
            continue
        if is_proved(identity, *point):
            return _mixed(identity, optimum, point, Verdict.PROVED)
        modest = all(np.abs(value).max() <= _MAX_ENTRY for value in point.unknowns)
        if modest and judge(identity, *point) == Verdict.TO_ROUNDING:
            return _mixed(identity, optimum, point, Verdict.TO_ROUNDING)
    return None


def _inner_points(
    program: Program, options: Options, bound: float, known: Point | None
) -> Iterator[Point]:
    if known:
        yield known
    for drop, tol in _DROPS:
        with suppress(SolverError):
            yield interior_point(program, replace(options, tol=tol), bound, drop)


def _mixed(identity: Identity, optimum: Point, inner: Point, goal: Verdict) -> Point:
    from scipy.linalg import eigvalsh

    units = [own_units(v) if v.ndim == 2 else np.ones(len(v)) for v in inner.unknowns]
    outer = _projected(identity, optimum, units)
    pairs = list(zip(outer.unknowns, inner.unknowns, strict=True))
    deficit = max([0.0, *(-eigvalsh(a, b)[0] for a, b in pairs if a.ndim == 2)])
    margin, holds = (1e-12, is_proved) if goal == Verdict.PROVED else (1e-9, judge)
    while (share := 1.01 * deficit / (1 + deficit) + margin) < 1:
        bound = outer.bound + share * (inner.bound - outer.bound)
        mixed = _projected(identity, Point(bound, [a + share * (b - a) for a, b in pairs]), units)
        if _least_eigenvalue(mixed) > 0 and holds(identity, *mixed):
            return mixed
        margin *= 4
    return inner


def _projected(identity: Identity, point: Point, units: list[Array]) -> Point:
    unknowns = repair(identity, *point, units).unknowns
    unknowns = [v if v.ndim == 2 else np.where(np.abs(v) < _NOISE, 0, v) for v in unknowns]
    # Again in each entry's own units, so that small coefficients are matched as well.
    fixed = repair(identity, point.bound, unknowns, list(map(own_units, unknowns)))
    return Point(point.bound, fixed.unknowns)


def _least_eigenvalue(point: Point) -> float:
    """The least eigenvalue of the Gram matrices, each scaled to a unit diagonal."""
    grams = [value for value in point.unknowns if value.ndim == 2]
    if not all((np.diag(gram) > 0).all() and np.isfinite(gram).all() for gram in grams):
        return -math.inf
    scaled = (gram / own_units(gram) / own_units(gram)[:, None] for gram in grams)
    return min((float(np.linalg.eigvalsh(gram)[0]) for gram in scaled), default=1.0)
