"""The default method."""

import numpy as np

from robustcvx.estimators.minimize.objective import MinimizeProblem
from robustcvx.estimators.minimize.result import Minimum, minimum
from robustcvx.estimators.minimize.sever import along_top_axis, highest


def auto(problem: MinimizeProblem) -> Minimum:
    """Trim along the gradients' top axis, then let back in what the new fit explains."""
    objective = problem.objective
    near = np.flatnonzero(~objective.far(problem.eps))
    weights = np.zeros(objective.n)
    weights[near] = 1
    fit = objective.fit(weights)
    for _ in range(3):
        scores = along_top_axis(objective.gradients(fit)[near])
        weights[near] = 1
        weights[near[highest(scores, problem.eps)]] = 0
        fit = objective.fit(weights, fit)
    return minimum(objective.restore(fit.x), weights, fit.is_converged)
