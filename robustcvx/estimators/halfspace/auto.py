"""The default method."""

import numpy as np

from robustcvx.estimators.halfspace.capped_logistic import CappedLogistic
from robustcvx.estimators.halfspace.features import Features
from robustcvx.estimators.halfspace.problem import HalfspaceProblem
from robustcvx.estimators.halfspace.result import HalfspaceEstimate, certified


def auto(problem: HalfspaceProblem) -> HalfspaceEstimate:
    """Logistic regression with a capped loss, on whitened rows without the far ones."""
    scaled = Features.scaled(problem, centered=problem.fit_intercept)
    features = scaled.whitened(problem, scaled.near.astype(float))
    weights, signs = scaled.near.astype(np.float32), problem.signs.astype(np.float32)
    n, d = features.rows.shape
    model = CappedLogistic(
        features.rows, signs, problem.eps, min(1, 20 * (d + 1) / n), problem.fit_intercept
    )
    fit = model.minimize(model.at(np.zeros(d), 0), weights)
    halfspace = features.restore(fit.coefficients, fit.intercept)
    return certified(problem, *halfspace, weights * model.trust(fit), [])
