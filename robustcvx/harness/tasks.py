"""What the harness needs to know about each estimation problem."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from robustcvx.core.arrays import Array
from robustcvx.core.checks import option_names
from robustcvx.core.estimate import Estimate
from robustcvx.datasets import INLIER_LAWS, Dataset, Inliers
from robustcvx.estimators.mean import MEAN_METHODS, robust_mean
from robustcvx.estimators.sparse import (
    SPARSE_MEAN_METHODS,
    SPARSE_PCA_METHODS,
    sparse_mean,
    sparse_pca,
)
from robustcvx.harness.floors import Floor, mean_floor
from robustcvx.solvers.sparse_vectors import truncated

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
        _, *parameters = inspect.signature(self.estimate).parameters.values()
        named = [
            parameter.name for parameter in parameters if parameter.kind != parameter.VAR_KEYWORD
        ]
        return [name for name in named if name not in ("method", "rng")]

    def options_of(self, method: str) -> list[str]:
        """All the options of a built-in method or the oracle."""
        own = [] if method == ORACLE else option_names(self.methods[method])
        return self.shared_options + own


def _inliers_mean(data: Dataset) -> Array:
    return np.asarray(data.X[data.is_inlier].mean(axis=0))


def _measure_mean(estimate: Estimate, data: Dataset) -> dict[str, float]:
    return _with_outlier_weight(
        np.hypot.reduce(estimate.value - data.mean, initial=0.0), estimate, data
    )


def _inliers_sparse_mean(data: Dataset) -> Array:
    return truncated(_inliers_mean(data), int(np.count_nonzero(data.mean))) * data.mean.any()


def _spike(data: Dataset) -> Array:
    return np.asarray(data.mean / np.linalg.norm(data.mean))


def _inliers_spike(data: Dataset) -> Array:
    k = int(np.count_nonzero(data.mean))
    return sparse_pca(data.X[data.is_inlier], 0, k, method="truncated_power").value


def _measure_spike(estimate: Estimate, data: Dataset) -> dict[str, float]:
    """‖v̂v̂ᵀ - vvᵀ‖_F, with no d × d matrix."""
    found = estimate.value
    squared = (found @ found) ** 2 + 1 - 2 * (found @ _spike(data)) ** 2
    return _with_outlier_weight(max(float(squared), 0.0) ** 0.5, estimate, data)


def _with_outlier_weight(error: float, estimate: Estimate, data: Dataset) -> dict[str, float]:
    metrics = {"error": float(error)}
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
    "sparse_mean": Task(
        estimate=sparse_mean,
        methods=SPARSE_MEAN_METHODS,
        laws=INLIER_LAWS,
        oracle=_inliers_sparse_mean,
        truth=lambda data: data.mean,
        measure=_measure_mean,
        error_name="Euclidean error",
    ),
    "sparse_pca": Task(
        estimate=sparse_pca,
        methods=SPARSE_PCA_METHODS,
        laws={"spiked": INLIER_LAWS["spiked"]},
        oracle=_inliers_spike,
        truth=_spike,
        measure=_measure_spike,
        error_name="Frobenius error of vvᵀ",
    ),
}
