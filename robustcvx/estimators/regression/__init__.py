"""Robust linear regression."""

from robustcvx.estimators.regression.api import REGRESSION_METHODS, robust_regression
from robustcvx.estimators.regression.problem import RegressionProblem

__all__ = ["REGRESSION_METHODS", "RegressionProblem", "robust_regression"]
