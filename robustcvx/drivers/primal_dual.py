"""The primal-dual iteration of Cheng, Diakonikolas and Ge."""

from robustcvx.core.univariate import tightest_window
from robustcvx.drivers.search import Search

_SETTLED = 1e-3  # a move this short, against the spread, can't change the next SDP's answer


def primal_dual(search: Search) -> None:
    """Solve the reweighting SDP at a guess ν. Keep its weights if they are good, else move ν.

    If no weights make the spread about ν small, the dual's witness says why: its top eigenvector
    points along ν - μ. The authors step √(value - 1) along it, with an unstated sign. We step to
    the point of that line where the trimmed spread is least, which compares both signs and all
    lengths. The error bound depends only on the final weights, and is unchanged.
    """
    guess = search.rows.mean(axis=0)
    while True:
        centered = search.rows - guess
        solution = search.relaxation.reweight(centered, search.budget)
        if search.check(solution.weights, primal_value=solution.upper) is None:
            return
        step, variance = tightest_window(centered @ solution.direction, 1 - search.budget)
        if step**2 <= _SETTLED**2 * variance:
            return
        guess = guess + step * solution.direction
