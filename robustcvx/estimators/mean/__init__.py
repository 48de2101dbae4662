"""Robust mean estimation."""

from robustcvx.estimators.mean.api import MEAN_METHODS, robust_mean
from robustcvx.estimators.mean.scores import outlier_scores

__all__ = ["MEAN_METHODS", "outlier_scores", "robust_mean"]
