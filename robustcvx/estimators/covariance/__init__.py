"""Covariance and principal components (book chapter 4)."""

from robustcvx.estimators.covariance.api import COVARIANCE_METHODS, robust_covariance
from robustcvx.estimators.covariance.axes import PrincipalAxes
from robustcvx.estimators.covariance.outliers import OutlierModel, outlier_model
from robustcvx.estimators.covariance.pca import PCA_METHODS, robust_pca
from robustcvx.estimators.covariance.result import CovarianceEstimate

__all__ = [
    "COVARIANCE_METHODS",
    "PCA_METHODS",
    "CovarianceEstimate",
    "OutlierModel",
    "PrincipalAxes",
    "outlier_model",
    "robust_covariance",
    "robust_pca",
]
