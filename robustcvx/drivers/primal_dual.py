"""The primal-dual iteration of Cheng, Diakonikolas and Ge."""

import numpy as np

from robustcvx.core.capped_simplex import lightest_weights
from robustcvx.core.streamed import StreamedRows
from robustcvx.core.univariate import tightest_window
from robustcvx.drivers.search import Search
from robustcvx.drivers.sketched import SketchedSearch
from robustcvx.relaxations.spectral import Spectral, reweight_from
from robustcvx.solvers.reweighting import ReweightingSDP

_SETTLED = 1e-3  # a move this short, against the spread, can't change the next SDP's answer
_MARGIN = 0.98  # a target that is estimated from the data moves a little with the weights


def primal_dual(search: Search) -> None:
    """Solve the reweighting SDP at a guess ν. Keep its weights if they are good, else move ν.

    If no weights make the spread about ν small, the dual's witness says why: its top eigenvector
    points along ν - μ. The authors step √(value - 1) along it, with an unstated sign. We step to
    the point of that line where the trimmed spread is least, which compares both signs and all
    lengths. The error bound depends only on the final weights, and is unchanged.

    An SDP may be left unfinished once it is known to meet or miss the target, except for the last.
    The low-rank solver starts each from the one before.

    With a set of one's own, the dual witness's axes needn't point to μ. There the line runs to the
    mean of the rows that the witness keeps.
    """
    rows = search.data if isinstance(search, SketchedSearch) else StreamedRows.of(search.rows)
    start = np.ones(len(rows.indices)) if search.start is None else search.start
    guess, is_last, last = rows.mean(start / start.sum()), False, None
    while True:
        centered, shift = rows.about(guess)
        nearest = lightest_weights(centered.lengths(shift), search.budget)
        level = None if is_last else _MARGIN * search.target_at(nearest)
        if type(search.relaxation).reweight is Spectral.reweight:
            solution, last = reweight_from(last, ReweightingSDP(rows, guess, search.budget), level)
        else:
            solution = search.relaxation.reweight(search.rows - guess, search.budget, level)
        if search.check(solution.weights, primal_value=solution.upper) is None:
            return
        projections = rows.project(solution.direction[:, None])[:, 0] - guess @ solution.direction
        step, variance = tightest_window(projections, 1 - search.budget)
        if step**2 <= _SETTLED**2 * variance:
            if is_last or solution.lower >= _MARGIN * solution.upper:
                return
            is_last = True
        guess = guess + step * solution.direction
