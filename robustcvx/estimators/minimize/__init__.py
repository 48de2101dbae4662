"""Robust stochastic optimisation, and the linear classifiers built on it."""

from robustcvx.estimators.minimize.api import (
    CLASSIFICATION_METHODS,
    MINIMIZE_METHODS,
    robust_classification,
    robust_minimize,
)
from robustcvx.estimators.minimize.losses import HingeLoss, LogisticLoss

__all__ = [
    "CLASSIFICATION_METHODS",
    "MINIMIZE_METHODS",
    "HingeLoss",
    "LogisticLoss",
    "robust_classification",
    "robust_minimize",
]
