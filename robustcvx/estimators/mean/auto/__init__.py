"""The default mean estimator."""

from robustcvx.estimators.mean.auto.estimator import auto

__all__ = ["auto"]
