"""The regressions that robust ones are compared with."""

from dataclasses import replace

import numpy as np

from robustcvx.core.linear import LinearEstimate
from robustcvx.estimators.regression.problem import RegressionProblem


def least_squares(problem: RegressionProblem) -> LinearEstimate:
    """Least squares, or ridge regression, on every row. One outlier can move it anywhere."""
    trusting = replace(problem, eps=0.0)
    return trusting.estimate(trusting.fit(np.ones(len(problem.y))))
