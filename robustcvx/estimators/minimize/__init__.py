"""Robust stochastic optimisation, and the linear classifiers built on it.

Beside the user's names, it exports Sever's loop, which regression runs on an objective of its own.
"""

from robustcvx.estimators.minimize.api import (
    CLASSIFICATION_METHODS,
    MINIMIZE_METHODS,
    robust_classification,
    robust_minimize,
)
from robustcvx.estimators.minimize.losses import HingeLoss, LogisticLoss
from robustcvx.estimators.minimize.problem import MinimizeProblem, Objective, Parameters
from robustcvx.estimators.minimize.result import LinearMinimum, Minimum
from robustcvx.estimators.minimize.sever import SCORES, Score, along_top_axis, highest, trim

__all__ = [
    "CLASSIFICATION_METHODS",
    "MINIMIZE_METHODS",
    "SCORES",
    "HingeLoss",
    "LinearMinimum",
    "LogisticLoss",
    "MinimizeProblem",
    "Minimum",
    "Objective",
    "Parameters",
    "Score",
    "along_top_axis",
    "highest",
    "robust_classification",
    "robust_minimize",
    "trim",
]
