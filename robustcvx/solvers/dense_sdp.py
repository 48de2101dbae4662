"""ADMM for a semidefinite program with large blocks and sparse equations.

    min c·x  with  Ax = b,  where some entries of x make up PSD matrices and the rest are free

A step costs one eigendecomposition a block, and one solve with factors that are computed once. The
run first asks for matrices ⪰ margin·I, until a point that meets the equations is strictly inside
the cone. It then goes on to the optimum. Mixing the two gives a feasible point at any step.
"""

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from robustcvx.core.arrays import Array, Indices
from robustcvx.solvers.admm import admm

_MEMORY = 20
_STEPS_PER_CHECK = 10
_FIRST_MARGIN, _LEAST_MARGIN = 1e-2, 1e-6
_STEPS_PER_MARGIN = 50
_INNER_WEIGHT = 100  # on the primal residual, while only feasibility matters
_IMBALANCE = 2.0  # a smaller change of penalty or units isn't worth a restart
_PATIENCE = 1000  # steps in which the error must halve
_RIDGE = 1e-12  # for equations that depend on each other


class Snapshot(NamedTuple):
    """The best iterate so far.

    Attributes:
        x: A point that meets the equations, and is nearly in the cone.
        y: Multipliers, with c + Aᵀy nearly in the dual cone.
        error: The largest of their relative residuals and their relative gap; infinite while the
            run still keeps a margin.
        inner: A point that meets the equations and is strictly inside the cone, once one is found.
    """

    x: Array
    y: Array
    error: float
    inner: Array | None


def snapshots(A: Any, b: Array, c: Array, blocks: Sequence[Indices]) -> Iterator[Snapshot]:
    """A snapshot every few steps, until the error stalls or the cone seems to have no interior.

    Args:
        A: A sparse matrix.
        b: The right side, of about unit size.
        c: The costs.
        blocks: For each PSD matrix, the position in x of each entry; a symmetric array.
    """
    run = _Run(A, b, c, blocks)
    earlier = math.inf
    while run.cone.margin >= _LEAST_MARGIN:
        run.advance()
        if run.cone.least_eigenvalue(run.x / run.units) > run.cone.margin / 4:
            break
        yield Snapshot(run.x, run.y, math.inf, None)
        if run.taken % _STEPS_PER_MARGIN == 0:
            if run.primal > earlier / 2:  # perhaps no point has this margin
                run.restart(run.cone.margin / 4)
            earlier = run.primal
    else:
        return
    best = Snapshot(run.x, run.y, math.inf, run.x)
    run.leave_margin()
    error_to_beat, deadline = math.inf, _PATIENCE
    while run.taken < deadline:
        yield best
        run.advance()
        if run.error < best.error:
            best = best._replace(x=run.x, y=run.y, error=run.error)
        if run.error < error_to_beat / 2:
            error_to_beat, deadline = run.error, run.taken + _PATIENCE


class _Run:
    """ADMM on x / units, restarted whenever the penalty or the units are out of balance."""

    def __init__(self, A: Any, b: Array, c: Array, blocks: Sequence[Indices]) -> None:
        self._A, self._b, self._c, self._penalty = A, b, c, 1.0
        self.cone = _Cone(blocks, len(c))
        self.units = _units(A, blocks) / self.cone.weights
        self.x, self.y = np.zeros(len(c)), np.zeros(len(b))
        self.taken, self.primal, self.error = 0, math.inf, math.inf
        self._due = 2.0 * _STEPS_PER_CHECK
        self.restart(_FIRST_MARGIN)

    def leave_margin(self) -> None:
        """The search for an inner point drives the penalty up, so it is rebalanced often again."""
        self.taken, self._due = 0, _STEPS_PER_CHECK
        self.restart(0.0)

    def restart(self, margin: float) -> None:
        self.cone.margin = margin
        self._affine = _Affine(self._A.multiply(self.units).tocsr(), self._b)
        start = self._affine.project(self.x / self.units)
        start += self.units * (self._A.T @ self.y) / self._penalty
        objective = -self._c * self.units / self._penalty
        self._iterates = admm(self._affine.project, self.cone.project, objective, start, _MEMORY)

    def advance(self) -> None:
        for _ in range(_STEPS_PER_CHECK):
            state, point, nearest = next(self._iterates)
        self.taken += _STEPS_PER_CHECK
        self.x, self.y = point * self.units, self._penalty * self._affine.multipliers
        slack = self._c * self.units + self._penalty * (state - point)
        across = nearest - self._affine.project(nearest)
        self.primal = _ratio(across, point)
        dual = self._penalty * _ratio(nearest - point - across, slack)
        value = float(self._c @ self.x)
        self.error = max(
            self.primal, dual, abs(value + float(self._b @ self.y)) / max(1, abs(value))
        )
        if self.taken >= self._due:
            self._due = 1.2 * self.taken + 2 * _STEPS_PER_CHECK
            weight = _INNER_WEIGHT if self.cone.margin else 1
            self._rebalance(weight * self.primal / dual, self.cone.balance(nearest, slack))

    def _rebalance(self, residual_ratio: float, factors: Array) -> None:
        change = min(max(math.sqrt(residual_ratio), 0.1), 10)
        if 1 / _IMBALANCE < change < _IMBALANCE:
            change = 1
        if change != 1 or np.abs(np.log(factors)).max() > math.log(_IMBALANCE):
            self._penalty, self.units = self._penalty * change, self.units * factors
            self.restart(self.cone.margin)


