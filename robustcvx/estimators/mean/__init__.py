"""Robust mean estimation."""

from robustcvx.estimators.mean.api import MEAN_METHODS, first_step, require_mean_method, robust_mean
from robustcvx.estimators.mean.scores import outlier_scores

__all__ = ["MEAN_METHODS", "first_step", "outlier_scores", "require_mean_method", "robust_mean"]
