"""What the harness needs to know about each estimation problem."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from robustcvx.core.arrays import Array
from robustcvx.core.checks import option_names
from robustcvx.core.estimate import Estimate
from robustcvx.datasets import INLIER_LAWS, Dataset, Inliers
from robustcvx.estimators.mean import MEAN_METHODS, robust_mean
from robustcvx.harness.floors import Floor, mean_floor

ORACLE = "oracle"


@dataclass(frozen=True)
class Task:
    """A problem's methods, data and metrics.

    Attributes:
        estimate: The public function, called as `estimate(X, eps, method=, rng=, **options)`.
        methods: Its methods by name, whose keyword-only parameters are their own options.
        laws: The inlier laws that it can be judged on.
        oracle: The estimate of someone who knows which rows are inliers.
        truth: What an estimate aims at, and the shape that it must have.
        measure: An estimate's metrics by name. "error" is the main one.
        error_name: What tables and plots call that error.
        floor: The least error possible, where one is known, from a column's settings and
            whether it shows the worst attack.
    """

    estimate: Callable[..., Estimate]
    methods: Mapping[str, Callable[..., Estimate]]
    laws: Mapping[str, Callable[..., Inliers]]
    oracle: Callable[[Dataset], Array]
    truth: Callable[[Dataset], Array]
    measure: Callable[[Estimate, Dataset], dict[str, float]]
    error_name: str
    floor: Callable[[list[dict[str, Any]], bool], Floor | None] | None = None

    @property
    def shared_options(self) -> list[str]:
        """The options that every built-in method takes."""
        keywords = [name for name in option_names(self.estimate) if name not in ("method", "rng")]
        return ["eps", *keywords]

    def options_of(self, method: str) -> list[str]:
        """All the options of a built-in method or the oracle."""
        own = [] if method == ORACLE else option_names(self.methods[method])
        return self.shared_options + own


def _inliers_mean(data: Dataset) -> Array:
    return np.asarray(data.X[data.is_inlier].mean(axis=0))


def _measure_mean(estimate: Estimate, data: Dataset) -> dict[str, float]:
    metrics = {"error": float(np.hypot.reduce(estimate.value - data.mean, initial=0.0))}
    if estimate.weights is not None and np.shape(estimate.weights) == data.is_inlier.shape:
        metrics["outlier_weight"] = float(np.sum(estimate.weights, where=~data.is_inlier))
    return metrics


TASKS: dict[str, Task] = {
    "mean": Task(
        estimate=robust_mean,
        methods=MEAN_METHODS,
        laws=INLIER_LAWS,
        oracle=_inliers_mean,
        truth=lambda data: data.mean,
        measure=_measure_mean,
        error_name="Euclidean error",
        floor=mean_floor,
    ),
}