def _ratio(part: Array, whole: Array) -> float:
    return float((np.linalg.norm(part) + 1e-30) / (np.linalg.norm(whole) + 1e-9))


def _units(A: Any, blocks: Sequence[Indices]) -> Array:
    """A size for each unknown that gives its column about unit length, with one size a block."""
    lengths = np.sqrt(A.multiply(A).sum(axis=0))
    for cells in blocks:
        lengths[cells] = lengths[np.diag(cells)].max()
    return np.asarray(1 / np.where(lengths > 0, lengths, 1))


class _Affine:
    """The set Ax = b. `multipliers` is the w of the last projection, which moved by -Aᵀw."""

    def __init__(self, A: Any, b: Array) -> None:
        from scipy import sparse
        from scipy.sparse.linalg import splu

        # A column with one entry adds only to the diagonal of AAᵀ. The rest would fill it in.
        is_single = np.diff(A.tocsc().indptr) <= 1
        single, rest = A[:, is_single], A[:, ~is_single]
        diagonal = sparse.diags_array(single.multiply(single).sum(axis=1) + _RIDGE)
        system = sparse.block_array(
            [[diagonal, rest], [rest.T, -sparse.eye_array(rest.shape[1])]], format="csc"
        )
        self._factors = splu(system, "MMD_AT_PLUS_A", 1e-3, options={"SymmetricMode": True})
        self._A, self._transposed, self._b = A, A.T.tocsr(), b
        self._right, self.multipliers = np.zeros(system.shape[0]), np.zeros(len(b))

    def project(self, x: Array) -> Array:
        self._right[: len(self._b)] = self._A @ x - self._b
        self.multipliers = self._factors.solve(self._right)[: len(self._b)]
        return np.asarray(x - self._transposed @ self.multipliers)


class _Cone:
    """The x whose matrices are ⪰ margin·I. Entries have `weights`, so lengths are Frobenius's."""

    def __init__(self, blocks: Sequence[Indices], size: int) -> None:
        self._blocks, self.margin = blocks, 0.0
        self._ranks = [len(cells) for cells in blocks]
        counts = np.bincount(np.concatenate([cells.ravel() for cells in blocks]), minlength=size)
        self.weights = np.sqrt(np.maximum(counts, 1))

    def project(self, x: Array) -> Array:
        from scipy.linalg import eigh

        entries = x / self.weights
        for k, cells in enumerate(self._blocks):
            matrix = entries[cells]
            if 8 * self._ranks[k] < len(cells):  # only the few axes below the margin are needed
                below = (-np.inf, self.margin)
                values, axes = eigh(matrix, subset_by_value=below, check_finite=False)
            else:
                values, axes = np.linalg.eigh(matrix)
            low = values < self.margin
            factor = axes[:, low] * np.sqrt(self.margin - values[low])
            entries[cells], self._ranks[k] = matrix + factor @ factor.T, factor.shape[1]
        return np.asarray(entries * self.weights)

    def least_eigenvalue(self, x: Array) -> float:
        entries = x / self.weights
        return min(float(np.linalg.eigvalsh(entries[cells])[0]) for cells in self._blocks)

    def balance(self, x: Array, slack: Array) -> Array:
        """Factors for the units, of the form dᵢdⱼ, that make both diagonals more alike."""
        rows = np.concatenate([np.diag(cells) for cells in self._blocks])
        primal, dual = (np.abs(v[rows]) / (np.abs(v[rows]).mean() or 1) + 1 for v in (x, slack))
        roots, factors = np.ones((2, len(x)))
        roots[rows] = (primal / dual) ** 0.25
        roots[rows] /= np.exp(np.log(roots[rows]).mean())
        for cells in self._blocks:
            factors[cells] = np.outer(roots[np.diag(cells)], roots[np.diag(cells)])
        return factors
