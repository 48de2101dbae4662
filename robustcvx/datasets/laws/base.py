"""What a law returns."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from robustcvx.core.arrays import Array, Indices
from robustcvx.core.checks import as_samples, is_sparse
from robustcvx.core.errors import InputError
from robustcvx.core.linear import LinearEstimate
from robustcvx.core.moments import second_moment


class Atlas(NamedTuple):
    """The name of each label's country, and two unit rows: the directions of east and north."""

    countries: list[str]
    compass: Array


@dataclass(frozen=True, eq=False)
class Inliers:
    """A clean sample, and the truth about its law.

    Attributes:
        rows: Shape (n, d), in random order.
        mean: The true mean.
        scale: The root of the average variance of a column. Attacks measure lengths in it.
        covariance: Builds the true covariance, which takes d² cells, for whoever needs it.
        is_empirical: Whether that is only the covariance of some rows.
        is_gaussian: Whether the law is Gaussian, which some attacks need.
        other_classes: For labelled data, the rows of each class that was not chosen.
        sparsity: The most non-zeros that the mean may have, for a law that bounds them.
        rotation: What the rows were multiplied by, for a law that turns real data.
        spike: The unit vector that a spiked law has more variance along.
        axes: The leading principal axes, one a row, for a law that marks some out.
        centers: A mixture's means, one a row.
        labels: Each row's component of a mixture, or its country in the `atlas`.
        atlas: For rows whose leading axes draw a map.
        y: For a supervised law, each row's response, or its label as -1 or +1.
        model: The linear model or halfspace that gives `y`, if there is a true one.
        noise: The standard deviation of the responses around that model.
        test: Held-out rows and their `y`, by which fits are judged if there is no true model.
    """

    rows: Array
    mean: Array
    scale: float
    covariance: Callable[[], Array]
    is_empirical: bool = False
    is_gaussian: bool = False
    other_classes: Mapping[int, Array] = field(default_factory=dict)
    sparsity: int | None = None
    rotation: Array | None = None
    spike: Array | None = None
    axes: Array | None = None
    centers: Array | None = None
    labels: Indices | None = None
    atlas: Atlas | None = None
    y: Array | None = None
    model: LinearEstimate | None = None
    noise: float | None = None
    test: tuple[Any, Array] | None = None


def require_at_most_d(k: int, d: int) -> None:
    """Raise unless there are k coordinates or axes to choose."""
    if k > d:
        raise InputError(f"k may be at most d = {d}; got {k}.")


def empirical_law(rows: Any, mean: Array | None = None) -> Inliers:
    """The law whose spread, and by default whose mean, is that of these dense or sparse rows."""
    center = np.asarray(rows.mean(axis=0)).ravel() if mean is None else mean
    if is_sparse(rows):
        variance = rows.multiply(rows).mean() - np.mean(center**2)
    else:
        variance = np.mean((rows - center) ** 2)

    def covariance() -> Array:
        n = rows.shape[0]
        return second_moment(as_samples(rows) - center, np.full(n, 1 / n))

    return Inliers(rows, center, math.sqrt(variance), covariance, is_empirical=True)
