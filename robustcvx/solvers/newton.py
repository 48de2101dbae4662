"""Newton's method for a penalised sum of convex functions of linear predictions."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from robustcvx.core.arrays import Array
from robustcvx.core.checks import is_sparse
from robustcvx.core.moments import second_moment
from robustcvx.core.rows import (
    Rows,
    column_squares,
    dense,
    scale_rows,
    squared_lengths,
)
from robustcvx.solvers.line_search import Step, line_search

# From the predictions to each term's first and second derivative.
Derivatives: TypeAlias = Callable[[Array], tuple[Array, Array]]
_MAX_STEPS = 200
_MAX_FACTORED_COLUMNS = 300
_DAMPING = 1e-10
_FLAT = 1e-6  # of the largest curvature; rows with less are left out of the Hessian


def newton(
    rows: Rows, penalty: Array, derivatives: Derivatives, x: Array, tolerance: float
) -> tuple[Array, bool]:
    """Minimise Σ fᵢ(rowsᵢ · x) + Σ penaltyⱼ xⱼ²/2, until a step gains less than `tolerance`.

    Returns the point, and whether it got that far.
    """
    predictions, columns = rows @ x, rows.T
    for _ in range(_MAX_STEPS):
        slopes, curvatures = derivatives(predictions)
        gradient = columns @ slopes + penalty * x
        direction = -_solve_hessian(rows, curvatures, penalty, gradient)
        change = rows @ direction
        penalty_slope, penalty_curvature = (
            (penalty * x) @ direction,
            (penalty * direction) @ direction,
        )

        def slope(t: Array) -> Array:  # the line costs O(n) a trial, and no product with the rows
            along = derivatives(predictions + t * change)[0] @ change  # noqa: B023
            return np.asarray(along + penalty_slope + t * penalty_curvature)  # noqa: B023

        origin = Step(np.zeros(1), np.array([gradient @ direction]))
        step = line_search(slope, origin, np.ones(1), flat=0.1)
        x, predictions = x + step.length * direction, predictions + step.length * change
        if step.decrease <= tolerance:
            return x, True
    return x, False


def largest_curvature(rows: Rows, penalty: Array) -> float:
    """The most curvature that a row may have before a Newton step is slow or inaccurate."""
    if rows.shape[1] <= _MAX_FACTORED_COLUMNS:
        return 1e4
    balance = np.median(penalty) / max(float(np.median(squared_lengths(rows))), 1.0)
    return float(np.clip(100 * balance, 1.0, 1e4))


def _solve_hessian(rows: Rows, curvatures: Array, penalty: Array, vector: Array) -> Array:
    """(Σ cᵢ rᵢ rᵢᵀ + diag(penalty))⁻¹ vector: exact for few columns, and rough for many."""
    is_curved = curvatures > _FLAT * curvatures.max()
    d, curved = rows.shape[1], np.flatnonzero(is_curved)
    if d <= _MAX_FACTORED_COLUMNS:
        if is_sparse(rows):
            hessian = dense(rows[curved].T @ scale_rows(rows[curved], curvatures[curved]))
        else:
            hessian = second_moment(rows, curvatures * is_curved)
        hessian[np.diag_indices(d)] += penalty + _DAMPING * (1 + np.diag(hessian))
        scales = 1 / np.sqrt(np.diag(hessian))
        return np.asarray(
            scales * np.linalg.solve(hessian * scales * scales[:, None], scales * vector)
        )
    from scipy.sparse.linalg import LinearOperator, cg

    if len(curved) < 0.8 * len(curvatures):
        rows, curvatures = rows[curved], curvatures[curved]
    diagonal, columns = column_squares(rows, curvatures), rows.T
    penalty = penalty + _DAMPING * (1 + diagonal)
    scales = 1 / np.sqrt(penalty + 0.01 * diagonal)  # the full diagonal would hide the low rank

    def times(v: Array) -> Array:
        v = scales * v
        return np.asarray(scales * (columns @ (curvatures * (rows @ v)) + penalty * v))

    operator = LinearOperator((d, d), times, dtype=float)
    return np.asarray(scales * cg(operator, scales * vector, rtol=0.05, maxiter=200)[0])
