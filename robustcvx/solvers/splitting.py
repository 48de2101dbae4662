"""max ⟨S, G⟩ over a conic form, by Chambolle and Pock's (2011) primal-dual splitting.

A step projects G on {G ⪰ 0, tr G ≤ τ}, and the dual point on its cones and balls. It solves no
linear system. Where A is orthogonal, as for a mask, a norm of the entries or a partial transpose,
it is ADMM between the two sets. The points prove nothing: the caller recomputes both bounds.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from robustcvx.core.arrays import Array
from robustcvx.solvers.cones import packed, packing
from robustcvx.solvers.dual_bound import ConicForm
from robustcvx.solvers.spectraplex import EXTRA_AXES, onto_bounded_trace, ritz_pairs

_OVER_RELAXATION = 1.7
_FIRST_POINT = 8  # steps; later points come ever less often, since a bound costs many steps
_STEPS_PER_ADAPTATION = 3
_STALE_STEPS = 30
_LONGEST_STEP = 1e5
_MOST_POLYAK_STEPS = 10
_EQUILIBRATIONS = 4
_AUXILIARY_NORM = 0.5  # the norm of an auxiliary variable's column, where rows have norm 1


@dataclass(eq=False)
class Iterate:
    """Where the splitting stands. A solve for a nearby S can go on from it.

    Attributes:
        step: The primal step length, for an S of unit size. The dual's is its inverse.
        width: How many eigenvectors the last projection kept.
    """

    x: Any = None
    y: Any = None
    step: float = 0.0
    width: int = 2 * EXTRA_AXES


class Splitting:
    """The method for one form, whose rows it weighs once so that ‖A‖ = 1."""

    def __init__(self, form: ConicForm, trace: float) -> None:
        from scipy.sparse import diags_array

        A, cones = form.matrix(), form.cones
        self._form, self._trace = form, trace
        self._weights, self._sizes = _equilibrated(form, trace)
        self._A = (diags_array(self._weights) @ A @ diags_array(self._sizes)).tocsr()
        by_block = np.zeros(len(cones.sizes) + len(form.balls.radii))
        by_block[form.blocks] = self._weights
        self._balls = replace(form.balls, radii=form.balls.radii * by_block[len(cones.sizes) :])

    def points(
        self, gain: Array, state: Iterate, dtype: type, steps: int
    ) -> Iterator[tuple[Array, Array]]:
        """Primal and dual points, every few steps. `state` is the start, and is kept up to date."""
        form, A = self._form, self._A.astype(dtype)
        side, size, transposed = form.side, form.packed_size, A.T
        b: Array = (form.b * self._weights).astype(dtype)
        gain = gain * self._sizes
        identity = form.packed(np.eye(side))
        spread = np.linalg.norm(gain - gain @ identity / side * identity)
        unit = float(max(spread, np.abs(gain).max())) or 1.0
        gain = (gain / unit).astype(dtype)
        if state.x is None:
            state.x, state.y = np.zeros(form.width), np.zeros(len(b))
            state.step = min(self._trace, side)
        x, y = state.x.astype(dtype), state.y.astype(dtype)
        guess: Array = np.zeros((side, state.width), dtype)
        due, stale = _FIRST_POINT, 1
        for taken in range(1, steps + 1):
            step = state.step
            x_new = x + step * (gain - transposed @ y)
            pairs = _leading_pairs(form.unpacked(x_new), guess, taken == stale)
            factor, guess = onto_bounded_trace(pairs, self._trace)
            if taken == stale:
                stale += _STALE_STEPS + taken // 2
            x_new[:size] = packed(factor @ factor.T)
            move = x_new - x
            y_new = self._dual_projection(y + (A @ (x_new + move) - b) / step, 1 / step)
            dual_move = y_new - y
            x += _OVER_RELAXATION * move
            y += _OVER_RELAXATION * dual_move
            if taken % _STEPS_PER_ADAPTATION == 0:
                state.step = _adapted(step, taken, (x_new, move), (y_new, dual_move))
            if taken == due:
                due += int(3 * math.sqrt(taken))
                state.x, state.y, state.width = x, y, guess.shape[1]
                count = min(taken // 4, _MOST_POLYAK_STEPS)
                nearer = self._toward_feasible(factor, x_new[size:], A, b, count)
                yield nearer * self._sizes, unit * self._weights * y_new

    def _dual_projection(self, y: Array, scale: float) -> Array:
        """y less its projection on the negated set of slacks, times `scale` (Moreau)."""
        end = self._form.cones.length
        y[:end] = self._form.cones.into_dual(y[:end])
        if end < len(y):
            y[end:] = self._balls.less_projection(y[end:], scale)
        return y

    def _toward_feasible(
        self, factor: Array, auxiliary: Array, A: Any, b: Array, steps: int
    ) -> Array:
        """An x nearer the set, by Polyak's (1969) steps on G's factor, which keep G PSD.

        The repair to feasibility loses value in proportion to the worst violation. Without these
        steps, the lower bound would lag behind the upper one.
        """
        size = self._form.packed_size
        for _ in range(steps):
            x = np.append(packed(factor @ factor.T), auxiliary)
            violation = self._dual_projection(A @ x - b, 1)
            slope = A.T @ violation
            gradient = self._form.unpacked(slope) @ factor
            rate = float(2 * np.vdot(gradient, gradient) + slope[size:] @ slope[size:])
            if rate < 1e-20:
                break
            length = float(violation @ violation) / rate
            factor, auxiliary = factor - length * gradient, auxiliary - length * slope[size:]
        factor = factor.astype(float)
        return np.append(packed(factor @ factor.T), auxiliary)


def _adapted(
    step: float, taken: int, primal: tuple[Array, Array], dual: tuple[Array, Array]
) -> float:
    """Nearer the ratio of primal to dual sizes, of points and of moves, by ever smaller factors."""
    sizes = [[float(np.linalg.norm(vector)) + 1e-30 for vector in pair] for pair in (primal, dual)]
    target, limit = math.sqrt(math.prod(sizes[0]) / math.prod(sizes[1])), 1 + 30 / (30 + taken)
    step *= min(max(math.sqrt(target / step), 1 / limit), limit)
    return min(max(step, 1 / _LONGEST_STEP), _LONGEST_STEP)


def _leading_pairs(matrix: Array, guess: Array, is_stale: bool) -> Any:
    """The eigenpairs that the projection needs, given a guess at their axes.

    Ritz pairs can miss a new axis, so a stale guess gives only the number of pairs to compute.
    """
    from scipy.linalg import eigh  # unlike NumPy's, it works in single precision

    side, width = guess.shape
    if 3.5 * width > side:
        return eigh(matrix, driver="evd", check_finite=False)
    if is_stale:
        return eigh(matrix, subset_by_index=(side - width, side - 1), check_finite=False)
    return ritz_pairs(matrix, guess)


def _equilibrated(form: ConicForm, trace: float) -> tuple[Array, Array]:
    """Row weights and column sizes that give each kind of constraint one norm, and ‖A‖ < 1.

    A cone or ball has one weight, and G's columns keep their size, so the projections still apply.
    """
    cones, blocks, sizes = form.cones, form.blocks, np.ones(form.width)
    is_implied = diagonal_bounds(form)[0] * trace <= form.b * (1 + 1e-9)  # by G's projection
    for _ in range(_EQUILIBRATIONS if form.width > form.packed_size else 1):
        squares = np.bincount(form.rows, (form.entries * sizes[form.columns]) ** 2, len(blocks))
        means = np.bincount(blocks, squares) / np.maximum(np.bincount(blocks, squares > 0), 1)
        weights = ~is_implied / np.sqrt(np.where(means > 0, means, 1))[blocks]
        squares = np.bincount(form.columns, (form.entries * weights[form.rows]) ** 2, form.width)
        auxiliary = squares[form.packed_size :]
        sizes[form.packed_size :] = _AUXILIARY_NORM / np.sqrt(np.where(auxiliary > 0, auxiliary, 1))
    A = form.matrix().multiply(sizes).tocsr()
    ends = np.cumsum([0, cones.zero, cones.nonnegative, sum(cones.second_order)])
    kinds = np.searchsorted([*ends, cones.length], np.arange(len(blocks)), side="right")
    for kind in np.unique(kinds):
        weights[kinds == kind] /= _norm(A, weights * (kinds == kind))
    return weights / (1.01 * _norm(A, weights)), sizes


def diagonal_bounds(form: ConicForm) -> tuple[Array, Array]:
    """The largest and least aᵢ of each row Σ aᵢ Gᵢᵢ ≤ b, and NaN for any other row."""
    A = form.matrix()
    on_diagonal = A[:, np.diag(packing(form.side)[1])]
    rows = np.arange(form.cones.zero, form.cones.linear)
    rows = rows[(np.diff(A.indptr) == np.diff(on_diagonal.indptr))[rows]]
    extremes = np.full((2, len(form.b)), math.nan)
    slopes = on_diagonal[rows].toarray()
    extremes[:, rows] = np.maximum(slopes.max(axis=1), 1e-300), slopes.min(axis=1)
    return extremes[0], extremes[1]


def _norm(A: Any, weights: Array) -> float:
    """The operator norm of A with weighted rows, to about 1%; 1 if it is 0."""
    from scipy.sparse.linalg import LinearOperator, eigsh

    used = np.flatnonzero(weights)
    part, squares, width = A[used], weights[used] ** 2, A.shape[1]
    if not part.nnz:
        return 1.0
    gram = LinearOperator((width, width), lambda v: part.T @ (squares * (part @ v)), dtype=float)
    start = np.random.default_rng(0).standard_normal(width)
    return math.sqrt(eigsh(gram, 1, v0=start, tol=1e-2, return_eigenvectors=False)[0])
