"""Inlier laws, attacks on them, and readers of data files."""

from robustcvx.datasets.attacks import (
    ADDITIVE_ATTACKS,
    ATTACKS,
    SUBTRACTIVE_ATTACKS,
    Corruption,
    Target,
)
from robustcvx.datasets.contamination import DEFAULT_MODEL, MODELS
from robustcvx.datasets.dataset import Dataset, Recipe, contaminated
from robustcvx.datasets.files import read_samples
from robustcvx.datasets.files.samples import Dialect, Samples
from robustcvx.datasets.laws import INLIER_LAWS, LAWS, SUPERVISED_LAWS, Inliers

__all__ = [
    "ADDITIVE_ATTACKS",
    "ATTACKS",
    "DEFAULT_MODEL",
    "INLIER_LAWS",
    "LAWS",
    "MODELS",
    "SUBTRACTIVE_ATTACKS",
    "SUPERVISED_LAWS",
    "Corruption",
    "Dataset",
    "Dialect",
    "Inliers",
    "Recipe",
    "Samples",
    "Target",
    "contaminated",
    "read_samples",
]
