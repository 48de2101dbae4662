"""What the harness needs to know about an estimation problem."""

import inspect
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from robustcvx.core.arrays import Array
from robustcvx.core.checks import as_vector, option_names
from robustcvx.core.errors import InputError
from robustcvx.core.estimate import Estimate
from robustcvx.core.linear import LinearEstimate
from robustcvx.datasets import Dataset, Inliers, contaminated
from robustcvx.datasets.dataset import Choice
from robustcvx.harness.tasks.floors import Floor

ORACLE = "oracle"


@dataclass(frozen=True)
class Task:
    """A problem's methods, data and metrics.

    Attributes:
        estimate: The public function, called as `estimate(*inputs, eps, method=, rng=, **options)`.
        methods: Its methods by name, whose keyword-only parameters are their own options.
        laws: The inlier laws that it can be judged on.
        oracle: The estimate of someone who knows which rows are inliers. A supervised task's
            also gets the options that define the model, such as its penalty.
        truth: What an estimate aims at, and the shape that it must have.
        measure: An estimate's metrics by name. "error" is the main one.
        error_name: What tables and plots call that error.
        floor: The information-theoretic lower bound on the error, where one is known, from the
            settings of a table's column and whether the column shows the worst attack.
        is_list: Whether an estimate is any number of candidates, each of the truth's shape.
        inputs: The names of the arrays that come before `eps` in a call.
        picture: What a figure needs to draw one estimate, as plain data, or None if this data
            has no such figure. The first trial of each setting stores it.
        searched_law: The law that `worst_case` takes by default, if not the first.
    """

    estimate: Callable[..., Estimate]
    methods: Mapping[str, Callable[..., object]]
    laws: Mapping[str, Callable[..., Inliers]]
    oracle: Callable[..., Array | Estimate]
    truth: Callable[[Dataset], Array]
    measure: Callable[[Estimate, Dataset], dict[str, float]]
    error_name: str
    floor: Callable[[list[dict[str, Any]], bool], Floor | None] | None = None
    is_list: bool = False
    inputs: tuple[str, ...] = ("X",)
    picture: Callable[[Estimate, Dataset], dict[str, Any] | None] | None = None
    searched_law: str | None = None

    @property
    def is_supervised(self) -> bool:
        return "y" in self.inputs

    @cached_property
    def shared_options(self) -> list[str]:
        """The options that every built-in method takes."""
        parameters = list(inspect.signature(self.estimate).parameters.values())[len(self.inputs) :]
        named = [one.name for one in parameters if one.kind != one.VAR_KEYWORD]
        return [name for name in named if name not in ("method", "rng")]

    def call(
        self,
        method: Choice,
        data: Dataset,
        eps: float | None,
        rng: np.random.Generator,
        options: Mapping[str, Any],
    ) -> object:
        """Run a method given by name, a driver or an estimator. Only the oracle sees the truth."""
        if len(data.inputs) < len(self.inputs):
            raise InputError("This task needs a law whose rows have a y.")
        inputs, seeded = data.inputs[: len(self.inputs)], {"rng": rng, **options}
        if method == ORACLE:
            return self.oracle(data, **seeded if self.is_supervised else {})
        if not callable(method) or is_driver(method):
            return self.estimate(*inputs, eps, method=method, **seeded)
        takes_rng = "rng" in inspect.signature(method).parameters
        return method(*inputs, eps, **seeded if takes_rng else options)

    def toy_data(self) -> Dataset:
        """A few rows, on which a method's options can be tried."""
        law = "halfspace" if self.is_supervised else "gaussian"
        return contaminated(law, n=40, d=2, eps=0.1, attack="cluster", distance=10)

    def as_estimate(self, answer: Any, data: Dataset) -> Estimate:
        """What a method returned, checked. A linear model may be (coefficients, intercept)."""
        match answer:
            case (slopes, intercept) if self.is_supervised and np.ndim(slopes):
                intercept = as_vector(intercept, 1, "intercept")[0]
                answer = LinearEstimate(np.ravel(slopes), intercept=intercept)
        value = _as_numbers(answer.value if isinstance(answer, Estimate) else answer)
        truth = self.truth(data)
        shape = (max(1, value.size // truth.size), *truth.shape) if self.is_list else truth.shape
        if value.shape != shape:
            raise InputError(f"It returned shape {value.shape}, not {shape}.")
        if not np.isfinite(value).all():
            raise InputError("It returned NaN or infinite values.")
        if isinstance(answer, Estimate):
            return replace(answer, value=value)
        return LinearEstimate(value) if self.is_supervised else Estimate(value)

    def options_of(self, method: str) -> list[str]:
        """All the options of a built-in method or the oracle."""
        own = [] if method == ORACLE else option_names(self.methods[method])
        return self.shared_options + own


def data_for_method(data: Dataset) -> Dataset:
    """With its own X and y, so that a method that overwrites them changes no metric."""
    return replace(data, X=data.X.copy(), y=None if data.y is None else data.y.copy())


def is_driver(function: Callable[..., Any]) -> bool:
    """A driver is told from an estimator by its first parameter's name."""
    return next(iter(inspect.signature(function).parameters), "") == "search"


def _as_numbers(answer: Any) -> Array:
    """Masked cells are NaN. A refusal names only a type, so that it is one reason in all trials."""
    with suppress(ValueError):  # parts of unequal shapes
        if (value := np.asarray(answer)).dtype.kind in "iuf":
            return np.where(answer.mask, np.nan, value) if np.ma.isMaskedArray(answer) else value
    kind = f"{answer.dtype} array" if isinstance(answer, np.ndarray) else type(answer).__name__
    found = "None" if answer is None else f"a value of type {kind}"
    raise InputError(f"It returned {found}, not an array of real numbers or an Estimate.")


def with_outlier_weight(error: float, estimate: Estimate, data: Dataset) -> dict[str, float]:
    """The main metric and, if the estimate has weights, how much of them outliers hold."""
    metrics = {"error": float(error)}
    if estimate.weights is not None and np.shape(estimate.weights) == data.is_inlier.shape:
        metrics["outlier_weight"] = float(np.sum(estimate.weights, where=~data.is_inlier))
    return metrics
