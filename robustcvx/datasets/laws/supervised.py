"""Laws whose rows come with a response or a label."""

import math
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from robustcvx.core.checks import as_samples, as_stored_samples
from robustcvx.core.linear import LinearEstimate, as_responses
from robustcvx.datasets.files.matlab import named_variables
from robustcvx.datasets.laws.base import Inliers, empirical_law
from robustcvx.datasets.laws.normal import gaussian, random_axes
from robustcvx.datasets.options import Count, Finite, LeastVariance, Length
from robustcvx.datasets.sources import data_file


def linear(
    rng: np.random.Generator,
    *,
    n: Count,
    d: Count,
    norm: Length = 1.0,
    intercept: Finite = 0.0,
    noise: Length = 1.0,
    dof: Annotated[float, Field(gt=2)] = math.inf,
    least_variance: LeastVariance = 1.0,
) -> Inliers:
    """y = β·x + intercept + noise, for Gaussian x and a random β of this norm.

    Args:
        norm: The length of β.
        intercept: The response at x = 0.
        noise: The standard deviation of the noise.
        dof: If finite, the noise is Student's t with this many degrees of freedom.
        least_variance: The variances of x fall from 1 to this, along random axes.
    """
    features = _features(rng, n, d, least_variance)
    model = LinearEstimate(norm * random_axes(rng, 1, d)[0], intercept=intercept)
    is_gaussian = math.isinf(dof)
    errors = rng.standard_normal(n) if is_gaussian else rng.standard_t(dof, n)
    errors *= noise * math.sqrt(1 - 2 / dof)
    return replace(features, y=model.predict(features.rows) + errors, model=model, noise=noise)


def halfspace(
    rng: np.random.Generator,
    *,
    n: Count,
    d: Count,
    threshold: Annotated[float, Field(ge=-3, le=3)] = 0.0,
    least_variance: LeastVariance = 1.0,
) -> Inliers:
    """y = ±1 by the side of a random plane, `threshold` deviations from the Gaussian x's mean."""
    features = _features(rng, n, d, least_variance)
    normal = random_axes(rng, 1, d)[0]
    deviation = math.sqrt(normal @ features.covariance() @ normal)
    model = LinearEstimate(normal, intercept=-threshold * deviation)
    return replace(features, y=np.where(model.predict(features.rows) > 0, 1.0, -1.0), model=model)


def qsar(rng: np.random.Generator, *, folder: str | Path | None = None) -> Inliers:
    """The drug activities of the Sever paper: 3,085 rows of 410 bits, and 1,000 to test on."""
    return _with_test_set(rng, data_file("qsar.mat", folder))


def enron(rng: np.random.Generator, *, folder: str | Path | None = None) -> Inliers:
    """The Sever paper's Enron spam: 4,137 sparse rows of 5,116 counts, and 1,035 to test on."""
    return _with_test_set(rng, data_file("enron_data.mat", folder))


def _features(rng: np.random.Generator, n: int, d: int, least_variance: float) -> Inliers:
    return gaussian(rng, n=n, d=d, mean=0, least_variance=least_variance, rotate=least_variance < 1)


def _with_test_set(rng: np.random.Generator, path: Path) -> Inliers:
    X, y, *test = _split(path)
    order = rng.permutation(len(y))
    return replace(empirical_law(X[order]), y=y[order], test=(test[0], test[1]))


@cache
def _split(path: Path) -> list[Any]:
    X, y, X_test, y_test = named_variables(path, ["X_train", "y_train", "X_test", "y_test"])
    read = as_samples if isinstance(X, np.ndarray) else as_stored_samples
    X, X_test = read(X), read(X_test)
    return [X, as_responses(y, X.shape[0]), X_test, as_responses(y_test, X_test.shape[0])]
