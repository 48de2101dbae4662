"""What the harness needs to know about an estimation problem."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from robustcvx.core.arrays import Array
from robustcvx.core.checks import option_names
from robustcvx.core.estimate import Estimate
from robustcvx.datasets import Dataset, Inliers
from robustcvx.harness.floors import Floor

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
        is_list: Whether an estimate is any number of candidates, each of the truth's shape.
    """

    estimate: Callable[..., Estimate]
    methods: Mapping[str, Callable[..., object]]
    laws: Mapping[str, Callable[..., Inliers]]
    oracle: Callable[[Dataset], Array]
    truth: Callable[[Dataset], Array]
    measure: Callable[[Estimate, Dataset], dict[str, float]]
    error_name: str
    floor: Callable[[list[dict[str, Any]], bool], Floor | None] | None = None
    is_list: bool = False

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


def with_outlier_weight(error: float, estimate: Estimate, data: Dataset) -> dict[str, float]:
    """The main metric and, if the estimate has weights, how much of them outliers hold."""
    metrics = {"error": float(error)}
    if estimate.weights is not None and np.shape(estimate.weights) == data.is_inlier.shape:
        metrics["outlier_weight"] = float(np.sum(estimate.weights, where=~data.is_inlier))
    return metrics
