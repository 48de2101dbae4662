"""The default method."""

from robustcvx.estimators.minimize.auto.estimator import auto

__all__ = ["auto"]
