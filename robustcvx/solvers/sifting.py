"""The master LP of the separation loop, solved on only the rows that may be kept in part."""

from typing import Any

import numpy as np

from robustcvx.core.arrays import Array
from robustcvx.core.capped_simplex import trimmed_score
from robustcvx.solvers import conic
from robustcvx.solvers.column_generation import best_mixture

TOLERANCE = 1e-6
_GAP = 1e-5
_ROWS, _ROWS_PER_CUT = 100, 8  # on each side of the cut-off, at first


def least_worst_cut(scores: Array, eps: float, solver: str | None) -> tuple[Array, Array, Any]:
    """min t with scores @ keep ≤ t, 0 ≤ keep ≤ 1 and Σ keep = (1-eps)n, by sifting.

    At the optimum, a row is kept whole if its score under the multipliers' mixture of the cuts is
    below a cut-off, and dropped if it is above. So we guess the mixture, and give cvxpy only the
    rows near that cut-off. Their number doubles until the mixture proves the answer optimal.

    Args:
        scores: One row a cut, shape (k, n), of about unit size.

    Returns:
        `keep`, the cuts' multipliers, and the last solve's `solver_stats`.
    """
    import cvxpy as cp

    (k, n), width = scores.shape, _ROWS + _ROWS_PER_CUT * len(scores)
    total, mixture = (1 - eps) * n, np.full(k, 1 / k)
    if k > 1 and n > 2 * width:
        mixture = best_mixture(scores / trimmed_score(scores.max(axis=0), eps), mixture, eps)[0]
    is_free, lower = np.zeros(n, bool), trimmed_score(mixture @ scores, eps)
    while True:
        mixed, ranks = mixture @ scores, np.clip([int(total) - width, int(total) + width], 0, n - 1)
        low, high = np.partition(mixed, ranks)[ranks]
        is_free |= (low <= mixed) & (mixed <= high) if n > 2 * width else True
        keep = np.where(is_free, 0.0, mixed < low)
        free, worst = cp.Variable(int(is_free.sum())), cp.Variable()
        settled = scores @ keep
        cuts = scores[:, is_free] @ free + (settled - settled.max()) <= worst
        shares = [free >= 0, free <= 1, cp.sum(free) == total - keep.sum()]
        problem = cp.Problem(cp.Minimize(worst), [cuts, *shares])
        conic.solve_feasible(problem, solver=solver, tol=TOLERANCE)
        keep[is_free] = free.value
        multipliers = mixture if cuts.dual_value is None else np.maximum(cuts.dual_value, 0)
        if (bound := trimmed_score(multipliers @ scores / multipliers.sum(), eps)) >= lower:
            mixture, lower = multipliers / multipliers.sum(), bound
        if is_free.all() or (scores @ keep).max() <= (1 + _GAP) * lower * total:
            return keep, mixture, problem.solver_stats
        width *= 2
