"""The mean task."""

import numpy as np

from robustcvx.core.arrays import Array
from robustcvx.core.estimate import Estimate
from robustcvx.datasets import INLIER_LAWS, Dataset
from robustcvx.datasets.laws.own_file import FileInliers
from robustcvx.estimators.mean import MEAN_METHODS, robust_mean
from robustcvx.harness.tasks.base import Task, with_outlier_weight
from robustcvx.harness.tasks.floors import mean_floor


def inliers_mean(data: Dataset) -> Array:
    """The oracle's estimate."""
    return np.asarray(data.X[data.is_inlier].mean(axis=0))


def measure_mean(estimate: Estimate, data: Dataset) -> dict[str, float]:
    """The Euclidean error and, for a file, the errors in each column's own deviations."""
    gap = estimate.value - data.mean
    metrics = with_outlier_weight(np.hypot.reduce(gap, initial=0.0), estimate, data)
    if isinstance(data.law, FileInliers):
        metrics |= data.law.column_errors(gap)
    return metrics


MEAN = Task(
    estimate=robust_mean,
    methods=MEAN_METHODS,
    laws=INLIER_LAWS,
    oracle=inliers_mean,
    truth=lambda data: data.mean,
    measure=measure_mean,
    error_name="Euclidean error",
    floor=mean_floor,
)
