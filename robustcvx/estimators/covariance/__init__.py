"""Covariance and principal components (book chapter 4)."""

from robustcvx.estimators.covariance.api import COVARIANCE_METHODS, robust_covariance
from robustcvx.estimators.covariance.pca import PCA_METHODS, PrincipalAxes, robust_pca
from robustcvx.estimators.covariance.result import CovarianceEstimate

__all__ = [
    "COVARIANCE_METHODS",
    "PCA_METHODS",
    "CovarianceEstimate",
    "PrincipalAxes",
    "robust_covariance",
    "robust_pca",
]
