"""The regression, halfspace and classification tasks."""

import math
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from robustcvx.core.arrays import Array
from robustcvx.core.errors import InputError
from robustcvx.core.estimate import Estimate
from robustcvx.core.linear import LinearEstimate
from robustcvx.datasets import SUPERVISED_LAWS, Dataset, Inliers
from robustcvx.datasets.laws.own_file import FileInliers
from robustcvx.estimators.halfspace import HALFSPACE_METHODS, robust_halfspace
from robustcvx.estimators.minimize import CLASSIFICATION_METHODS, robust_classification
from robustcvx.estimators.regression import REGRESSION_METHODS, robust_regression
from robustcvx.harness.tasks.base import Task, with_outlier_weight


def measure_regression(estimate: Estimate, data: Dataset) -> dict[str, float]:
    """The root mean squared gap from the true model's predictions, or from a test set's y."""
    law, found = data.law, _as_linear(estimate)
    if law.model is None:
        error = _test_rms(found, law)
        metrics = with_outlier_weight(error, estimate, data) | {"test_mse": error * error}
        plain = _plain_fit(robust_regression, "least_squares", data)
        if plain and (plain_error := _test_rms(plain, law)):
            metrics["loss_ratio"] = (error / plain_error) * (error / plain_error)
        return metrics
    gap = LinearEstimate(found.value - law.model.value)
    offset, deviation = _center_and_deviation(gap, law)
    error = math.hypot(offset + found.intercept - law.model.intercept, deviation)
    return with_outlier_weight(error, estimate, data) | {
        "test_mse": error * error + (law.noise or 0.0) ** 2,
        "coefficient_error": float(np.hypot.reduce(gap.value, initial=0.0)),
    }


def measure_classifier(estimate: Estimate, data: Dataset) -> dict[str, float]:
    """The chance that a clean row gets the wrong label: exact, or else on a test set."""
    law, found = data.law, _as_linear(estimate)
    if law.model is not None and law.is_gaussian:
        return with_outlier_weight(gaussian_disagreement(found, law.model, law), estimate, data)
    X, y = _test_set(law)
    return with_outlier_weight(np.mean((found.predict(X) > 0) != (y > 0)), estimate, data)


def measure_classification(estimate: Estimate, data: Dataset) -> dict[str, float]:
    """As `measure_classifier` and, for a file, the log-loss of the margins as log-odds."""
    metrics = measure_classifier(estimate, data)
    if isinstance(data.law, FileInliers):
        metrics["test_log_loss"] = _test_log_loss(_as_linear(estimate), data.law)
        plain = _plain_fit(robust_classification, "undefended", data)
        if plain and (plain_loss := _test_log_loss(plain, data.law)):
            metrics["loss_ratio"] = metrics["test_log_loss"] / plain_loss
    return metrics


def gaussian_disagreement(first: LinearEstimate, second: LinearEstimate, law: Inliers) -> float:
    """The chance that two halfspaces label a Gaussian row differently.

    Parallel ones differ on a slab. Turning one adds the integral of the bivariate normal density
    over the correlation, here with the angle as the variable.
    """
    from scipy.integrate import quad
    from scipy.special import ndtr

    (a, spread_a), (b, spread_b) = (_center_and_deviation(one, law) for one in (first, second))
    b /= spread_b
    if spread_a == 0:
        return float(ndtr(-b) if a > 0 else ndtr(b))
    a /= spread_a
    cosine = first.value / spread_a @ law.covariance() @ second.value / spread_b

    def density(angle: float) -> float:
        exponent = (a - b) * (a - b) / (2 * math.sin(angle) ** 2) + a * b / (1 + math.cos(angle))
        return math.exp(-exponent)

    turn = math.acos(np.clip(cosine, -1 + 1e-12, 1))
    return float(abs(ndtr(a) - ndtr(b)) + (quad(density, 0, turn)[0] / math.pi if turn else 0))


def _center_and_deviation(model: LinearEstimate, law: Inliers) -> tuple[float, float]:
    """Of the model's predictions on clean rows."""
    size = float(np.abs(model.value).max()) or 1.0  # so that squares can't overflow
    unit = model.value / size
    deviation = size * math.sqrt(max(unit @ law.covariance() @ unit, 0))
    return float(law.mean @ model.value + model.intercept), deviation


def _as_linear(estimate: Estimate) -> LinearEstimate:
    return LinearEstimate(estimate.value, intercept=getattr(estimate, "intercept", 0.0))


def _test_set(law: Inliers) -> tuple[Any, Any]:
    if law.test is None:
        raise InputError("This law has neither a true model nor a test set to judge a fit by.")
    return law.test


def _test_rms(model: LinearEstimate, law: Inliers) -> float:
    X, y = _test_set(law)
    return float(np.hypot.reduce(model.predict(X) - y) / math.sqrt(len(y)))


def _test_log_loss(model: LinearEstimate, law: Inliers) -> float:
    X, y = _test_set(law)
    return float(np.logaddexp(0, -y * model.predict(X)).mean())


def _plain_fit(
    estimate: Callable[..., LinearEstimate], method: str, data: Dataset
) -> LinearEstimate | None:
    """To a file's inliers alone. None if it refuses them, as when they are all of one class."""
    if isinstance(data.law, FileInliers):
        with suppress(InputError):
            return estimate(*(part[data.is_inlier] for part in data.inputs), 0, method=method)
    return None


def _regress(
    X: Array,
    y: Array,
    eps: float,
    *,
    sigma: float | None = None,
    ridge: float = 0.0,
    fit_intercept: bool = True,
    standardize: bool = False,
    **rest: Any,
) -> LinearEstimate:
    """With `standardize`, the ridge applies to columns of unit variance over the given rows."""
    rest |= {"sigma": sigma, "ridge": ridge, "fit_intercept": fit_intercept}
    if not isinstance(standardize, bool):
        raise InputError(f"standardize must be true or false; got {standardize!r}.")
    if not standardize:
        return robust_regression(X, y, eps, **rest)
    units = np.where(np.ptp(X, axis=0) > 0, X.std(axis=0), 1.0)
    found = robust_regression(X / units, y, eps, **rest)
    return replace(found, value=found.value / units)


def _task(
    estimate: Callable[..., LinearEstimate],
    methods: Mapping[str, Callable[..., object]],
    laws: list[str],
    measure: Callable[[Estimate, Dataset], dict[str, float]],
    error_name: str,
) -> Task:
    def oracle(data: Dataset, **options: Any) -> Estimate:
        """The default method, given the inliers alone and told that they are clean."""
        X, y = (part[data.is_inlier] for part in data.inputs)
        return _as_linear(estimate(X, y, 0, **options))

    return Task(
        estimate=estimate,
        methods=methods,
        laws={name: SUPERVISED_LAWS[name] for name in laws},
        oracle=oracle,
        truth=lambda data: data.mean,  # only its shape counts
        measure=measure,
        error_name=error_name,
        inputs=("X", "y"),
    )


REGRESSION = _task(
    _regress,
    REGRESSION_METHODS,
    ["linear", "qsar", "regression_table"],
    measure_regression,
    "Prediction error (RMS)",
)
HALFSPACE = _task(
    robust_halfspace, HALFSPACE_METHODS, ["halfspace"], measure_classifier, "Test error"
)
CLASSIFICATION = _task(
    robust_classification,
    CLASSIFICATION_METHODS,
    ["halfspace", "enron", "classification_table"],
    measure_classification,
    "Test error",
)
