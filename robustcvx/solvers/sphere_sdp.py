"""The structured solver for the sum-of-squares bound on a form's maximum over the unit sphere.

    max ⟨G, M⟩ over PSD moment matrices M of trace 1  =  min λmax(G - N) over zero forms N

A form is a homogeneous polynomial z(v)ᵀ G z(v), as in `FormBasis`. A zero form is a matrix that
stands for the polynomial 0.

ADMM alternates between the PSD matrices of trace 1 and the moment matrices, with Anderson
acceleration. Every iterate gives an N, and so an upper bound. Lower bounds come from local maxima
on the sphere, which are usually optimal, and from M mixed with the uniform law until it is PSD.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from robustcvx.core.arrays import Array
from robustcvx.solvers.admm import admm
from robustcvx.solvers.form_basis import FormBasis
from robustcvx.solvers.spectraplex import onto_spectraplex

MAX_STEPS = 3000
_PENALTY = 0.04  # times √side and the form's mean over the sphere
_PENALTY_CHANGES = (8, 1, 1 / 8, 1)  # no one penalty suits every form, so restarts vary it
_PATIENCE = 48
_MEMORY = 8
_STEPS_PER_CHECK = 4
_STARTS, _POWER_STEPS = 6, 30
_ROUGH = 0.1  # the gap that will do once the level is out of reach


@dataclass(frozen=True, eq=False)
class SphereBracket:
    """Points of both problems, whose values bracket the optimum.

    Attributes:
        witness: A PSD moment matrix of trace 1, of value `lower`.
        zero_form: N, with λmax(G - N) = `upper`.
        peaks: Unit vectors at local maxima of the form, one a row, best first.
    """

    witness: Array = field(repr=False)
    zero_form: Array = field(repr=False)
    peaks: Array = field(repr=False)
    lower: float
    upper: float


def maximize_on_sphere(
    G: Array, basis: FormBasis, tol: float, level: float | None = None
) -> SphereBracket:
    """Bracket the optimum to a relative gap of `tol`, or until its side of `level` is known."""
    G = basis.moment_part(G)
    start = bracket_by_one_eigenvalue(G, basis)
    witness, zero_form, peaks = start.witness, start.zero_form, start.peaks
    lower, upper = start.lower, start.upper
    size = float(np.abs(G).max())
    typical = max(float(np.vdot(G, basis.sphere)), upper / 50, size / 50)
    penalty = _PENALTY * math.sqrt(basis.side) * typical
    iterates, restarts = _admm(G, basis, basis.sphere, zero_form, penalty), 0
    for step in range(0, MAX_STEPS, _STEPS_PER_CHECK):
        gap = max(tol, _ROUGH) if level is not None and lower > level else tol
        if upper - lower <= gap * max(abs(upper), 1e-6 * size) or upper <= (level or -math.inf):
            break
        if step >= _PATIENCE * 1.5**restarts:
            change = _PENALTY_CHANGES[restarts % len(_PENALTY_CHANGES)]
            iterates, restarts = _admm(G, basis, witness, zero_form, penalty * change), restarts + 1
        for _ in range(_STEPS_PER_CHECK):
            factor, candidate = next(iterates)
        if (value := float(np.linalg.eigvalsh(G - candidate)[-1])) < upper:
            upper, zero_form = value, candidate
        peaks = _local_maxima(G, basis, factor, peaks)
        candidates = [_point_mass(basis, peaks[0])]
        if factor.shape[1] > 1 and step % (3 * _STEPS_PER_CHECK) == 2 * _STEPS_PER_CHECK:
            candidates.append(feasible_witness(factor @ factor.T, basis))
        witness = max(witness, *candidates, key=lambda M: np.vdot(G, M))
        lower = float(np.vdot(G, witness))
    return SphereBracket(witness, zero_form, peaks, min(lower, upper), upper)


def bracket_by_one_eigenvalue(G: Array, basis: FormBasis) -> SphereBracket:
    """The cheap bound, from the N that is optimal for a form that is constant on the sphere.

    At degree 4 and unit variance that N is uuᵀ - I, where u·z(v) = |v|².
    """
    identity = np.eye(basis.side)
    zero_form = float(np.vdot(G, basis.sphere)) * (basis.moment_part(identity) - identity)
    return bracket_from(G, basis, zero_form, None)


def bracket_from(G: Array, basis: FormBasis, zero_form: Array, near: Array | None) -> SphereBracket:
    """The bounds that follow from a zero form, and from a nearly feasible M if there is one."""
    values, axes = np.linalg.eigh(G - zero_form)
    peaks = _local_maxima(G, basis, axes[:, -2:] if near is None else onto_spectraplex(near))
    rounded = basis.sphere if near is None else feasible_witness(near, basis)
    witness = max(rounded, _point_mass(basis, peaks[0]), key=lambda M: np.vdot(G, M))
    upper = float(values[-1])
    return SphereBracket(witness, zero_form, peaks, min(float(np.vdot(G, witness)), upper), upper)


def _point_mass(basis: FormBasis, point: Array) -> Array:
    lifted = basis.lift(point[None])
    return np.asarray(lifted.T @ lifted)


def feasible_witness(matrix: Array, basis: FormBasis) -> Array:
    """A PSD moment matrix of trace 1, near a matrix that nearly is one."""
    moments = basis.moment_part(matrix)
    shortfall = max(0.0, -float(np.linalg.eigvalsh(moments)[0]))
    moments += shortfall / basis.sphere_floor * basis.sphere
    return np.asarray(moments / np.trace(moments))


def _admm(
    G: Array, basis: FormBasis, witness: Array, zero_form: Array, penalty: float
) -> Iterator[tuple[Array, Array]]:
    """Each iterate's factor of M, and its N. The state is the moment part plus N / penalty."""
    factor = witness

    def onto_densities(matrix: Array) -> Array:
        nonlocal factor
        factor = onto_spectraplex(matrix)
        return factor @ factor.T

    start = witness + zero_form / penalty
    for state, moments, _ in admm(basis.moment_part, onto_densities, G / penalty, start, _MEMORY):
        yield factor, penalty * (state - moments)


def _local_maxima(G: Array, basis: FormBasis, factor: Array, known: Array | None = None) -> Array:
    """Distinct local maxima, best first, by power iteration from a witness's principal axes."""
    unfolded = np.hstack(list(basis.tensors(factor.T[-_STARTS:])))
    points = np.linalg.eigh(unfolded @ unfolded.T)[1].T[-_STARTS:]
    if known is None:  # the axes of a symmetric form can all be saddles
        known = np.linalg.qr(np.random.default_rng(0).standard_normal((basis.d, 2)))[0].T
    points = np.vstack([points, known[:_STARTS]])
    for _ in range(_POWER_STEPS):
        slopes = basis.tensors(basis.lift(points) @ G)
        for _ in range(basis.k - 1):
            slopes = slopes.reshape(len(points), -1, basis.d) @ points[:, :, None]
        slopes = slopes.reshape(points.shape)
        # Going past the power step halves the count of steps where the form is flat.
        slopes -= 0.4 * np.vecdot(slopes, points).clip(0)[:, None] * points
        lengths = np.linalg.norm(slopes, axis=1, keepdims=True)
        points = np.where(lengths > 1e-150, slopes / np.maximum(lengths, 1e-150), points)
    lifted = basis.lift(points)
    points = points[np.argsort(-np.vecdot(lifted @ G, lifted))]
    return np.asarray(points[~np.triu(np.abs(points @ points.T) > 0.95, 1).any(axis=0)])
