"""Robust mean estimation."""

from robustcvx.estimators.mean.api import MEAN_METHODS, robust_mean
from robustcvx.estimators.mean.problem import Assume, checked_sigma
from robustcvx.estimators.mean.scores import outlier_scores

__all__ = ["MEAN_METHODS", "Assume", "checked_sigma", "outlier_scores", "robust_mean"]
