"""The default regression."""

from robustcvx.estimators.regression.auto.estimator import auto

__all__ = ["auto"]
