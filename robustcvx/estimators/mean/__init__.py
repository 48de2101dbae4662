"""Robust mean estimation."""

from robustcvx.estimators.mean.api import MEAN_METHODS, robust_mean

__all__ = ["MEAN_METHODS", "robust_mean"]
