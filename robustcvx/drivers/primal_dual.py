"""The primal-dual iteration of Cheng, Diakonikolas and Ge."""

import numpy as np

from robustcvx.core.capped_simplex import lightest_weights
from robustcvx.core.moments import squared_norms
from robustcvx.core.univariate import tightest_window
from robustcvx.drivers.search import Search

_SETTLED = 1e-3  # a move this short, against the spread, can't change the next SDP's answer
_MARGIN = 0.98  # a target that is estimated from the data moves a little with the weights


def primal_dual(search: Search) -> None:
    """Solve the reweighting SDP at a guess ν. Keep its weights if they are good, else move ν.

    If no weights make the spread about ν small, the dual's witness says why: its top eigenvector
    points along ν - μ. The authors step √(value - 1) along it, with an unstated sign. We step to
    the point of that line where the trimmed spread is least, which compares both signs and all
    lengths. The error bound depends only on the final weights, and is unchanged.

    An SDP may be left unfinished once it is known to meet or miss the target, except for the last.

    With a set of one's own, the dual witness's axes needn't point to μ. There the line runs to the
    mean of the rows that the witness keeps.
    """
    guess, is_last = np.average(search.rows, axis=0, weights=search.start), False
    while True:
        centered = search.rows - guess
        nearest = lightest_weights(squared_norms(centered), search.budget)
        level = _MARGIN * search.target(search.rows - nearest @ search.rows, nearest)
        solution = search.relaxation.reweight(centered, search.budget, None if is_last else level)
        if search.check(solution.weights, primal_value=solution.upper) is None:
            return
        step, variance = tightest_window(centered @ solution.direction, 1 - search.budget)
        if step**2 <= _SETTLED**2 * variance:
            if is_last or solution.lower >= _MARGIN * solution.upper:
                return
            is_last = True
        guess = guess + step * solution.direction
