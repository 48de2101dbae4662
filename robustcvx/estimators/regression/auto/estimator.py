"""The default regression's plan."""

import numpy as np

from robustcvx.core.linear import LinearEstimate
from robustcvx.core.univariate import lower_quantile
from robustcvx.estimators.regression.problem import RegressionProblem


def auto(problem: RegressionProblem) -> LinearEstimate:
    """Trim the largest residuals, starting from the rows of least leverage."""
    fit = problem.fit(problem.design.near)
    fit = fit.reweighted(fit.leverages <= lower_quantile(fit.leverages, 1 - problem.eps))
    for _ in range(10):
        sizes = np.abs(fit.residuals)
        cut = max(lower_quantile(sizes, 1 - problem.eps), 4 * float(np.median(sizes)))
        fit = fit.reweighted(sizes <= cut)
    return problem.estimate(fit)
