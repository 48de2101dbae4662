"""Robust linear regression."""

from robustcvx.estimators.regression.api import REGRESSION_METHODS, robust_regression
from robustcvx.estimators.regression.problem import RegressionProblem
from robustcvx.estimators.regression.result import RegressionEstimate, ResidualCertificate

__all__ = [
    "REGRESSION_METHODS",
    "RegressionEstimate",
    "RegressionProblem",
    "ResidualCertificate",
    "robust_regression",
]
